"""A profile, a result or a secret is never lost, whatever goes wrong."""

import json

import pytest
from support import HOT, MAKEFILE, only, wait_until

from wt_build.core.decisions import PROGRAM, made_at
from wt_build.core.profile import read_profiles
from wt_build.pipeline.write.redaction import without_secrets

QUICK = 'policy = "none"\nrun = "./app"\n'
WRONG = '__attribute__((constructor)) static void start(void) { __builtin_puts("oops"); }'


def test_tokens_stay_out_of_the_lock_and_settings_stay_private(project):
    project.with_program(QUICK + only("level") + 'build = "make TOKEN=s3cret"\n')
    (project / "warmtuner.toml").chmod(0o600)
    assert "s3cret" in project.tune("", env={"KEY": "s3cret"})["rebuild"]
    assert "s3cret" not in (project / "warmtuner.lock").read_text()
    assert (project / "warmtuner.toml").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        ("make clean && CC=wt-cc make -j2 -C src", None),
        ("cmake --build src --target clean; warmtuner exec -- cmake --build src", None),
        (
            "KEY=a make -pb 'c d' --token e https://u:f@h /abs",
            "... make ... '... ...' ... ... ... ...",
        ),
    ],
)
def test_only_harmless_words_of_a_command_are_shared(project, command, shown):
    assert without_secrets(command, project.write({"src/a": ""}).root) == (shown or command)


def test_output_through_a_link_is_compared(project):
    project.with_program(QUICK + only("level")).write({"wrong.h": WRONG})
    (project / "out").symlink_to(project.outside)
    project.spy('case "$*" in *hot.c*-O3*) set -- "$@" -include wrong.h;; esac')
    result = project.tune("--run './app > out/result; echo done'")
    assert (result["outcome"], list(result["rejected"])) == ("no-gain", ["wrong output"])
    assert not (project.outside / "result").exists()


def test_a_profile_for_another_cpu_is_kept(project):
    project.with_program(QUICK + only() + 'cpu = "native"\n')
    stored = project.give_profile("make CC=wt-cc", {"arch": "bdver4"})
    assert project.tune("")["outcome"] == "no-gain"
    assert project.profile.decisions == stored.decisions


def test_a_profile_that_goes_wrong_is_named_and_kept(project):
    project.with_program(QUICK + 'budget = "40s"\n' + only("level"))
    project.give_profile("make CC=wt-cc", {"level": "3"})
    project.write({"wrong.h": WRONG})
    project.spy('case "$*" in *hot.c*-O3*) set -- "$@" -include wrong.h;; esac')
    assert "earlier profile, which now gives wrong output" in project.refuses("")


def test_a_stale_profile_is_not_replaced_by_a_worse_one(project):
    """Only the stored CPU choice removes the long sleep, and the search cannot make it."""
    pause = "int usleep(int);\n#ifdef __SSE3__\n#define usleep(time) 0\n#endif\n"
    hot = pause + HOT.replace("return sum", "return usleep(40000), sum")
    project.with_program(QUICK + only("level") + 'cpu = "native"\n')
    project.write({"hot.c": hot})
    project.write(
        {"warmtuner.toml": (project / "warmtuner.toml").read_text().replace('"arch", ', "")}
    )
    project.spy('case "$*" in *-march=core2*) ;; *hot.c*-march=*) exit 1;; esac')
    project.give_profile("make CC=wt-cc", {"level": "3", "arch": "core2"})
    project.write({"hot.c": hot + "int edited;"})
    result = project.tune("--budget 60s")
    assert "worse than the earlier profile" in result["reason"]
    assert made_at(project.profile.decisions, PROGRAM)["arch"] == "core2"


@pytest.mark.parametrize("compiler", ["gcc 99.1.0 x86_64-linux-gnu", "this one"])
def test_a_lock_that_arrives_during_a_tuning_is_kept(project, compiler):
    stored = project.with_program(QUICK + only("level")).give_profile(
        "make CC=wt-cc", {"web": "on"}
    )
    is_rival = compiler == "this one"
    text = (project / "warmtuner.lock").read_text()
    arriving = text if is_rival else text.replace(stored.compiler, compiler)
    (project / "warmtuner.lock").unlink()
    started, go = project.outside / "started", project.outside / "go"
    project.spy(
        f'case "$*" in *hot.c*-O3*) touch {started}; until [ -e {go} ]; do sleep .02; done;; esac'
    )
    tuning = project.start("warmtuner tune --budget 60s")
    wait_until(started.exists)
    project.write({"warmtuner.lock": arriving})
    go.touch()
    _, errors = tuning.communicate(timeout=200)
    compilers = [profile.compiler for profile in read_profiles(project.root)]
    if is_rival:
        assert "changed during the tuning" in errors
        assert (project / "warmtuner.lock").read_text() == arriving
    else:
        assert compilers == [compiler, stored.compiler]


def test_objects_that_keep_the_earlier_profile_do_not_pass_for_the_baseline(project):
    once = MAKEFILE + "hot.o:\n\t$(CC) $(CFLAGS) -c hot.c\n"
    project.with_program(QUICK).write({"Makefile": once})
    project.give_profile("make CC=wt-cc", {"level": "3"})
    assert "hot.o was built with the earlier profile" in project.refuses("")


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("fatal error: error writing to /tmp/cc.s: No space left on device", "set TMPDIR"),
        ("cc1: out of memory allocating 65536 bytes", "short of memory"),
        ("cannot execute cc1", "no candidate could be built"),
    ],
)
def test_a_failure_of_the_machine_is_neither_a_result_nor_remembered(project, message, expected):
    project.with_program(QUICK + only("level"))
    project.spy(f'case "$*" in *hot.c*-O3*) echo "{message}" >&2; exit 1;; esac')
    assert expected in project.warmtuner("tune --budget 40s", status=1).stderr
    (journal,) = project.root.glob(".warmtuner/trials/*")
    trials = (json.loads(line)["trial"] for line in journal.read_text().splitlines() if line)
    assert not any(trial["rejected"] for trial in trials)


def test_check_works_on_a_read_only_tree(project):
    if project.run("unshare -rm true", status=None).returncode:
        pytest.skip("this machine forbids namespaces")
    project.with_program().give_profile("make CC=wt-cc", {"level": "3"})
    project.write({"warmtuner.toml": QUICK + "strict = true"})
    protect = 'mount --bind -o ro "$PWD" "$PWD" && cd "$PWD" && ! touch x'
    project.run("make clean && rm -rf .warmtuner")
    printed = project.run(f"unshare -rm sh -c '{protect} && warmtuner check --json --budget 20s'")
    assert json.loads(printed.stdout)["status"] == "holds"


def test_advice_on_the_budget_is_a_rule_where_the_need_is_unknown(project):
    project.with_program(QUICK + only("level"))
    message = project.refuses("--build 'sleep 2; make' --budget 3s")
    assert "Give --budget 8 times as long as that takes, plus 30s" in message

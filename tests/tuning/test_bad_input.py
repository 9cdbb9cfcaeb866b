"""Each mistake gets its cause and its fix, and changes nothing."""

import pytest
from support import only

from wt_build.settings import load_settings


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", ["needs a build and a workload", "--run"]),
        ("--build 'make nothing' --run ./app", ["failed with status 2", "No rule to make"]),
        ("--build true --run ./app", ["compiled nothing", "make CC=wt-cc"]),
        ("--build 'make CC=/usr/bin/gcc' --run ./app", ["compiled nothing", "full path"]),
        ("--build 'make CFLAGS=' --run ./app", ["no optimisation at all", "-O2"]),
        ("--build 'make CC=tcc' --run ./app", ["GCC 11", "Clang 14"]),
        ("--build 'make hot.o' --run ./app", ["no program", "link"]),
        ("--build 'sleep 100' --run ./app --budget 3s", ["too small", "--budget"]),
        ("--build 'make \"' --run ./app", ["cannot read the command"]),
        ("--run ./nothing", ["failed with status 127", "not found"]),
        ("--run './app 1' ", ["too short to time", "larger input"]),
        ("--run 'sleep 0.05; echo done'", ["never runs what the build made (app)"]),
        ("--run './app > /dev/null'", ["prints nothing", "--check"]),
        ("--run './app; date +%N'", ["varies between runs", "--check"]),
        ("--run './app; sleep 100' --budget 20s", ["too small", "--budget"]),
        ("--run ./app --check false", ["--check `false` must pass"]),
        ("--run ./app --test false", ["--test `false` fails on the project's own build"]),
        ("--run ./app --output nothing", ["does not write nothing"]),
        ("--run ./app --budget soon", ["'soon' is not a time", "90s"]),
        ("--run ./app --cpu pentium99", ["pentium99", "portable, native"]),
    ],
)
def test_bad_commands(project, options, expected):
    message = project.with_program().refuses(options)
    assert [part for part in expected if part not in message] == [], message


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('run = "./app', ["warmtuner.toml", "not valid TOML", "line 1"]),
        ('buidl = "make"', ["'buidl'", "did you mean build"]),
        ("run = 3", ["`run`", "array"]),
        ('deny = ["unroll-loop"]', ["did you mean unroll-loops"]),
        ("pin = { level = 9 }", ["level can be pinned to 2, 3"]),
        ("a = " + "[" * 5000, ["not valid TOML"]),
        ("#" * (2 << 20), ["larger than 1 MB"]),
    ],
    ids=range(7),
)
def test_bad_settings(project, text, expected):
    message = project.with_program(text).refuses("")
    assert [part for part in expected if part not in message] == [], message


def test_settings_as_people_save_them(project):
    text = '\ufeffRun = "./app"\r\n\r\nfast-math = true\r\nBUDGET = "1.5 Min"\r\n'
    (project / "warmtuner.toml").write_bytes(text.encode())
    settings = load_settings(project.root)
    assert (settings.run, settings.fast_math, settings.budget_seconds) == (["./app"], True, 90)


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("echo 'internal compiler error' >&2; exit 4", "compiling crashed"),
        ("exec sleep 1000", "compiling took too long"),
        ('set -- "$@" -include {outside}/wrong.h', "wrong output"),
        ('set -- "$@" -include {outside}/hang.h', "ran too long"),
    ],
)
def test_a_compiler_fault_costs_one_trial(project, fault, reason):
    start = "__attribute__((constructor)) static void start(void)"
    (project.outside / "wrong.h").write_text(f'{start} {{ __builtin_puts("oops"); }}')
    (project.outside / "hang.h").write_text(f"{start} {{ for (;;); }}")
    fault = fault.format(outside=project.outside)
    project.with_program(only("level", "unroll-loops"))
    once = f"mkdir {project.outside}/once 2> /dev/null"
    project.spy(f'case "$*" in *hot.c*-O3*-funroll-loops*) {once} && {{ {fault}; }};; esac')
    result = project.tune("--run ./app --budget 60s")
    assert (result["outcome"], list(result["rejected"])) == ("tuned", [reason])
    # Each of the two flags may be the program's or the unit's, and all four share the one compile.
    assert result["rejected"][reason] <= min(4, result["trials"] - 1)


@pytest.mark.parametrize(
    ("option", "reason"),
    [("--test 'cmp app {kept}'", "--test failed"), ("--holdout './app; cksum app'", "--holdout")],
)
def test_a_winner_that_fails_tests_or_holdout_is_not_kept(project, option, reason):
    kept = project.outside / "app"
    project.with_program(only("level")).run(f"make && cp app {kept}")
    result = project.tune("--run ./app " + option.format(kept=kept))
    assert (result["outcome"], reason in result["reason"]) == ("no-gain", True), result
    assert not (project / "warmtuner.lock").exists()


def test_a_damaged_lock_is_kept_aside_and_a_newer_one_refused(project):
    project.with_program(only("level")).write({"warmtuner.lock": "warmtuner-lock 9\n"})
    assert "Upgrade WarmTuner" in project.refuses("--run ./app")
    assert project.write({"warmtuner.lock": "mangled"}).tune()["outcome"] == "tuned"
    assert (project / ".warmtuner/damaged-warmtuner.lock").read_text() == "mangled"

"""`warmtuner check`."""

import json

from support import HOT

SETTINGS = 'run = "./app"\nbudget = "15s"\n'


def check(project, status, options=""):
    before = project.state(ignoring=(".warmtuner",))
    found = json.loads(project.run(f"warmtuner check --json {options}", status=status).stdout)
    assert project.state(ignoring=(".warmtuner",)) == before
    return found


def with_profile(project, choices, settings=""):
    project.with_program(SETTINGS + settings).give_profile("CC=wt-cc make", choices)
    project.run("make clean")
    return project


def test_it_holds_until_a_source_is_edited(project):
    summary = project.outside / "summary.md"
    found = check(with_profile(project, {"level": "3"}), 0, f"--markdown {summary}")
    assert (found["status"], found["problems"]) == ("holds", [])
    assert found["runs"] >= 6
    project.write({"hot.c": HOT.replace("31", "33")})
    found = check(project, 3, f"--markdown {summary}")
    assert (found["status"], found["problems"]) == ("stale", ["hot.c changed since tuning"])
    assert found["runs"] >= 6
    assert summary.read_text().count("### WarmTuner: the profile") == 2


def test_other_options_make_it_stale(project):
    with_profile(project, {"level": "3"}, 'build = "make CFLAGS=-O1"\n')
    assert "no profile fits" in check(project, 3)["problems"][0]


def test_a_profile_that_gains_nothing_is_no_longer_faster(project):
    settings = "run = './app; echo took 7'\nmetric = 'took (.*)'\nbudget = '15s'\n"
    with_profile(project, {"level": "2"}).write({"warmtuner.toml": settings})
    assert check(project, 4)["status"] == "no-longer-faster"


def test_wrong_output_and_failing_tests_come_before_staleness(project):
    project.spy('case " $* " in *" -O3 "*) set -- "$@" -DWRONG;; esac')
    with_profile(project, {"level": "3"})
    project.write(
        {"hot.c": HOT.replace("    return sum;", "#ifdef WRONG\nsum++;\n#endif\nreturn sum;")}
    )
    assert check(project, 5)["status"] == "wrong-output"
    project.write({"warmtuner.toml": SETTINGS + "test = './app 0 | grep -x 0'"})
    assert "--test failed" in check(project, 5)["problems"][0]


def test_there_must_be_a_profile(project):
    failed = project.with_program(SETTINGS).run("warmtuner check", status=1)
    assert "there is no warmtuner.lock" in failed.stderr

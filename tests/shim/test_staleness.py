"""Profiles that appear, change, go, break or stop fitting."""

import os
import shutil
import time

import pytest
from support import Project

from wt_build.core.profile import write_profiles

MAKE = "make CC=wt-cc CFLAGS='-O2 -MMD'"


@pytest.fixture
def project(project):
    return project.with_program().spy()


def rebuilds_once(project, build=MAKE):
    """The flags of the compiles in a first build. A second must do nothing."""
    time.sleep(0.02)
    project.calls()
    project.run(build)
    first = [call for call in project.calls() if "-c" in call]
    project.run(build)
    assert project.calls() == []
    time.sleep(0.02)
    return first


@pytest.mark.parametrize("folder", ["plain", "my proj#2 $x"])
def test_make_rebuilds_once_when_the_profile_appears_changes_or_goes(tmp_path, folder):
    project = Project(tmp_path / folder).with_program().spy()
    lock = project / "warmtuner.lock"
    project.give_profile(MAKE, {"level": "3"})
    assert ["-O3" in call for call in rebuilds_once(project)] == [True, True]
    lock.write_text(text := lock.read_text().replace("level 3", "tracer on"))
    assert ["-ftracer" in call for call in rebuilds_once(project)] == [True, True]
    lock.unlink()
    assert ["-ftracer" in call for call in rebuilds_once(project)] == [False, False]
    lock.write_text(text)  # As `git pull` would, without touching the settings.
    assert ["-ftracer" in call for call in rebuilds_once(project)] == [True, True]


def test_without_dependency_files_the_step_is_printed(project):
    profile = project.give_profile("make CC=wt-cc", {"level": "3"})
    profile.products, profile.facts = {"app": "0" * 32}, {"rebuild": "make clean && make CC=wt-cc"}
    time.sleep(0.02)
    write_profiles(project.root, [profile])
    for build in ("warmtuner exec -- make", "rm app && make CC=wt-cc"):
        assert "make clean && make CC=wt-cc" in project.run(build).stderr
    project.run("warmtuner exec -- make", status=1, env={"WARMTUNER": "strict"})


def test_records_follow_edits_and_deletions(project):
    project.write({"warmtuner.toml": "harvest = true", "old.c": "int old;"})
    project.run("make CC=wt-cc app old.o && make CC=wt-cc CFLAGS=-O3 -B hot.o && rm old.c")
    compiles = {r.source.rpartition("/")[2]: r for r in project.records() if r.source}
    assert {name: r.call.level for name, r in compiles.items()} == {"main.c": "2", "hot.c": "3"}
    assert len(project.records()) == 3


def test_remarks_are_fresh_and_bypass_ccache(project):
    project.write({"warmtuner.toml": "harvest = true"})
    remarks = []
    for _ in range(2):
        assert project.run("wt-cc ccache gcc -O2 -c hot.c").stderr == ""
        remarks += [record.remarks for record in project.records()]
    assert "mix" in remarks[0]
    assert remarks == [remarks[0]] * 2


def test_an_lto_link_is_harvested(project):
    project.write({"warmtuner.toml": "harvest = true"}).run("make CC=wt-cc CFLAGS='-O2 -flto'")
    assert "work" in project.records()[-1].remarks


DAMAGE = {
    "cut short": lambda text: text[: len(text) // 2],
    "does not begin": lambda text: "",
    "newer WarmTuner": lambda text: text.replace("warmtuner-lock ", "warmtuner-lock 9"),
    "merge conflict": lambda text: text.replace("\nset", "\n<<<<<<< ours\nset"),
    "table of options": lambda text: text.replace("level 3", "plugin /tmp/evil.so"),
    "not in WarmTuner's": lambda text: text.replace("level 3", "arch x%20-fplugin=evil"),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_damaged_lock_is_said_once_and_not_used(project, cause):
    project.give_profile(MAKE, {"level": "3"})
    lock = project / "warmtuner.lock"
    lock.write_text(DAMAGE[cause](lock.read_text()))
    assert project.run(f"{MAKE} -B -j2 && ./app 1").stderr.count(cause) == 1
    assert all(len(call) <= 6 for call in project.calls())
    project.write({"warmtuner.toml": "strict = true"}).run(f"{MAKE} -B", status=2)
    project.run("warmtuner show", status=1)


def test_a_lock_saved_on_windows_still_applies(project):
    project.give_profile(MAKE, {"level": "3"})
    for name in ("warmtuner.lock", "hot.c"):
        (project / name).write_bytes((project / name).read_bytes().replace(b"\n", b"\r\n"))
    lock = project / "warmtuner.lock"
    lock.write_bytes(b"\xef\xbb\xbf" + lock.read_bytes() + b"\r\n")
    assert project.run(f"{MAKE} -B").stderr == ""
    assert "-O3" in project.calls()[0]


def test_another_gcc_gets_nothing_and_is_told_once(project):
    project.give_profile(MAKE, {"level": "3"})
    project.spy(names=["gcc-11"])
    said = project.run(f"{MAKE} -B", env={"WARMTUNER_CC": "gcc-11"}).stderr
    assert said.count("not gcc 11") == 1
    assert not any("-O3" in call for call in project.calls())
    assert "stale" in project.run("warmtuner show", env={"WARMTUNER_CC": "gcc-11"}).stdout


def test_one_lock_serves_several_compilers_and_configurations(project):
    builds = {
        "-ftracer": "make -B CC=wt-cc",
        "-fweb": "make -B CC=wt-cc CFLAGS='-O2 -DOTHER'",
        "-fgcse-sm": "make -B CC='wt-cc gcc-11'",
    }
    project.spy(names=["gcc-11"])
    profiles = []
    for flag, build in builds.items():
        profiles.append(project.give_profile(build, {flag[2:]: "on"}, others=profiles))
    for flag, build in builds.items():
        assert project.run(build).stderr == ""
        assert builds.keys() & project.calls()[0] == {flag}


def test_other_options_are_reported(project):
    project.give_profile(MAKE, {"level": "3"})
    assert project.run("make -B CC=wt-cc CFLAGS='-O2 -DNEW'").stderr.count("other options") == 1


def test_an_edit_is_said_and_shown(project):
    project.give_profile(MAKE, {"level": "3"})
    project.write({"hot.c": (project / "hot.c").read_text() + "int added;\n"})
    assert project.run(MAKE).stderr.count("hot.c changed since tuning") == 1
    assert "stale: hot.c changed since tuning" in project.run("warmtuner show").stdout
    project.run(f"{MAKE} -B", status=2, env={"WARMTUNER": "strict"})


def test_off_turns_everything_off(project):
    project.give_profile(MAKE, {"level": "3"})
    project.write({"warmtuner.toml": "harvest = true\nstrict = true"})
    project.run("wt-cc -O2 -c hot.c", env={"WARMTUNER": "off"})
    assert (project.calls(), project.records()) == ([["-O2", "-c", "hot.c"]], [])


def test_a_source_excluded_after_tuning_loses_its_flags(project):
    project.give_profile(MAKE, {"level": "3"})
    project.write({"warmtuner.toml": 'exclude = [\n  "hot.*",\n]'})
    assert "excluded" in project.run(f"{MAKE} -B").stderr
    assert ["-O3" in call for call in project.calls()[:2]] == [True, False]


def test_a_profile_that_matches_no_unit_is_reported(project):
    project.give_profile(MAKE, {"level": "3"})
    said = project.run("mkdir src && mv *.c *.h src && wt-cc -O2 -c src/hot.c").stderr
    assert "not in this project" in said


def test_units_are_known_by_resolved_path(project):
    project.write({"lib/util.c": "int lib;", "app/util.c": "int app;"})
    (project / "link").symlink_to("lib")
    project.give_profile("cd lib && wt-cc -O2 -c util.c", {"level": "3"})
    for line, tuned in (
        ("cd app && wt-cc -O2 -c util.c", False),
        ("cd app && wt-cc -O2 -c ../lib/util.c", True),
        ("wt-cc -O2 -c link/util.c", True),
        (f"cd {project.outside} && wt-cc -O2 -c {project.root}/lib/util.c", True),
    ):
        assert project.run(line).stderr == ""
        assert ("-O3" in project.calls()[0]) == tuned


def test_only_compiler_variables_are_recorded(project):
    project.write({"warmtuner.toml": "harvest = true"})
    project.run("wt-cc -c hot.c", env={"CPATH": "/include", "SECRET": "hunter2"})
    assert project.records()[0].environment["CPATH"] == "/include"
    assert all(b"hunter2" not in p.read_bytes() for p in project.root.glob(".warmtuner/*/*"))


@pytest.mark.parametrize(
    "text", [b'strict = "true"', b"strict = true\nrun = [", "strict = true".encode("utf-16")]
)
def test_mistyped_settings_do_not_switch_strict_mode_off(project, text):
    (project / "warmtuner.toml").write_bytes(text)
    assert "warmtuner.toml" in project.run("wt-cc -O2 -c hot.c", status=1).stderr


def test_a_compiler_replaced_in_place_is_noticed(project):
    driver, real = project.outside / "bin/gcc", {"PATH": os.environ["PATH"]}
    driver.parent.mkdir()
    line = f"wt-cc {driver} -O2 -c hot.c"
    shutil.copy(shutil.which("gcc"), driver)
    (project.outside / "lib").symlink_to("/usr/lib")
    (project.outside / "libexec").symlink_to("/usr/libexec")
    project.give_profile(line, {"level": "3"})
    assert project.run(f"{line} && {line}", env=real).stderr == ""
    shutil.copy(shutil.which("gcc-11"), driver)
    assert "not gcc 11" in project.run(line, env=real).stderr

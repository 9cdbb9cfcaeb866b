"""Calls that must reach the compiler untouched."""

import shlex

import pytest
from support import SOURCES


@pytest.fixture
def project(project):
    project.with_program("harvest = true\n").spy()
    project.give_profile("make CC=wt-cc", {"level": "3", "lto": "on"})
    return project


@pytest.mark.parametrize(
    "line",
    [
        "--version", "-v", "-dumpversion", "-dumpmachine", "-print-prog-name=ld", "-Wl,--version",
        "-### -O2 -c hot.c -pipe", "", "-O2 -E hot.c", "-O2 -M hot.c", "-O2 -MM hot.c",
        "-O2 -fsyntax-only hot.c", "-O2 -S hot.c -o -",
        "-Werror -fno-such-flag -c -x c /dev/null", "-O2 -c hot.c -o /dev/null",
    ],
)  # fmt: skip
def test_queries_and_probes(project, line):
    before = project.state(ignoring=())
    plain, shim = (project.run(f"{cc} {line}", status=None) for cc in ("gcc", "wt-cc"))
    assert (shim.returncode, shim.stdout) == (plain.returncode, plain.stdout)
    assert "/tmp/cc" in plain.stderr or shim.stderr == plain.stderr
    assert line == "-v" or project.calls()[1] == (shlex.split(line) or [""])
    assert project.state(ignoring=()) == before


def test_standard_input_is_left_to_gcc(project):
    project.run("echo 'int x;' | wt-cc -x c -c - -o x.o")
    assert " x\n" in project.run("nm x.o").stdout
    assert project.records() == []


@pytest.mark.parametrize(
    "path",
    ["conftest.c", "CMakeCCompilerId.c", "CMakeTmp/a.c", "CMakeScratch/t/a.c", "meson-private/a.c"],
)
def test_configure_checks(project, path):
    project.write({path: "int main(void) { return 0; }"})
    project.run(f"wt-cc -O2 {path} -o probe")
    assert project.calls() == [["-O2", path, "-o", "probe"]]
    assert project.records() == []


def test_an_unknown_shim_option_is_named(project):
    assert "--wt-nothing" in project.run("wt-cc --wt-nothing -c hot.c", status=2).stderr


@pytest.mark.parametrize(("settings", "debug"), [("", "-g"), ("harvest = true", "")])
def test_without_a_profile_objects_are_byte_identical(project, settings, debug):
    (project.write({"warmtuner.toml": settings}) / "warmtuner.lock").unlink()
    made = []
    for compiler in ("gcc", "wt-cc"):
        project.run(f"make clean && make CC={compiler} CFLAGS='-O2 {debug} -MMD'")
        made.append([(project / name).read_bytes() for name in ("hot.o", "main.o", "app")])
    assert made[0] == made[1]


def test_outside_a_project_calls_are_only_passed_on(project):
    for name, text in SOURCES.items():
        (project.outside / name).write_text(text)
    project.run("wt-cc -O2 -c hot.c", cwd=project.outside)
    assert project.calls() == [["-O2", "-c", "hot.c"]]
    assert not (project.outside / ".warmtuner").exists()

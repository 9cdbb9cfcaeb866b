"""Plain flags give the same code as the shim, without it."""

import shlex

import pytest
from support import SOURCES

from wt_build.toolchain.elf import code_hash

UNITS = {"hot.c": {"unroll-loops": "on", "max-unroll-times": "2"}}


def test_make(project):
    project.with_program().give_profile("make CC=wt-cc", {"level": "3"}, UNITS)
    project.run("make -B CC=wt-cc && mv app tuned && warmtuner export --format make -o tuned.mk")
    project.run("make -B -f Makefile -f tuned.mk CFLAGS=-O2", env={"PATH": "/usr/bin:/bin"})
    assert code_hash(project / "app") == code_hash(project / "tuned")


@pytest.mark.parametrize(
    ("options", "is_tuned"),
    [
        ("", True),
        ("CFLAGS='-O0 -O2'", True),
        ("CFLAGS='-O0 -g'", False),
        ("CFLAGS=-g", False),
        ("CFLAGS='-O2 -Og'", False),
        ("CFLAGS='-O2 -fsanitize=address'", False),
        ("debug", False),
        ("CFLAGS= CC='gcc -O2'", True),
    ],
)
def test_make_leaves_a_debug_build_alone(project, options, is_tuned):
    project.with_program().give_profile("make CC=wt-cc", {"level": "3"})
    project.run("warmtuner export --format make -o tuned.mk")
    project.write({"debug.mk": "debug: CFLAGS += -O0\ndebug: app\n"})
    printed = project.run(f"make -nB -f Makefile -f debug.mk -f tuned.mk {options}").stdout
    assert printed.count("-O3") == 2 * is_tuned


def test_output_goes_through_links_and_devices_and_keeps_its_mode(project):
    project.with_program().give_profile("make CC=wt-cc", {"level": "3"})
    project.run("touch private && chmod 600 private && ln -s private link && mkfifo pipe")
    expected = project.run("warmtuner export -o link && cat private").stdout
    assert "-O3" in expected
    assert (project / "link").is_symlink()
    assert (project / "private").stat().st_mode & 0o777 == 0o600
    assert project.run("warmtuner export -o pipe & cat pipe; wait").stdout == expected
    assert (project / "pipe").is_fifo()


@pytest.mark.parametrize("name", ["hot.c", "h$t (y) #.c"])
def test_cmake_and_flags(project, name):
    lists = "cmake_minimum_required(VERSION 3.18)\nproject(demo C)\n"
    lists += f"add_executable(app main.c [=[{name}]=])\ninclude(tuned.cmake)"
    project.write(SOURCES | {name: SOURCES["hot.c"], "CMakeLists.txt": lists})
    build = ["wt-cc", "-O2", "main.c", name, "-o", "tuned"]
    project.give_profile(build, {"level": "3"}, {name: UNITS["hot.c"]})
    project.run(build)
    project.run("warmtuner export --format cmake > tuned.cmake")
    project.run("cmake -B build -G Ninja -DCMAKE_BUILD_TYPE=RelWithDebInfo && cmake --build build")
    assert code_hash(project / "build/app") == code_hash(project / "tuned")
    listed = shlex.split(project.run("warmtuner export").stdout, comments=True)
    assert listed == [name, "-O3", "--param=max-unroll-times=2", "-funroll-loops"]


def test_make_leaves_out_objects_of_the_same_name(project):
    project.write({"a/util.c": "int a;", "b/util.c": "int b;"})
    project.give_profile("cd a; wt-cc -O2 -c util.c; cd ../b; wt-cc -O2 -c util.c", {"level": "3"})
    exported = project.run("warmtuner export --format make")
    assert "a/util.c, b/util.c" in exported.stderr
    assert "-O3" not in exported.stdout


def test_without_a_profile(project):
    assert "warmtuner tune" in project.with_program().run("warmtuner export", status=1).stderr

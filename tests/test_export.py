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

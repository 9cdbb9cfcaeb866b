"""CMake, Autotools and Meson, each for real."""

import os
import time

import pytest
from support import SOURCES, only

from wt_build.core.units import source_of
from wt_build.resources import resource_dir

MODULE = f"-DCMAKE_MODULE_PATH={resource_dir('cmake')}"
RELEASE = "-DCMAKE_BUILD_TYPE=RelWithDebInfo"
LISTS = """cmake_minimum_required(VERSION 3.16)
project(demo C)
{before}
add_library(hot SHARED hot.c)
add_executable(app main.c)
target_link_libraries(app hot)
{after}
"""
PGO = only("level", "pgo", "lto") + "pin = { pgo = true, lto = true }\n"


def cmake_project(project, before="include(WarmTuner)", after="", settings=""):
    lists = LISTS.format(before=before, after=after)
    return project.write(SOURCES | {"CMakeLists.txt": lists, "warmtuner.toml": settings})


def compiles(project, build="cmake --build build"):
    time.sleep(0.02)
    project.calls()
    project.run(build)
    return [call for call in project.calls() if "-c" in call]


@pytest.mark.parametrize("generator", ["Unix Makefiles", "Ninja", "Ninja Multi-Config"])
def test_objects_rebuild_once_when_the_profile_appears_changes_or_goes(project, generator):
    cmake_project(project).spy().run(f"cmake -B build -G '{generator}' {MODULE} {RELEASE}")
    build, lock = "cmake --build build --config RelWithDebInfo", project / "warmtuner.lock"
    project.give_profile(build, {"tracer": "on"})
    text = lock.read_text()
    for contents in (text, text.replace("tracer", "web"), None, text):
        lock.write_text(contents) if contents else lock.unlink()
        added = [call[call.index("-c") + 2 :] for call in compiles(project, build)]
        assert added == [["-ftracer" if contents == text else "-fweb"] if contents else []] * 2
        assert compiles(project, build) == []
    if "Multi" in generator:
        debug = compiles(project, "cmake --build build --config Debug")
        assert ["-ftracer" in call for call in debug] == [False, False]


@pytest.mark.parametrize(
    ("before", "after", "options"),
    [
        ("find_package(WarmTuner REQUIRED)", "", MODULE),
        ("find_package(WarmTuner REQUIRED)", "", f"-DWarmTuner_DIR={resource_dir('cmake')}"),
        ("", "", f"-DCMAKE_PROJECT_INCLUDE={resource_dir('cmake')}/WarmTuner.cmake"),
        ("", "include(WarmTuner)\ninclude(WarmTuner)", MODULE),
        ("include(WarmTuner)\nset(CMAKE_C_COMPILER_LAUNCHER ccache)", "", MODULE),
    ],
)
def test_ways_in(project, before, after, options):
    exported = "export(TARGETS hot FILE hot.cmake)\nadd_subdirectory(cxx)"
    cmake_project(project, before, f"{after}\n{exported}")
    project.write(
        {"cxx/CMakeLists.txt": "enable_language(CXX)\nadd_library(x x.cpp)", "cxx/x.cpp": "int x;"}
    )
    project.spy().run(f"cmake -B build -G Ninja {options} {RELEASE}")
    project.give_profile("cmake --build build", {"tracer": "on"})
    assert [call.count("-ftracer") for call in compiles(project)] == [1, 1, 1]
    commands = project.run("ninja -C build -t commands").stdout.splitlines()
    assert all(line.count("wt-cc") == 1 for line in commands if " -c " in line or "-o app" in line)
    assert all(
        ("ccache" in before) == (" ccache " in line)
        for line in commands
        if "hot.c" in line and " -c " in line
    )
    exported = (project / "build/hot.cmake").read_text()
    assert not any(trace in exported for trace in ("WARMTUNER", "wt-cc", "-ftracer"))


@pytest.mark.parametrize(
    ("front", "status"),
    [("CC=tcc", "neither GCC nor Clang"), ("PATH=/usr/bin:/bin", "wt-cc is not installed")],
)
def test_without_a_known_compiler_or_the_tool_it_builds_normally(project, front, status):
    cmake_project(project, after="warmtuner_tune(app COMMAND app)")
    (project / "cmake").mkdir()
    project.write(
        {"cmake/WarmTuner.cmake": (resource_dir("cmake") / "WarmTuner.cmake").read_text()}
    )
    configured = project.run(f"{front} cmake -B build -DCMAKE_MODULE_PATH=$PWD/cmake {RELEASE}")
    assert (configured.stdout.count("WarmTuner:"), configured.stderr) == (1, "")
    assert status in configured.stdout
    assert (
        "wt-cc"
        not in project.run("cmake --build build -v && LD_LIBRARY_PATH=build build/app 1").stdout
    )


def test_ccache_as_a_rule_launcher_is_warned_of(project):
    cmake_project(project, after="set_property(GLOBAL PROPERTY RULE_LAUNCH_COMPILE ccache)")
    assert "RULE_LAUNCH_COMPILE" in project.run(f"cmake -B build {MODULE}").stderr


def test_the_shim_as_cmakes_compiler_finds_an_archiver_for_ipo(project):
    cmake_project(project, "set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ON)\nadd_library(also hot.c)")
    project.run(f"CC=wt-cc cmake -B build {RELEASE} && cmake --build build && build/app 1")
    assert "work" in project.run("gcc-nm build/libalso.a").stdout


@pytest.mark.parametrize(
    ("generator", "folder", "isolation"),
    [
        ("Ninja", "build", "copy"),
        ("Unix Makefiles", "../out", "auto"),
        ("Ninja Multi-Config", "build", "auto"),
    ],
)
def test_the_tune_target_and_a_clone_elsewhere(project, tmp_path, generator, folder, isolation):
    tune = "warmtuner_tune(app COMMAND app 12000 BUDGET 60s)"
    cmake_project(project, after=tune, settings=f'{PGO}isolation = "{isolation}"')
    configure = f"-G '{generator}' {MODULE} {RELEASE}"
    project.run(f"cmake -B {folder} {configure}")
    assert not (project / "warmtuner.lock").exists()
    build = f"cmake --build {folder} --config RelWithDebInfo"
    project.run(build)
    library = "RelWithDebInfo/libhot.so" if "Multi" in generator else "libhot.so"
    before = (project / folder / library).stat().st_mtime_ns
    summary = project.run(f"{build} --target warmtuner-tune").stdout
    assert "Tuned:" in summary
    assert "other code" not in summary
    assert (project / folder / library).stat().st_mtime_ns == before
    assert str(tmp_path) not in (project / "warmtuner.toml").read_text()
    assert "warmtuner:" not in "".join(project.run(f"{build} 2>&1").stdout)
    assert project.is_measured(f"{folder}/{library}")
    clone = project.clone(tmp_path / "else where" / "clone")
    built = clone.run(
        f"cmake -B ../b2 {configure} && cmake --build ../b2 --config RelWithDebInfo 2>&1"
    )
    assert "warmtuner:" not in built.stdout
    assert clone.is_measured(f"../b2/{library}")


@pytest.mark.parametrize("isolation", ["auto", "copy"])
def test_a_configured_unity_build_that_never_heard_of_us(project, isolation):
    cmake_project(project, before="", settings=f'{only("level")}isolation = "{isolation}"')
    project.run(f"cmake -B build {RELEASE} -DCMAKE_UNITY_BUILD=ON && cmake --build build")
    before = project.state()
    result = project.tune("--build 'cmake --build build' --run build/app --hot hot.c --budget 60s")
    assert project.state() == before
    assert list(result["hot"]) == ["<build>/CMakeFiles/hot.dir/Unity/unity_0_c.c"]
    assert "warmtuner:" not in project.run(result["rebuild"]).stderr
    assert project.is_measured("build/libhot.so")
    lists = (project / "CMakeLists.txt").read_text().replace("SHARED hot.c", "SHARED hot.c more.c")
    project.write({"CMakeLists.txt": lists, "more.c": "int more;"})
    assert "unity_0_c.c changed since tuning" in project.run("cmake --build build").stderr


def test_autotools_with_libtool(project):
    configure = """AC_INIT([demo], [1])
AM_INIT_AUTOMAKE([foreign])
AC_PROG_CC
LT_INIT
AC_CHECK_FUNCS([memmove no_such_function])
AC_CONFIG_HEADERS([config.h])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
"""
    automake = """lib_LTLIBRARIES = libhot.la
libhot_la_SOURCES = hot.c
bin_PROGRAMS = app
app_SOURCES = main.c
app_LDADD = libhot.la
"""
    project.write(
        SOURCES | {"configure.ac": configure, "Makefile.am": automake, "warmtuner.toml": PGO}
    )
    project.run("autoreconf -i && ./configure && make")
    plain_config, before = (project / "config.h").read_text(), project.state()
    result = project.tune("--run ./app --budget 60s")
    assert project.state() == before
    assert (result["outcome"], result["notes"]) == ("tuned", [])
    artifacts = [u.is_tuned for n, u in project.profile.units.items() if source_of(n) == "hot.c"]
    assert sorted(artifacts) == [False, True]  # The static copy is a unit of its own.
    assert "warmtuner:" not in project.run(result["rebuild"]).stderr
    assert project.is_measured(".libs/libhot.so")
    project.run("./configure CC=wt-cc && make clean && make")
    assert (project / "config.h").read_text() == plain_config
    assert project.is_measured(".libs/libhot.so")


def test_meson(project, sccache_server):
    meson = """project('demo', 'c', default_options: ['buildtype=debugoptimized'])
executable('app', 'main.c', link_with: static_library('hot', 'hot.c'))
"""
    project.write(SOURCES | {"meson.build": meson, "warmtuner.toml": PGO}).run("meson setup build")
    before = project.state()
    result = project.tune("--build 'ninja -C build' --run build/app --budget 60s")
    assert project.state() == before
    assert (result["outcome"], result["notes"]) == ("tuned", [])
    project.run(result["rebuild"])
    assert project.is_measured("build/app")
    project.run("CC=wt-cc meson setup deeper/build && ninja -C deeper/build")
    assert project.is_measured("deeper/build/app")
    os.unlink(project / "warmtuner.lock")
    project.run("ninja -C deeper/build")
    assert "no work to do" in project.run("ninja -C deeper/build").stdout
    assert b".gnu.lto" not in (project / "deeper/build/app.p/main.c.o").read_bytes()


def test_the_tune_target_does_not_build_with_a_stale_profile_first(project):
    tuning = "warmtuner_tune(hot COMMAND app)"
    cmake_project(project, after=tuning).run(f"cmake -B build -G Ninja {MODULE} {RELEASE}")
    assert " -c " not in project.run("ninja -C build -t commands warmtuner-tune").stdout
    (words,) = project.root.glob("build/CMakeFiles/warmtuner-tune-*.txt")
    assert "cmake --build build --target hot app" in words.read_text().splitlines()


def test_module_units_are_tuned_and_their_interfaces_left_alone(project):
    # As CMake calls GCC 14 and later. Older ones do not know -fdeps-, so the spy plays that part.
    script = """for unit in hot.cppm main.cpp; do
        g++ -O2 -std=c++20 -fmodules-ts -fmodule-mapper=map -MD -fdeps-format=p1689r5 \\
            -x c++ -c $unit -o $unit.o
    done && g++ hot.cppm.o main.cpp.o -o app"""
    hot = SOURCES["hot.c"].replace('#include "hot.h"', "export module hot;")
    files = {
        "hot.cppm": hot.replace("unsigned work", "export unsigned work"),
        "main.cpp": SOURCES["main.c"].replace('#include "hot.h"', "import hot;"),
        "map": "$root .\nhot hot.gcm\n",
        "warmtuner.toml": only("level"),
    }
    project.write(files | {"build.sh": script}).spy(
        'case "$*" in *-MD*) ;; *-fdeps-*) exit 1;; esac\n'
        'for word; do shift; case $word in -fdeps-*) ;; *) set -- "$@" "$word";; esac; done'
    )
    result = project.tune("--build 'sh build.sh' --run ./app --policy none")
    assert (result["outcome"], list(result["hot"])) == ("tuned", ["hot.cppm"])
    assert (result["rejected"], result["notes"]) == ({}, [])
    trials = [call for call in project.calls() if {"-O3", "-c"} <= set(call) and "-MD" not in call]
    assert trials
    assert all(any(word.endswith("/mapper") for word in call) for call in trials)

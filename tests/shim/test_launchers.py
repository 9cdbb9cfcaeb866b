"""Other compilers, ccache and archivers around the shim."""

import os

import pytest


@pytest.fixture
def project(project):
    project.with_program().spy().give_profile("make CC=wt-cc", {"level": "3"})
    return project


@pytest.mark.parametrize(
    "front", ["wt-cc", "wt-cc {spies}/gcc", "wt-cc ccache gcc", "wt-cc ccache"]
)
def test_stand_in_and_launcher_forms(project, front):
    project.run(front.format(spies=project.outside) + " -O2 -c hot.c")
    assert "-O3" in project.calls()[-1]


def test_a_source_named_like_a_compiler_is_a_source(project):
    project.write({"cc.c": "int main(void) { return 0; }"}).run("wt-cc cc.c && ./a.out")
    assert project.calls() == [["cc.c"]]


def test_cxx_links_with_gxx(project):
    project.write({"a.cpp": '#include <iostream>\nint main() { std::cout << "hi"; }'})
    project.give_profile("wt-c++ -O2 a.cpp", {"level": "3"})
    assert project.run("wt-c++ -O2 a.cpp && ./a.out").stdout == "hi"
    assert "-O3" in project.calls()[0]


def test_clang_gets_no_gcc_flags(project):
    project.spy(names=["clang"]).run("wt-cc clang -O2 -c hot.c")
    assert project.calls() == [["-O2", "-c", "hot.c"]]


def test_a_profile_stays_with_its_target(project):
    cross = "aarch64-linux-gnu-gcc"
    project.spy(names=[cross]).give_profile("wt-cc -O2 -c hot.c", {"arch": "haswell"})
    project.run(f"wt-cc {cross} -O2 -c hot.c")
    assert project.calls() == [["-O2", "-c", "hot.c"]]
    project.give_profile(f"wt-cc {cross} -O2 -c hot.c", {"level": "3"})
    assert project.run(f"wt-cc -O2 -c hot.c && wt-cc {cross} -O2 -c hot.c").stderr == ""
    assert ["-O3" in call for call in project.calls()] == [False, True]


@pytest.mark.parametrize(
    ("settings", "line"),
    [
        ("", "wt-cc ccache gcc"),
        ("ccache = true", "wt-cc"),
        ("", "warmtuner exec -- ccache gcc"),
    ],
)
def test_ccache_inside_sees_a_new_profile(project, settings, line):
    project.env["CCACHE_DIR"] = str(project.outside / "cache")
    project.write({"warmtuner.toml": settings})
    objects = []
    for level in ("3", "2", "3"):
        project.give_profile("wt-cc -O2 -c hot.c", {"level": level})
        project.run(f"{line} -O2 -c hot.c")
        objects.append((project / "hot.o").read_bytes())
    assert objects[0] == objects[2] != objects[1]
    assert project.calls() == []  # The last was a hit.


def test_ccache_in_front_is_warned_of(project):
    said = project.run("ccache wt-cc -O2 -c hot.c", env={"CCACHE_RECACHE": "1"}).stderr
    assert "wt-cc ccache gcc" in said


def test_lto_objects_work_in_an_archive_made_without_the_plugin(project):
    project.give_profile("make -B CC=wt-cc", {"lto": "on"})
    project.run("make -B CC=wt-cc && ar --target=elf64-little rcs libhot.a hot.o")
    project.run("clang main.o libhot.a -o other && ./other 1")
    assert "-flto=auto" in project.calls()[-1]


def test_exec_reaches_a_makefile_that_sets_cc(project):
    project.write({"Makefile": "CC = gcc\n" + (project / "Makefile").read_text()})
    project.run("CC=wt-cc make -B")
    assert "-O3" not in project.calls()[0]
    project.run("warmtuner exec -- make -B")
    assert "-O3" in project.calls()[0]
    project.run("warmtuner exec -- sh -c 'exit 7'", status=7)


@pytest.mark.parametrize(
    "front", ["env A=1 ccache", "cmake -E env A=1", "{script}", "wt-cc ccache"]
)
def test_other_launchers_stay_inside_ours(project, front):
    script = project.tool("launch.sh", 'exec "$@"')
    line = f"wt-cc --wt-project=. {front.format(script=script)} {project.outside}/cc -O2 -c hot.c"
    project.run(line, env={"CCACHE_RECACHE": "1"})
    assert "-O3" in project.calls()[-1]


def test_gcc_keeps_its_name(project):
    shim, plain = (
        project.run(f"{cc} -v", env={"PATH": os.environ["PATH"]}) for cc in ("wt-cc", "gcc")
    )
    assert shim.stderr == plain.stderr


def test_exec_needs_no_home(project):
    project.run(
        "warmtuner exec -- make -B",
        env={"XDG_CACHE_HOME": "/proc/none", "TMPDIR": str(project.outside)},
    )
    assert "-O3" in project.calls()[0]

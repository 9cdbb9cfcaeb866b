"""A project that builds with Clang gets the whole product."""

import json
import re

import pytest
from compilers import CLANG, instructions, x86_only
from support import HOT, SHIM_PYTHON, Project, only, target_of

from wt_build.search.recipes import by_hand
from wt_build.toolchain.elf import code_hash

pytestmark = [x86_only, pytest.mark.xdist_group("clang")]
STRICT = {"WARMTUNER": "strict"}
CMAKE = """cmake_minimum_required(VERSION 3.20)
project(app C)
include(WarmTuner)
add_executable(app main.c hot.c)
"""


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("clang") / "project")
    pins = "pin = { level = 3, pgo = true, lto = true }\npolicy = 'none'\n"
    project.with_program(only("level", "pgo", "lto", "unroll-count") + pins)
    # -O1 vectorises nothing, so the gain is far beyond any machine's noise.
    makefile = (project / "Makefile").read_text().replace("-O2", "-O1")
    project.write({"Makefile": f"CC = wt-cc {CLANG}\n{makefile}", "CMakeLists.txt": CMAKE})
    result = project.tune("--build make --run ./app")
    assert (result["outcome"], result["notes"]) == ("tuned", [])
    assert project.run(result["rebuild"], env=STRICT).stderr == ""
    assert project.is_measured("app")
    return project


@pytest.fixture
def clone(tuned, tmp_path):
    return tuned.clone(tmp_path / "clone")


def test_edits_cost_only_the_changed_function_until_it_is_renewed(clone, tuned):
    added = "/* New. */\nint added(int n) { return n ? 3 : 4; }\n"
    clone.write({"hot.c": added + HOT})
    for file in clone.root.glob("warmtuner.pgo/*/*"):
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    assert clone.run("make -sB CPPFLAGS=-DBUILD_NUMBER=7", env=STRICT).stderr == ""
    assert instructions(clone, "hot.o", "work") == instructions(tuned, "hot.o", "work")

    clone.write(
        {
            "hot.c": HOT.replace(
                "    return sum;", "    if (sum == 5) mix(to, to, 3, 4);\n    return sum;"
            )
        }
    )
    clone.run("make -sB && cp hot.o own.o", env={"WARMTUNER": "off"})
    assert "hot.c changed since tuning, in work. That leaves 1" in clone.run("make -sB").stderr
    assert instructions(clone, "hot.o", "work") == instructions(clone, "own.o", "work")
    assert json.loads(clone.warmtuner("renew --json").stdout)["outcome"] == "renewed"
    assert clone.run("make -sB", env=STRICT).stderr == ""
    assert clone.is_measured("app")


def test_damaged_counts_cost_only_themselves(clone):
    for file in clone.root.glob("warmtuner.pgo/*/*"):
        file.write_text("<<<<<<< HEAD\n")
    assert "missing or altered" in clone.run("make -sB && ./app 1").stderr
    assert "xmm" in "".join(instructions(clone, "hot.o", "work"))


def test_the_exported_shim_builds_the_same_code(clone, tuned):
    clone.warmtuner("export --format shim -o shim")
    (clone.outside / "python3").symlink_to(SHIM_PYTHON)
    bare = {"PATH": f"{clone.outside}:/usr/bin:/bin"} | STRICT
    assert clone.run(f"make -sB CC='./shim {CLANG}'", env=bare).stderr == ""
    assert code_hash(clone / "app") == code_hash(tuned / "app")


def test_cmake_builds_tuned_with_the_module_and_with_exported_flags(clone):
    clone.run(
        f"CC={CLANG} cmake -B build -DCMAKE_C_FLAGS=-O1 -DCMAKE_MODULE_PATH=$(warmtuner cmake-dir)"
    )
    assert clone.run("cmake --build build", env=STRICT).stderr == ""
    assert any(
        "xmm" in line for line in instructions(clone, "build/CMakeFiles/app.dir/hot.c.o", "work")
    )

    lock = (clone / "warmtuner.lock").read_text()
    more = "set program unroll-count 2\nset program disable-licm-promotion true\nset program level"
    clone.write({"warmtuner.lock": lock.replace("set program level", more)})
    clone.warmtuner("export --format cmake -o flags.cmake")
    clone.write(
        {"CMakeLists.txt": CMAKE.replace("include(WarmTuner)", "") + "include(flags.cmake)"}
    )
    printed = clone.run(f"CC={CLANG} cmake -B plain && cmake --build plain -v").stdout
    assert "-mllvm -disable-licm-promotion=true -O3 -mllvm -unroll-count=2" in printed


def test_the_report_compares_with_clangs_own_recipes(clone):
    with target_of(clone) as (target, _):
        built = target.builder.as_by_hand().build(by_hand("time")["-O3, LTO, PGO"])
        assert all(
            u.evidence.read_bytes().startswith(b"\xfflprofi") for u in built.profile.units.values()
        )
    clone.warmtuner("report --budget 15s -o report.html")
    assert "clang" in (clone / "report.html").read_text()


def test_doctor_names_the_package_of_a_missing_part(project):
    hides = '[ "$*" != -print-prog-name=llvm-profdata ] || exec echo absent'
    project.env["WARMTUNER_CC"] = str(project.tool("clang", f'{hides}\nexec {CLANG} "$@"'))
    said = project.run("warmtuner doctor").stdout
    assert re.search(r"llvm-profdata.*apt-get install llvm-\d+", said, re.DOTALL)

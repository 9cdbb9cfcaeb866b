"""`--try-compiler`: another compiler builds hot units, where that can be shown safe."""

import json
import subprocess

import pytest
from compilers import CLANG, GCC, behind_the_shim, functions, x86_only
from support import MAIN, Project, only, replaced, target_of

from wt_build.core.call import Call
from wt_build.core.decisions import PROGRAM, from_choices, unit_scope
from wt_build.core.guests import UnfitError
from wt_build.core.guests.translation import translated
from wt_build.core.profile import read_profiles, write_profiles
from wt_build.core.units import source_of
from wt_build.pipeline.verify.annotation import annotated
from wt_build.toolchain.detection import identity

pytestmark = x86_only
STRICT = {"WARMTUNER": "strict"}
OTHER = {"gcc": CLANG, "clang": GCC}
JOINED = {"level": "3", "pgo": "on", "lto": "on"}


def built_by(project, file):
    return (
        "clang" if "clang version" in project.run(f"readelf -p .comment {file}").stdout else "gcc"
    )


def with_sources(project, files, guest, flags=""):
    sources = [name for name in files if not name.endswith(".h")]
    driver = "wt-c++" if sources[0].endswith(".cc") else "wt-cc"
    build = f"{driver} -O2 {flags} -c {' '.join(sources)} && {driver} *.o -o app"
    settings = f'build = "{build}"\nrun = "./app && sleep 0.02 && echo"\nhot = {sources}\n'
    project.write(files | {"warmtuner.toml": f'{settings}try-compiler = "{guest}"\n'})
    return build


@pytest.mark.parametrize(("own", "guest"), [("gcc", CLANG), ("clang", GCC), ("gcc", "gcc-11")])
def test_joined_units_of_two_compilers_give_the_same_results(project, own, guest):
    files = {
        "a.c": """#include <stdio.h>
unsigned sum(unsigned);
int main(void) {
    unsigned s = 0, unused;
    for (int i = 0; i < 9000; i++) s += sum(i);
    printf("%u", s);
}""",
        "b.c": "int step(int); unsigned sum(unsigned n) { return step(n) + step(n + 1); }",
        "c.c": "unsigned modulus = 64; int step(int n) { return n * 31 % modulus; }",
    }
    build = with_sources(project, files, guest, "-Wall -MMD -g")
    with behind_the_shim(own):
        expected = project.run(f"{build} && ./app")
        with target_of(project) as (target, session):
            (name,), first = target.guests, unit_scope(min(target.units))
            candidate = from_choices(PROGRAM, JOINED | {"compiler": name})
            artifact = target.builder.build(candidate | from_choices(first, {"compiler": "own"}))
            profile = annotated(session, target, artifact.profile)
            profile.products = {place.name: code for place, code in artifact.product_code.items()}
            write_profiles(project.root, [profile])
        tuned = project.run(f"rm *.d && {build} && ./app", env=STRICT)
    assert (tuned.stdout, tuned.stderr) == (expected.stdout, expected.stderr)
    assert project.is_measured("app")
    assert [unit.facts.get("by") for _, unit in sorted(profile.units.items())] == [None, name, name]
    assert name.partition("-")[2] in project.run("readelf -p .comment b.o").stdout
    assert (project / "b.d").read_text().startswith("b.o: b.c")
    assert [word for word in ("<step", "div") if word in functions(project, "app")["sum"]] == []


@pytest.mark.parametrize("own", ["gcc", "clang"])
def test_exceptions_cross_units_of_both_compilers(project, own):
    shared = """#include <stdexcept>
#include <string>
#include <vector>
struct Failure : std::runtime_error { using runtime_error::runtime_error; };
inline int &unwound() { static int count; return count; }
struct Guard { ~Guard() { unwound()++; } };
struct Abstract { Abstract(); virtual int size() = 0; };
struct Keyed { virtual int key(); };
std::string middle(int), inner(int);
"""
    files = {
        "a.cc": """#include <cstdio>
#include "shared.h"
int main() {
    for (int i = 0; i < 3000; i++) try { middle(i); } catch (const Failure &e) { puts(e.what()); }
    printf("%d", unwound());
}""",
        "b.cc": """#include "shared.h"
Abstract::Abstract() {}
int Keyed::key() { return 1; }
std::string middle(int n) { Guard g; return inner(n); }""",
        "c.cc": """#include "shared.h"
std::string inner(int n) {
    Guard g;
    return n % 1000 ? "y" : throw Failure(std::to_string(n));
}""",
    }
    build = with_sources(project, files | {"shared.h": shared}, OTHER[own])
    with behind_the_shim(own):
        with target_of(project) as (target, session):
            (name,), middle = target.guests, unit_scope(sorted(target.units)[1])
            candidate = from_choices(PROGRAM, JOINED) | from_choices(middle, {"compiler": name})
            profile = annotated(session, target, target.builder.build(candidate).profile)
            write_profiles(project.root, [profile])
        assert project.run(f"{build} && ./app", env=STRICT).stdout == "0\n1000\n2000\n6000"
    assert [built_by(project, f"{unit}.o") == own for unit in "abc"] == [True, False, True]


UNFIT = {
    "wide.c": (
        "long last(long a, long b, long c, long d, long e, __int128 n) { return n; }",
        "may pass an __int128",
    ),
    "vector.c": (
        "typedef float Wide __attribute__((vector_size(32))); float first(Wide w) { return w[0]; }",
        "passes a vector",
    ),
    "atomic.c": (
        "_Atomic struct { char c[3]; } static odd; void *at(void) { return &odd; }",
        "atomic",
    ),
    "nested.c": ("int h(int n) { int add(int m) { return n + m; } return add(1); }", "not take it"),
    "differs.c": (
        "#ifdef __clang__\nint extra;\n#endif\nint f(void) { return 1; }",
        "symbol extra",
    ),
    "fused.c": (
        '__attribute__((target("fma"))) double g(double a) { return a * a + 1; }',
        "may fuse",
    ),
}


def test_a_unit_that_cannot_be_shown_safe_stays_with_its_compiler(project):
    files = {name: text for name, (text, _) in UNFIT.items()} | {"main.c": "int main() {}"}
    with_sources(project, files, CLANG, "-Wno-psabi")
    with behind_the_shim("gcc"), target_of(project) as (target, _):
        (guest,) = target.builder.backend.guests.values()
    assert list(map(source_of, guest.calls)) == ["main.c"]
    for unit, reason in guest.refusals.items():
        assert UNFIT[source_of(unit)][1] in reason


def test_gcc_passes_no_narrow_argument_to_clangs_code(project):
    files = {"a.c": "void put(char); int main() { put(1); }", "b.c": "void put(char c) {}"}
    with_sources(project, files, GCC)
    with behind_the_shim("clang"), target_of(project) as (target, _):
        assert "on a.c, since it passes a narrow integer" in "".join(target.notes)


def spelled_for_clang(line, *defaults):
    def run(args):
        done = subprocess.run([GCC, *defaults, *args], capture_output=True)
        return done.returncode, done.stdout

    return translated(Call(f"{line} -c a.c".split(), "/"), identity(GCC), identity(CLANG), run).args


@pytest.mark.parametrize(
    "option",
    [
        "-fzero-call-used-regs=all",
        "-mindirect-branch=thunk",
        "-Wa,-mfence-as-lock-add=yes",
        "-flto",
    ],
)
def test_an_option_that_cannot_be_translated_is_never_dropped(option):
    with pytest.raises(UnfitError, match=option):
        spelled_for_clang(f"-O2 {option}")


def test_what_the_own_compiler_does_unasked_is_spelled_out():
    hardened = "-fstack-protector-strong", "-fcf-protection", "-D_FORTIFY_SOURCE=2"
    args = spelled_for_clang("-O1 -fPIC -Wlogical-op", *hardened)
    wanted = "-fstack-protector-strong -fcf-protection=full -D_FORTIFY_SOURCE=2 -std=gnu17"
    wanted += " -fstack-clash-protection -fsemantic-interposition -fno-strict-aliasing"
    assert {*wanted.split()} - {*args} == set()
    assert "-Wlogical-op" not in args


# Only Clang sums the second loop in one step.
HOT = """static unsigned char from[4096], to[4096];
unsigned work(int rounds, int size) {
    unsigned sum = 0;
    for (int round = 0; round < rounds; round++) {
        for (int i = 0; i < size; i++) to[i] += (from[i] ^ round) + i;
        for (unsigned i = 0; i < size / 2; i++) sum += i * i;
    }
    return sum + to[9];
}
"""


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("guests") / "project")
    project.with_program(only("level", "compiler", "lto", "pgo") + "policy = 'none'\n")
    project.write({"hot.c": HOT, "main.c": replaced(MAIN, "12000", "25000")})
    project.tool("other-clang", f'exec {CLANG} "$@"')
    result = project.tune("--run ./app --try-compiler other-clang")
    assert (result["outcome"], result["notes"]) == ("tuned", [])
    assert result["speedup"] > result["fallback"]["speedup"]
    project.run("make -sB CC=wt-cc", env=STRICT)
    assert (project.is_measured("app"), built_by(project, "hot.o")) == (True, "clang")
    return project


@pytest.fixture
def clone(tuned, tmp_path):
    (project := tuned.clone(tmp_path / "clone")).env = dict(tuned.env)
    return project


sharing = pytest.mark.xdist_group("guests")


@sharing
@pytest.mark.parametrize("stand_in", ["", f'exec {GCC} "$@"'], ids=["missing", "another"])
def test_without_the_guest_the_fallback_is_built_and_strict_mode_fails(clone, stand_in):
    clone.env = {}
    if stand_in:
        clone.tool("other-clang", stand_in)
    said = clone.run("make -sB CC=wt-cc").stderr
    assert said.count("needs clang-") == said.count("fallback is used") == 1
    assert (clone.is_measured("app"), built_by(clone, "hot.o")) == (True, "gcc")
    clone.run("make -sB CC=wt-cc", status=2, env=STRICT)


@sharing
def test_an_edit_is_checked_again_and_renewed(clone):
    clone.write({"hot.c": HOT + "int added(int n) { return n + 1; }"})
    assert clone.run("make -sB CC=wt-cc", env=STRICT).stderr == ""
    assert built_by(clone, "hot.o") == "clang"
    assert json.loads(clone.warmtuner("renew --json").stdout)["outcome"] == "renewed"
    assert [bool(profile.guests) for profile in read_profiles(clone.root)] == [True, False]

    clone.write({"hot.c": HOT + UNFIT["wide.c"][0]})
    assert "may pass an __int128" in clone.run("make -sB CC=wt-cc && ./app 1").stderr
    assert built_by(clone, "hot.o") == "gcc"


@pytest.mark.parametrize(("name", "cause"), [("absent-cc", "on PATH"), ("tcc", "GCC 11")])
def test_a_guest_that_cannot_be_used_is_refused(project, name, cause):
    assert cause in project.with_program().refuses(f"--run ./app --try-compiler {name}")

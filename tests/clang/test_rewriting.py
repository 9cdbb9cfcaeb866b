"""What editing Clang's IR does to one unit, and what it must leave alone."""

import re

import pytest
from compilers import CLANG, behind_the_shim, functions, needs_avx2, operations, x86_only
from support import target_of

from wt_build.core.call import Call
from wt_build.core.decisions import PROGRAM, from_choices, function_scope, site_scope
from wt_build.core.options import all_options
from wt_build.core.profile import write_profiles
from wt_build.pipeline.verify.annotation import annotated
from wt_build.toolchain.detection import toolchain_of

pytestmark = x86_only
STRICT = {"WARMTUNER": "strict"}
PGO, JOINED = {"level": "3", "pgo": "on"}, {"level": "3", "pgo": "on", "lto": "on"}
NUMERIC = r"""#include <immintrin.h>
#include <stdio.h>
#define KEEP __attribute__((noinline))
typedef struct { long a, b, c; } Triple;
static double x[1000], y[1000];
static double line(double a, double b, double c) { return a * b + c; }
__attribute__((target("fma"))) double fused(double a) { return a * 0.1 - 0.7; }
KEEP static void axpy(double a, int n) { for (int i = 0; i < n; i++) y[i] = line(a, x[i], y[i]); }
KEEP Triple drive(Triple t, int n, short k) {
    for (int i = 0; i < n; i++) axpy(0.1 * i + k, n), t.b += i;
    if (__builtin_cpu_supports("fma")) y[0] = fused(n / 143);
    else y[0] = __builtin_fma(n / 143, 0.1, -0.7);
    return t;
}
KEEP void unrun(int n) { for (int i = 0; i < n; i++) y[i] = line(3, x[i], y[i]); }
int main(int argc, char **argv) {
    Triple t = {1, 2, 3};
    for (int i = 0; i < 1000; i++) x[i] = 1.0 / (i + 1);
    for (int i = 0; i < 50; i++) t = drive(t, 999 + argc, argc);
    if (argc > 1) unrun(argc);
    printf("%a %a %a %ld\n", y[0], y[77], y[998], t.b);
}
"""


@pytest.fixture(autouse=True)
def clang():
    with behind_the_shim("clang"):
        yield


def tuned(project, files, choices, flags="-O2", narrow=(), link=""):
    """Gives the project's own build, having built `project` tuned as `app`."""
    sources = [name for name in files if name.endswith((".c", ".cc"))]
    driver = "wt-c++" if sources[0].endswith(".cc") else "wt-cc"
    objects = " ".join(re.sub(r"\.cc?$", ".o", name) for name in sources)
    build = (
        f"{driver} {flags} -c {' '.join(sources)} && {driver} {flags} {objects} -o app -lm {link}"
    )
    settings = f'build = "{build}"\nrun = "./app && sleep 0.02 && echo"\nhot = {sources}\n'
    project.write(files | {"warmtuner.toml": settings, "build": f"#!/bin/sh\n{build}"})
    (own := project.clone(project.outside / "own")).run(build)
    with target_of(project) as (target, session):
        unit, candidate = min(target.units), from_choices(PROGRAM, choices)
        for place, made in dict(narrow).items():
            scope = (
                site_scope(unit, *place.split(":")) if ":" in place else function_scope(unit, place)
            )
            candidate |= from_choices(scope, made)
        artifact = target.builder.build(candidate)
        profile = annotated(session, target, artifact.profile)
        profile.products = {place.name: code for place, code in artifact.product_code.items()}
        write_profiles(project.root, [profile])
    assert project.run("./build", env=STRICT).stderr == ""
    assert project.is_measured("app")
    assert project.run("./app").stdout == own.run("./app").stdout
    return own


@needs_avx2
@pytest.mark.parametrize(
    ("choices", "flags"), [(PGO, "-O2 -g"), (JOINED, "-O2 -g -ffp-contract=fast")]
)
def test_clones_give_the_same_bits_on_every_cpu(project, choices, flags):
    cloned = {name: {"clones": "v4"} for name in ("axpy", "drive", "main")}
    own = tuned(project, {"a.c": NUMERIC}, choices, flags, cloned)
    for cpu in ("Nehalem", "Haswell"):
        assert project.run(f"qemu-x86_64 -cpu {cpu} ./app").stdout == own.run("./app").stdout
    code = functions(project, "app")
    for level, registers in (("v3", "ymm"), ("v4", "zmm")):
        assert (registers in code[f"axpy.{level}"], "vfm" in code[f"axpy.{level}"]) == (True, False)
        assert f"<axpy.{level}>" in code[f"drive.{level}"]
    assert "a.c:8" in project.run("addr2line -e app $(nm app | grep axpy.v3 | cut -c-16)").stdout
    globals_in = "nm -gP --defined-only a.o | cut -d' ' -f1"
    assert project.run(globals_in).stdout == own.run(globals_in).stdout


@needs_avx2
def test_a_newer_cpu_reaches_only_what_ran_and_fuses_nothing(project):
    own = tuned(project, {"a.c": NUMERIC}, {"arch": "x86-64-v3", "fp-contract": "off"})
    code = functions(project, "app")
    assert ("ymm" in code["axpy"], "vfm" in code["axpy"], "vfm" in code["fused"]) == (
        True,
        False,
        True,
    )
    assert operations(project, "a.o", "unrun") == operations(own, "a.o", "unrun")


def test_llvms_own_options_reach_only_what_ran(project):
    own = tuned(project, {"a.c": NUMERIC}, {"vectorize": "off", "unroll-runtime": "false"})
    assert ["mulpd" in functions(each, "app")["axpy"] for each in (own, project)] == [True, False]
    assert operations(project, "a.o", "unrun") == operations(own, "a.o", "unrun")


def test_clones_keep_tail_calls(project):
    source = """#include <stdio.h>
int odd(long);
__attribute__((noinline)) int even(long n) {
    if (!n) return 1;
    __attribute__((musttail)) return odd(n - 1);
}
int (*volatile next)(long) = even;
int odd(long n) { return n ? next(n - 1) : 0; }
int main() { printf("%d", even(30000000)); }"""
    cloned = {name: {"clones": "v3"} for name in ("even", "odd")}
    tuned(project, {"a.c": source}, {"level": "3"}, narrow=cloned)
    assert "odd.v3" in functions(project, "app")


def test_one_call_is_forced_and_one_forbidden(project):
    source = r"""#include <stdio.h>
static int tiny(int v) { return v * 3; }
int large(int v) {
    for (int i = 0; i < v; i++) v += printf("%d", v) + printf("%x", i) + printf("%o", v) - 9;
    return v + printf("a%d", v) + printf("b%d", v) + printf("c%d", v) + printf("d%d", v);
}
int main(int v, char **argv) { printf("%d", tiny(v) + tiny(v + 1) + large(v) + large(v + 1)); }"""
    sites = {"main:tiny:2": {"inline": "off"}, "main:large:1": {"inline": "on"}}
    own = tuned(project, {"a.c": source}, {}, narrow=sites)
    for built, expected in ((own, [0, 2]), (project, [1, 1])):
        code = functions(built, "app")["main"]
        assert [code.count(f"<{name}>") for name in ("tiny", "large")] == expected


def test_fortified_copies_and_extern_inlines_stay_as_they_were(project):
    source = """#include <stdio.h>
#include <string.h>
extern inline __attribute__((gnu_inline, always_inline)) int only_inline(int n) { return n * 5; }
static void copy(char *to, const char *from, int n) { memcpy(to, from, n); }
__attribute__((noinline)) int unrun(char *s, int n) {
    char b[8]; copy(b, s, n); return puts(b) + only_inline(n);
}
__attribute__((noinline)) int ran(char *s, int n) { char b[8]; memcpy(b, s, n); return puts(b); }
int main(int n, char **v) { return n > 1 ? unrun(v[1], strlen(v[1])) : !ran("", n); }"""
    own = tuned(project, {"a.c": source}, JOINED, "-O2 -D_FORTIFY_SOURCE=2")
    assert operations(project, "a.o", "unrun") == operations(own, "a.o", "unrun")
    for name in ("ran", "unrun"):
        assert ("_chk" in functions(project, "app")[name]) == (
            "_chk" in functions(own, "app")[name]
        )
    assert "_chk" in functions(project, "app")["ran"]


def test_labels_aliases_and_assembly_survive_the_cut(project):
    machine = """static int counter __attribute__((used));
asm(".macro bump\\nincl counter(%rip)\\n.endm");
static int hidden(int n) { return n + 1; }
int renamed(int) __attribute__((alias("hidden")));
int bumped(void) { asm volatile("bump" ::: "memory"); return counter; }
static long sum;
int interpret(const char *code) {
    static void *const next[] = {&&stop, &&add, &&twice};
    goto *next[*code++];
add: sum++; goto *next[*code++];
twice: sum = sum * 2 % 1009; goto *next[*code++];
stop: return sum;
}
long total(void) { return sum; }"""
    main = r"""#include <stdio.h>
int renamed(int), bumped(void), interpret(const char *); long total(void);
int main(int argc, char **argv) {
    int s = 0;
    for (int i = 0; i < 9000; i++) s += renamed(i) + bumped() + interpret("\1\2\1");
    printf("%d %ld", s, argc > 1 ? total() : 0);
}"""
    own = tuned(project, {"a.c": main, "b.c": machine}, JOINED, "-O2 -g -fPIC")
    assert project.run("./app x").stdout == own.run("./app x").stdout


def test_cxx_with_debug_information_throws_across_joined_units(project):
    shapes = """#include <map>
#include <stdexcept>
#include <string>
struct Shape { virtual ~Shape() = default; virtual int area(int n) const { return n; } };
template <class T> int tally(T key) { static std::map<T, int> seen; return ++seen[key]; }
int measure(const Shape &, int);
"""
    thrower = """#include "shapes.h"
int measure(const Shape &shape, int n) {
    struct Local { int n; } local{n};
    if (n % 1000 == 0) throw std::runtime_error(std::to_string(tally(0)));
    return [&] { return shape.area(local.n); }();
}"""
    main = """#include <cstdio>
#include "shapes.h"
int main() {
    long sum = 0;
    for (int i = 0; i < 9000; i++)
        try { sum += measure(Shape(), i) + tally(i & 7); }
        catch (std::exception &e) { puts(e.what()); }
    printf("%ld", sum);
}"""
    files = {"a.cc": main, "b.cc": thrower, "shapes.h": shapes}
    tuned(project, files, JOINED, "-O2 -g -Wall -Werror", {"main": {"clones": "v3"}})
    assert "main.v3" in functions(project, "app")


def test_a_virtual_call_tests_for_its_usual_target_and_still_serves_the_others(project):
    source = """#include <cstdio>
struct Big { long a[4]; };
struct Shape { virtual Big area(short n, Big b) { b.a[1] += n; return b; } };
struct Square : Shape { Big area(short n, Big b) override { b.a[1] += n * 77777; return b; } };
struct Rare : Shape { Big area(short n, Big b) override { throw n; } };
__attribute__((noinline)) long sum(Shape &shape, int count) {
    Big b{};
    try { while (count--) b = shape.area(count, b); } catch (short n) { return n; }
    return b.a[1];
}
int main() {
    Shape a; Square b; Rare c;
    printf("%ld %ld %ld", sum(a, 9), sum(b, 9000), sum(c, 5));
}"""
    own = tuned(project, {"a.cc": source}, PGO, "-O2 -g")
    code = [functions(each, "-C app")["sum(Shape&, int)"] for each in (own, project)]
    assert ["<Square::area" in text for text in code] == [False, True]


def test_a_function_that_sets_errno_inlines_others_and_is_not_inlined(project):
    files = {
        "a.c": """#include <stdio.h>
int parse(int);
int main() { int s = 0; for (int i = 0; i < 9000; i++) s += parse(i); printf("%d", s); }""",
        "b.c": "#include <errno.h>\nint digit(int); int parse(int n) { return errno = digit(n); }",
        "c.c": "int digit(int n) { return n % 10; }",
    }
    tuned(project, files, JOINED)
    code = functions(project, "app")
    assert ("<parse>" in code["main"], "<digit>" in code["parse"]) == (True, False)


def test_counts_outlast_a_fork_and_an_exit_without_handlers(project):
    source = """#include <sys/wait.h>
#include <unistd.h>
__attribute__((noinline)) int child(int n) { return n - 1; }
__attribute__((noinline)) int never(int n) { return n; }
int main(int n, char **v) { if (!fork()) _exit(child(n)); wait(0); _exit(n > 1 && never(n)); }"""
    tuned(project, {"a.c": source}, PGO)
    (unit,) = project.profile.units.values()
    assert re.findall(r"function (\w+)", unit.evidence.read_text()) == ["child", "main"]


def test_warnings_dependency_files_and_errors_are_the_projects_own(project):
    source = '#include "a.h"\nint main(void) { int unused; return ZERO; }'
    tuned(project, {"a.c": source, "a.h": "#define ZERO 0"}, JOINED)
    line, off = "wt-cc -O2 -Wall -MMD -c a.c", {"WARMTUNER": "off"}
    warned, listed = project.run(line, env=off).stderr, (project / "a.d").read_text()
    assert project.run(line).stderr == warned != ""
    assert (project / "a.d").read_text().startswith(listed.rstrip())
    project.write({"a.h": ""})
    assert project.run(line, status=1).stderr == project.run(line, status=1, env=off).stderr


def test_a_project_with_its_own_lto_still_gets_counts(project):
    own = tuned(project, {"a.c": NUMERIC}, PGO, "-O2 -flto=thin", link="-fuse-ld=lld")
    assert (project / "a.o").read_bytes()[:2] == (own / "a.o").read_bytes()[:2] == b"BC"
    call = Call(["-O2", "-flto", "-c", "a.c"], "/")
    assert toolchain_of(CLANG).open_options(call, []).isdisjoint(("clones", "lto", "fp-contract"))


def test_every_option_in_clangs_table_is_one_that_it_lists(project):
    listed = project.run(f"{CLANG} -mllvm --help-hidden -xc -S /dev/null -o /dev/null").stdout
    accepted = toolchain_of(CLANG).accepted_values()
    rows = [name for name, option in all_options().items() if option.form == "llvm"]
    assert [name for name in rows if name in accepted and f"  --{name}" not in listed] == []
    assert len(accepted.keys() & {*rows}) >= len(rows) - 3
    assert accepted.keys().isdisjoint(("tracer", "max-unroll-times"))
    assert "polly" not in toolchain_of("gcc").accepted_values()

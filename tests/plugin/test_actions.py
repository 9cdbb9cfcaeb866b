"""The plugin's actions on single functions and calls, and building without it."""

import re

import pytest
from compilers import GCC, GXX, functions, needs_avx2, x86_only
from support import Project, only

from wt_build.core.profile import read_profiles
from wt_build.pipeline.profile.survey import parse_survey
from wt_build.toolchain import clones
from wt_build.toolchain.gcc import queries

pytestmark = x86_only
CLONED = {"clones": "v4"}

NUMERIC = r"""#include <stdio.h>
#include <stdlib.h>
#define KEEP __attribute__((noinline))
typedef struct { long a, b, c; } Triple;
typedef float Wide __attribute__((vector_size(32)));
static double x[1000], y[1000];
KEEP static void axpy(double a, int n) { for (int i = 0; i < n; i++) y[i] += a * x[i]; }
KEEP Triple drive(Triple t, int n, short k) {
    short *volatile p = &k;
    for (int i = 0; i < n; i++) axpy(0.1 * i + *p, n), t.b += i;
    return t;
}
KEEP float first(Wide w) { return w[0]; }
KEEP __attribute__((target("sse4.2"))) int own_target(int n) { return n + 1; }
KEEP __attribute__((noreturn)) void leave(int n) { printf("%d\n", n); exit(0); }
int main(int argc, char **argv) {
    Triple t = {1, 2, 3};
    for (int i = 0; i < 1000; i++) x[i] = 1.0 / (i + 1);
    t = drive(t, 999 + argc, argc);
    printf("%a %a %ld\n", y[77], y[998], t.b);
    leave(own_target(argc));
}
"""
CALLS = r"""#include <stdio.h>
static int tiny(int v) { return v * 3; }
static int large(int v) {
    for (int i = 0; i < v; i++) v += printf("%d", v) + printf("%x", i) + printf("%o", v) - 9;
    return v + printf("a%d", v) + printf("b%d", v) + printf("c%d", v) + printf("d%d", v);
}
#define TWICE(v) (tiny(v) + tiny(v + 1))
int other(int v) { return large(v) + large(v + 1); }
int caller(int v) { return TWICE(v) + large(v) + large(v / 2); }
void loop_a(int *p, int n) { for (int i = 0; i < n; i++) p[i] = p[i] * 7 + 1; }
void loop_b(int *p, int n) { for (int i = 0; i < n; i++) p[i] = p[i] * 9 + 1; }
"""


@pytest.fixture
def project(project):
    project.env |= {"WARMTUNER_CC": GCC, "WARMTUNER_CXX": GXX}
    return project


@pytest.fixture
def old_cpu(project):
    """Runs a program without AVX. conda-forge's start-up code needs x86-64-v2 by itself."""
    project.run(f"echo 'int main() {{}}' | {GCC} -xc - -o plain")
    runs = project.run("qemu-x86_64 -cpu qemu64 ./plain", status=None).returncode == 0
    return f"qemu-x86_64 -cpu {'qemu64' if runs else 'Nehalem'}"


@pytest.mark.parametrize("extra", ["", "-flto", "-static", "-g -fPIC"])
def test_clones_give_the_same_bits_on_every_cpu(project, old_cpu, extra):
    build = f"wt-cc -O3 -fchecking -Wno-psabi {extra} a.c -o app"
    names = ("axpy", "drive", "first", "own_target", "leave", "main")
    project.write({"a.c": NUMERIC}).give_profile(build, {}, narrow=dict.fromkeys(names, CLONED))
    expected = project.run("./app").stdout
    assert project.run(build).stderr == ""
    for runner in ("", old_cpu, "qemu-x86_64 -cpu Haswell"):
        assert project.run(f"{runner} ./app").stdout == expected
    code = functions(project, "app")
    # Under the project's own LTO the plugin cannot keep FMA out of code for v4.
    for level, registers in list({"v3": "ymm", "v4": "zmm"}.items())[: 2 - (extra == "-flto")]:
        axpy, drive = (clone_of(code, name, level) for name in ("axpy", "drive"))
        assert (registers in code[axpy], "vfm" in code[axpy]) == (True, False)
        # A clone calls clones, with no test of the CPU between them.
        assert (axpy in code[drive], "warmtuner.cpu" in code[drive]) == (True, False)
    assert "zmm" not in code[clone_of(code, "axpy", "v3")]
    assert not any(name.startswith(("first.x86", "own_target.x86")) for name in code)


def clone_of(code, function, level):
    (name,) = (name for name in code if name.startswith(f"{function}.x86_64_{level}"))
    return name


@needs_avx2
def test_pretending_an_older_cpu_takes_its_clone(project):
    source = """#include <stdio.h>
__attribute__((noinline)) void *here() { void *p; asm("lea 0(%%rip), %0" : "=r"(p)); return p; }
int main() { printf("%p", here()); }"""
    build = "wt-cc -O2 -no-pie a.c -o app"
    project.write({"a.c": source}).give_profile(build, {}, narrow={"here": CLONED})
    project.run(f"{build} && strip app -o stripped")
    for cpu, name in (("x86-64", "here\n"), ("x86-64-v3", "here.x86_64_v3")):
        clones.pretend_cpu(project / "stripped", project / "older", cpu)
        assert project.run("chmod +x older; addr2line -fe app $(./older)").stdout.startswith(name)


def test_clones_need_no_library_and_keep_tail_calls(project):
    source = """int odd(long), even(long);
__attribute__((noinline)) int even(long n) { return n ? odd(n - 1) : 0; }
__attribute__((noinline)) int odd(long n) { return n ? even(n - 1) : 1; }
int (*volatile next)(long);
int onward(long n) { return n ? next(n - 1) : 0; }
__attribute__((force_align_arg_pointer)) void _start(void) {
    next = onward;
    asm volatile("syscall" :: "a"(60), "D"(even(20000000) + onward(20000000)));
}"""
    build = "wt-cc -O2 -fchecking -c a.c && ld a.o -o app"
    cloned = dict.fromkeys(("even", "odd", "onward"), CLONED)
    project.write({"a.c": source}).give_profile(build, {}, narrow=cloned)
    assert "onward.x86_64_v4" in project.run(f"{build} && ./app && nm app").stdout


def test_a_complex_product_is_not_fused_in_a_clone(project):
    source = """#include <stdio.h>
static double a[512], b[512], o[512];
__attribute__((noinline)) void mix(int n, double *restrict o, const double *a, const double *b) {
    for (int i = 0; i < n; i += 2)
        o[i] = a[i] * b[i] - a[i+1] * b[i+1], o[i+1] = a[i] * b[i+1] + a[i+1] * b[i];
}
int main() {
    for (int i = 0; i < 512; i++) a[i] = 1.0 / (i + 3), b[i] = 7.0 / (i + 11);
    mix(512, o, a, b);
    for (int i = 0; i < 512; i++) printf("%a", o[i]);
}"""
    build = "wt-cc -O3 -fchecking a.c -o app"
    project.write({"a.c": source}).give_profile(build, {}, narrow={"mix": CLONED})
    assert project.run("./app").stdout == project.run(f"{build} && ./app").stdout
    code = functions(project, "app")
    text = code[clone_of(code, "mix", "v4")]
    assert ("vmulpd" in text, "vfm" in text) == (True, False)


def test_a_cxx_library_keeps_its_exports_and_exceptions(project, old_cpu):
    library = """#include <stdexcept>
#include <string>
#include <vector>
int grow(std::string s, std::vector<int> &v) {
    for (int &e : v) e += s.size();
    if (v[0] > 1) throw std::runtime_error(s);
    return 1;
}"""
    main = """#include <cstdio>
#include <stdexcept>
#include <vector>
int grow(std::string, std::vector<int> &);
int main() {
    std::vector<int> v(50);
    try { grow("hello", v); } catch (std::exception &e) { puts(e.what()); }
}"""
    build = "wt-c++ -O3 -fchecking -fPIC -shared lib.cc -o lib.so"
    build += " && nm -DP --defined-only lib.so | cut -d' ' -f1,2"
    exports = project.write({"lib.cc": library, "main.cc": main}).run(build).stdout
    (name,) = re.findall(r"^(_Z4grow\S+) T", exports, re.MULTILINE)
    project.give_profile(build, {}, narrow={name: CLONED})
    assert project.run(build).stdout == exports
    assert f"{name}.x86_64_v3" in project.run("nm lib.so").stdout
    project.run("wt-c++ main.cc ./lib.so -o app")
    assert project.run(f"./app && {old_cpu} ./app").stdout == "hello\n" * 2
    assert "grow: (cloned for" in project.run("warmtuner show").stdout


@pytest.mark.parametrize("own", ["-ffast-math", "-Ofast", "-mavx2", "-fopenmp-simd"])
def test_units_whose_sums_or_cpu_are_their_own_get_no_clones(project, own):
    build = f"wt-cc -O3 -Wno-psabi {own} -c a.c && nm a.o"
    project.write({"a.c": NUMERIC}).give_profile(build, {}, narrow={"axpy": CLONED})
    assert "x86_64_v" not in project.run(build).stdout


def test_one_function_gets_its_own_options(project):
    build = "wt-cc -O3 -c a.c"
    project.write({"a.c": CALLS}).give_profile(
        build, {}, narrow={"loop_a": {"tree-loop-vectorize": "off"}}
    )
    project.run(build)
    code = functions(project, "a.o")
    assert ("xmm" in code["loop_a"], "xmm" in code["loop_b"]) == (False, True)
    lengths = []
    for times in ("2", "16"):
        unrolled = {"tree-loop-vectorize": "off", "unroll-loops": "on", "max-unroll-times": times}
        project.give_profile(build, {}, narrow={"loop_a": unrolled})
        project.run(build)
        lengths.append(len(functions(project, "a.o")["loop_a"]))
    assert len(code["loop_a"]) < lengths[0] < lengths[1]


@pytest.mark.parametrize("extra", ["", "-flto"])
def test_one_call_is_forced_and_one_forbidden_even_after_edits(project, extra):
    build = f"wt-cc -O2 -fchecking -fno-partial-inlining {extra} -fPIC -shared a.c -o a.so"

    def calls():
        project.run(build)
        code = functions(project, "a.so")
        return [
            len(re.findall(rf"<{to}[.>]", code[of]))
            for of, to in (("caller", "tiny"), ("caller", "large"), ("other", "large"))
        ]

    project.write({"a.c": CALLS})
    assert calls() == [0, 2, 2]
    sites = {"caller:tiny:2": {"inline": "off"}, "caller:large:1": {"inline": "on"}}
    project.give_profile(build, {}, narrow=sites)
    assert calls() == [1, 1, 2]
    project.write({"a.c": "int added(void) { return 1; }\n\n" + CALLS})
    assert calls() == [1, 1, 2]
    assert "call 2 of tiny in caller: not inlined" in project.run("warmtuner show").stdout


def test_the_survey_joins_calls_with_gccs_remarks(project):
    flags = (
        f"-fplugin={queries.plugin_for(GCC)} -fplugin-arg-warmtuner-survey -fopt-info-inline-all=r"
    )
    said = (
        project.write({"a.c": CALLS}).run(f"{GCC} -O2 -fno-partial-inlining {flags} -c a.c").stderr
    )
    report = [line.split()[1:] for line in said.splitlines()]
    cloneable, sites = parse_survey(report, (project / "r").read_text())
    assert cloneable["loop_a"]
    found = {(s.callee, s.number): s.inlined for s in sites if s.caller == "caller"}
    assert found == {
        ("tiny", "1"): True,
        ("tiny", "2"): True,
        ("large", "1"): False,
        ("large", "2"): False,
    }


def test_it_is_built_once_under_make_j_and_ccache_sees_decisions(project):
    project.write({f"u{n}.c": CALLS for n in range(6)})
    build = "make -B -j6 CC='wt-cc ccache' CFLAGS=-O3 u0.o u1.o u2.o u3.o u4.o u5.o && nm u*.o"
    project.env["XDG_CACHE_HOME"] = str(project.outside / "cache")
    for name, level in (("loop_a", "v3"), ("loop_b", "v4"), ("loop_a", "v3")):
        project.give_profile(build, {}, narrow={name: {"clones": level}})
        built = project.run(build)
        assert (built.stdout.count(f"{name}.x86_64_{level}"), built.stderr) == (6, "")
    assert len(list(project.outside.glob("cache/warmtuner/plugins/*/*.so"))) == 1


def test_a_plugin_fault_never_breaks_a_build(project):
    project.env["XDG_CACHE_HOME"] = str(project.outside / "cache")
    build = "wt-cc -O3 -c a.c"
    project.write({"a.c": CALLS}).give_profile(build, {}, narrow={"loop_a": CLONED})
    project.run(build)
    next(project.outside.glob("cache/warmtuner/plugins/*/*.so")).write_text("broken")
    assert "project's own flags" in project.run(f"rm a.o && {build} && test -f a.o").stderr


def test_a_lock_cannot_pass_the_plugin_anything_else(project):
    build = "wt-cc -O3 -c a.c"
    project.write({"a.c": CALLS}).give_profile(build, {}, narrow={"loop_a -o x": CLONED})
    assert "table of options" in project.run(build).stderr


def without_headers(project):
    project.env["XDG_CACHE_HOME"] = str(project.outside / "cache")
    project.spy('[ "$*" != -print-file-name=plugin ] || exec echo plugin')


def test_tuning_goes_on_without_plugin_headers(tmp_path):
    project = Project(tmp_path / "project").with_program(only("level", "clones"))
    without_headers(project)
    result = project.tune()
    assert result["outcome"] == "tuned"
    assert re.search(r"apt-get install gcc-\d+-plugin-dev", result["notes"][0])


@needs_avx2
@pytest.mark.parametrize("pins", ["", "pin = { lto = true, pgo = true }"])
def test_portable_tuning_ships_checked_clones_and_a_fallback(tmp_path, pins):
    # SSE2 has no 32-bit multiply or minimum, so AVX2 is several times as fast.
    hot = """static unsigned low[1024];
static void add(unsigned word, int size) {
    for (int i = 0; i < size; i++) {
        unsigned hash = ((word ^ i) * word ^ i) * word * (word + i);
        low[i] = hash > low[i] ? hash : low[i];
    }
}
unsigned work(int rounds, int size) {
    for (int round = 0; round < 3 * rounds; round++) add(round * 2654435761u, size / 4);
    return low[5];
}"""
    settings = only("level", "clones", *["lto", "pgo"] * bool(pins)) + pins
    project = Project(tmp_path / "project").with_program(settings).write({"hot.c": hot})
    expected = project.run("make -s && ./app").stdout
    result = project.tune("--run ./app --budget 60s")
    assert "clones" in {option for _, option, _ in result["decisions"]}
    assert result["notes"] == []
    assert project.run(result["rebuild"]).stderr == ""
    assert project.is_measured("app")
    assert project.run("qemu-x86_64 -cpu qemu64 ./app").stdout == expected
    assert "ymm" in project.run("objdump -d app").stdout
    assert project.tune("")["outcome"] == "tuned"
    has_fallback = read_profiles(project.root)[-1].is_fallback
    without_headers(project)
    said = project.run(result["rebuild"]).stderr
    assert (said.count("plugin-dev"), "ymm" in project.run("objdump -d app").stdout) == (1, False)
    assert project.is_measured("app") == ("fallback" in said) == has_fallback
    project.run(result["rebuild"], status=2, env={"WARMTUNER": "strict"})


@needs_avx2
def test_a_clone_that_is_wrong_on_another_cpu_is_rejected(tmp_path):
    project = Project(tmp_path / "project").with_program(only("level", "clones"))
    # It knows the mark by which a binary pretends to be on the oldest CPU.
    project.write({"run": "#!/bin/sh\n./app && ! grep -q '\x01TTW' app"})
    result = project.tune("--run ./run")
    assert "the workload failed on x86-64" in result["rejected"]
    assert "clones" not in {option for _, option, _ in result["decisions"]}


def test_fused_complex_products_are_noticed_by_function(project):
    source = 'void f(void) { __asm__("vfmaddsub231pd %xmm0, %xmm1, %xmm2"); }'
    project.write({"a.c": CALLS + source}).run(f"{GCC} -c a.c")
    assert clones.fusing_functions(project / "a.o") == {"f"}

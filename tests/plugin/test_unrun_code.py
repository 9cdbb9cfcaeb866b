"""Only what the workload ran is changed. Each program has its trap in a hot unit."""

import os
import re
import shutil

import pytest
from compilers import GCC, behind_the_shim, functions, instructions, x86_only
from support import Project, target_of

from wt_build.core.decisions import PROGRAM, from_choices
from wt_build.core.profile import write_profiles
from wt_build.pipeline.verify.annotation import annotated

pytestmark = x86_only
MAKE = "make -s CC=wt-cc CXX=wt-c++"
RECIPE = from_choices(PROGRAM, {"level": "3", "pgo": "on", "lto": "on", "unroll-loops": "on"})
STEP = "unsigned step(unsigned a, unsigned b) { return (a ^ b) + (a >> 3); }\n"
MAIN = """#include <stdio.h>
unsigned step(unsigned, unsigned);
static unsigned v[2048];
static void probe(int argc);
__attribute__((noinline)) unsigned spin() {
    for (unsigned r = 0; r < 9000; r++)
        for (unsigned i = 0; i < 2048; i++) v[i] = step(v[i] + i, r);
    return v[7];
}
int main(int argc, char **argv) { probe(argc); printf("%u\\n", spin()); }
"""
NO_PROBE = "static void probe(int argc) {}\n"


@pytest.fixture(scope="module", autouse=True, params=["gcc", "clang"])
def family(request):
    with behind_the_shim(request.param):
        yield request.param


def tuned(project, main=NO_PROBE, step="", rules="", flags="", link="", suffix="c", files=None):
    """Builds the project with its own flags in `own/`, and then with the recipe. Gives both."""
    checking = "-fchecking" * (os.environ["WARMTUNER_CC"] == GCC)
    makefile = f"""CFLAGS = -O2 {checking} {flags}
CXXFLAGS = $(CFLAGS)
all: app
app: main.o $(STEP) $(MORE) ; $({"CC" if suffix == "c" else "CXX"}) -o $@ $^ {link}
"""
    sources = {f"main.{suffix}": MAIN + main, f"step.{suffix}": STEP + step}
    settings = f'build = "{MAKE}"\nrun = "./app"\nhot = {list(sources)}\n'
    makefile = f".DEFAULT_GOAL = all\nSTEP = step.o\n{rules}\n{makefile}"
    project.write(sources | {"Makefile": makefile, "warmtuner.toml": settings} | (files or {}))
    (own := project.clone(project.outside / "own")).run(MAKE)
    with target_of(project) as (target, session):
        assert not target.plugin_problem
        artifact = target.builder.build(RECIPE)
        profile = annotated(session, target, artifact.profile)
        profile.products = {place.name: code for place, code in artifact.product_code.items()}
        write_profiles(project.root, [profile])
    assert project.run(MAKE, env={"WARMTUNER": "strict"}).stderr == ""
    assert project.is_measured("app")
    assert project.run("./app").stdout == own.run("./app").stdout
    return own, project


def calls(project, binary, caller):
    """Of `caller`, and of any part or copy of it."""
    code = functions(project, f"-C {binary}")
    text = "\n".join(text for name, text in code.items() if re.match(rf"{caller}\b", name))
    assert text
    return set(re.findall(r"(?:call|jmp) +\w+ <(\w+)[^+>]*>", text)) - {caller}


def is_joined(project, binary="app"):
    return "step" not in calls(project, binary, "spin")


@pytest.fixture(scope="module")
def library(tmp_path_factory, family):
    """A program, and two that never ran, which share an archive."""
    main = """unsigned rare(unsigned), seldom(unsigned, int), cold(unsigned);
void wipe(void *, unsigned long); int *worker(void);
__attribute__((noinline)) int sign(int n) {
    char key[512]; int s = 0;
    for (int i = 0; i < n * 100; i++) key[i & 511] = i;
    for (int i = 0; i < n * 50; i++) s = s * 3 % 1009 + key[i & 511];
    wipe(key, sizeof key);
    return s;
}
__attribute__((noinline)) int moving(int n) { *worker() = n; puts(""); return *worker(); }
__attribute__((noinline)) int unrun_call(int n) { return n > 5 ? step(n, 1) + 1 : n; }
static void probe(int argc) {
    for (int i = 0; i < 2000; i++) v[1] += sign(argc) + seldom(i, argc) + unrun_call(argc);
    v[2] = moving(argc) + (argc > 9 ? rare(argc) + cold(argc) : 0);
}"""
    step = """#include <string.h>
static __thread int id;
int *worker(void) { return &id; }
void wipe(void *p, unsigned long n) { memset(p, 0, n); }
unsigned rare(unsigned n) { unsigned s = 0; while (n) s += n % 10, n /= 10; return s; }
__attribute__((noinline)) unsigned seldom(unsigned n, int mode) {
    unsigned s = 0;
    if (mode > 5) while (n) s += n % 10, n /= 10;
    return s + n;
}"""
    rules = """STEP = libk.a
all: other mock
libk.a: step.o cold.o ; rm -f $@; ar rcsD $@ $^
other: main.o libk.a ; $(CC) -o $@ $^
mock: main.o mock.o libk.a ; $(CC) -Wl,--wrap=step -o $@ $^"""
    files = {
        "cold.c": "unsigned cold(unsigned n) { while (n % 7) n = n * 3 + 1; return n; }",
        "mock.c": "unsigned __wrap_step(unsigned a, unsigned b) { return 41; }",
    }
    project, flags = Project(tmp_path_factory.mktemp("library") / "project"), "-g"
    flags += " -ffile-prefix-map=$(CURDIR)=."
    return tuned(project, main, step, rules, flags, files=files)


sharing = pytest.mark.xdist_group("library")


@sharing
def test_a_cold_unit_and_an_unrun_function_are_as_the_project_builds_them(library):
    own, project = library
    assert (project / "cold.o").read_bytes() == (own / "cold.o").read_bytes()
    for file in ("step.o", "app"):
        assert instructions(project, file, "rare") == instructions(own, file, "rare")


@sharing
def test_an_unrun_branch_is_not_built_for_size(library):
    code = functions(library[1], "app")
    text = "".join(code[name] for name in code if name.startswith("seldom"))
    assert ("imul" in text, "div" in text, "seldom.cold" in code) == (True, False, False)


@sharing
def test_only_calls_that_ran_in_the_measured_product_are_joined(library):
    _, project = library
    assert (is_joined(project), is_joined(project, "other")) == (True, False)
    assert "step" in calls(project, "app", "unrun_call")
    assert project.run("./mock").stdout == "\n41\n"


@sharing
def test_a_wipe_and_a_thread_local_read_stay_opaque(library):
    assert "wipe" in calls(library[1], "app", "sign")
    assert functions(library[1], "app")["moving"].count("<worker>") == 2


@sharing
@pytest.mark.parametrize("linker", ["gcc", "clang", "gcc -fuse-ld=gold", "clang -fuse-ld=lld"])
@pytest.mark.parametrize("tool", ["true", "strip -g", "objcopy --rename-section .comment=.c"])
def test_other_tools_take_the_archive(library, tool, linker, tmp_path):
    own, project = library
    copy, app = shutil.copy(project / "libk.a", tmp_path), tmp_path / "app"
    linked = project.run(f"{tool} {copy} && {linker} main.o {copy} -o {app} && {app}")
    assert (linked.stdout, linked.stderr) == (own.run("./app").stdout, "")


@sharing
def test_an_edited_object_is_linked_as_it_now_is(library, tmp_path):
    project = library[1].clone(tmp_path / "copy")
    weakened = "objcopy -W step step.o && ar rcsD libk.a step.o"
    strong = f"sed s/__wrap_// mock.c | {GCC} -xc -c - -o strong.o"
    project.run(f"{weakened} && {strong} && wt-cc -o app main.o strong.o libk.a")
    assert project.run("./app").stdout == "\n41\n"


@sharing
def test_the_build_is_the_same_in_any_folder(library, tmp_path):
    project = library[1]
    (moved := project.clone(tmp_path / "another place")).root.rename(tmp_path / "elsewhere")
    (moved := Project(tmp_path / "elsewhere")).run(f"{MAKE} -B", env={"WARMTUNER": "strict"})
    for name in ("app", "other", "libk.a"):
        assert (moved / name).read_bytes() == (project / name).read_bytes(), name
        assert bytes(project.root) not in (project / name).read_bytes()


@pytest.mark.parametrize(
    ("rules", "flags", "link"),
    [
        ("", "", "-fuse-ld=gold"),
        ("STEP = libk.a\nlibk.a: step.o ; ar rcsT $@ $^", "", "-fuse-ld=lld"),
        ("", "-fPIC -ffunction-sections -fdata-sections", "-static -Wl,--gc-sections"),
    ],
    ids=["gold", "lld and a thin archive", "static"],
)
def test_other_links_are_joined_too(project, rules, flags, link):
    assert is_joined(tuned(project, rules=rules, flags=flags, link=link)[1])


@pytest.mark.parametrize("exported", ["", "step;"])
def test_a_library_inlines_its_own_function_unless_the_loader_replaces_it(project, exported):
    rules = """all: app mock.so
app: libk.so ; $(CC) -o $@ ./$<
mock.so: mock.c ; $(CC) -shared -o $@ $<
libk.so: main.o step.o ; $(CC) -shared -Wl,--version-script=exports -o $@ $^"""
    files = {
        "exports": f"{{ global: main; {exported} local: *; }};",
        "mock.c": "unsigned step(unsigned a, unsigned b) { return 41; }",
    }
    own, _ = tuned(project, files=files | {"Makefile": f"CFLAGS = -O2 -g -fPIC\n{rules}"})
    code = functions(project, "libk.so")
    assert re.search(r"\t(shr|psrld) ", "".join(code[n] for n in code if n.startswith("spin")))
    assert is_joined(project, "libk.so") == (not exported)
    replaced = project.run("LD_PRELOAD=./mock.so ./app").stdout
    assert (replaced == "41\n") == bool(exported)
    listed = "nm -DP --defined-only libk.so | cut -d' ' -f1,2 | sort"
    assert project.run(listed).stdout == own.run(listed).stdout


def test_an_exception_passes_a_librarys_call_of_its_own_export(project):
    main = """#include <string>
int check(int);
void wipe(int *);
int twice(int n) { return n + n; }
static void probe(int argc) {
    for (int i = 0; i < 9000; i++)
        try { std::string s(40, 'a'); v[7] += check(twice(i)); wipe(&argc); }
        catch (int n) { v[7] ^= n; }
}"""
    step = "int check(int n) { if (n % 1000 == 0) throw n; return n * 3; }"
    step += "void wipe(int *n) { *n = 0; }"  # No hot half holds it.
    makefile = """CXXFLAGS = -O2 -g -fPIC
app: libk.so ; $(CXX) -o $@ ./$<
libk.so: main.o step.o ; $(CXX) -shared -o $@ $^"""
    tuned(project, main, step, suffix="cc", files={"Makefile": makefile})
    assert "_Z5checki.here" in project.run("nm libk.so").stdout


def test_memory_from_a_call_that_ran_may_be_freed_by_one_that_did_not(project):
    main = """void fill(char *, int);
static void probe(int argc) {
    char *text = new char[argc + 9];
    fill(text, argc);
    if (argc > 5) { puts("unrun"); delete[] text; } else v[7] = text[0];
}"""
    step = "void fill(char *text, int n) { text[0] = n; }"
    assert is_joined(tuned(project, main, step, suffix="cc")[1])


def test_a_wipe_behind_a_volatile_pointer_stays(project):
    main = """#include <string.h>
static void zero(char *p, unsigned long n) { memset(p, 0, n); }
static void (*volatile wipe)(char *, unsigned long) = zero;
static char *volatile seen;
__attribute__((noinline)) int sign(int n) {
    char key[512]; int s = 0;
    for (int i = 0; i < 512; i++) key[i] = 1 | (i + n);
    seen = key;
    for (int i = 0; i < 50; i++) s += key[(s + i) & 511];
    wipe(key, sizeof key);
    return s;
}
static void probe(int argc) {
    int left = 0;
    for (int i = 0; i < 5000; i++) v[1] += sign(i), left += seen[100] != 0;
    printf("%d\\n", left);
}"""
    assert tuned(project, main, flags="-w")[1].run("./app").stdout.startswith("0\n")


def test_a_global_that_is_written_through_a_pointer_is_not_taken_for_a_constant(project):
    main = """int scaled(int), *volatile knob; void offer(void);
static void probe(int argc) {
    offer();
    for (int i = 0; i < 5000; i++) *knob = i, v[7] += scaled(i);
}"""
    step = """int scale = 3; extern int *volatile knob;
void offer(void) { knob = &scale; }
int scaled(int n) { return n * scale; }"""
    assert is_joined(tuned(project, main, step, flags="-g")[1])


def test_a_wrapped_function_of_the_measured_product_stays_wrapped(project):
    files = {"mock.c": "unsigned __wrap_charge(unsigned n) { return 41; }"}
    main = """unsigned charge(unsigned);
static void probe(int argc) { for (int i = 0; i < 5000; i++) v[7] += charge(i); }"""
    step = "unsigned charge(unsigned n) { return n; }"
    tuned(project, main, step, "MORE = mock.o", link="-Wl,--wrap=charge", files=files)
    assert (is_joined(project), "__wrap_charge" in calls(project, "app", "main")) == (True, True)


def test_tables_stamps_and_placed_data_keep_their_layout(project):
    entry = 'static const char *const e{0} __attribute__((used, section("cmds"))) = "{0}";\n'
    main = """extern const char *const __start_cmds[], *const __stop_cmds[];
extern char vault_start[], vault_end[]; int vault_get(int);
static void probe(int argc) {
    for (const char *const *c = __start_cmds; c < __stop_cmds; c++) puts(*c);
    printf("%ld %d\\n", (long)vault_end - (long)vault_start, vault_get(argc));
}\n"""
    step = """const char version[] = "@(#)demo 4.2.1";
int vault[4] = {1, 2, 3, 4}; int vault_get(int i) { return vault[i & 3]++; }\n"""
    script = """SECTIONS { .vault : { vault_start = .; KEEP(*step.o(.data)) vault_end = .; } }
INSERT BEFORE .data;"""
    main, step = main + entry.format(1) + entry.format(2), step + entry.format(3) + entry.format(4)
    tuned(project, main, step, link="-Wl,-T,place.ld", files={"place.ld": script})
    assert is_joined(project)
    assert b"@(#)demo" in (project / "app").read_bytes()


def test_hardening_that_only_the_compiles_ask_for_stays(project, family):
    main = """#include <string.h>
__attribute__((noinline)) int guarded(const char *a) { char b[70000]; return puts(strcpy(b, a)); }
static void probe(int argc) { guarded(argc > 5 ? "b" : "a"); }"""
    own = {"gcc": "-fzero-call-used-regs=all -fstack-check", "clang": "-fstack-clash-protection"}
    flags = f"{own[family]} -fstack-protector-strong -fcf-protection"
    own, _ = tuned(project, main, flags=flags)
    assert is_joined(project)
    before, after = (functions(each, "app")["guarded"] for each in (own, project))
    for guard in (
        *{"gcc": ("xor", "orq "), "clang": ("$0x1000,",)}[family],
        "__stack_chk_fail",
        "endbr64",
    ):
        assert after.count(guard) >= before.count(guard) > 0, guard


def test_units_may_read_the_same_memory_as_different_types(project):
    main = """void swap_halves(void *); unsigned long ids[64];
static void probe(int argc) {
    unsigned long sum = 0;
    for (int i = 0; i < 5000; i++) ids[argc] = i, swap_halves(&ids[argc & 7]), sum += ids[argc];
    printf("%lx\\n", sum);
}"""
    step = "void swap_halves(void *p) { unsigned *w = p, t = w[0]; w[0] = w[1]; w[1] = t; }"
    assert is_joined(tuned(project, main, step)[1])


def test_constructors_keep_their_order_and_namesakes_their_own_code(project):
    cursor = """struct Cursor {{ {0} int at = {1};
    int walk(const char *s) {{ while (*s) at = (at * 3 + *s++) % 91{1}; return at; }} }};
int walk{1}(const char *s) {{ Cursor c; return c.walk(s); }}
#include <vector>
"""
    main = """std::vector<int> ports = {80, 443};
int walk2(const char *), allowed();
static void probe(int argc) {
    for (int i = 0; i < 2000; i++) v[7] += walk1(&"hello"[argc]) * walk2(&"hello"[argc]);
    printf("%d\\n", allowed());
}"""
    step = """extern std::vector<int> ports;
static std::vector<int> copied = ports;
int allowed() { return copied.size(); }"""
    main, step = cursor.format("", 1) + main, cursor.format("long pad = 0;", 2) + step
    assert is_joined(tuned(project, main, step, suffix="cpp")[1])
    assert project.run("./app").stdout.startswith("2\n")


def test_a_public_function_with_a_quick_exit_is_cut_alike_in_both_halves(project):
    main = """int parse(int *, int);
static void probe(int argc) { int e[30]; for (int i = 0; i < 9000; i++) v[7] += parse(e, i); }"""
    step = """#include <assert.h>
#include <stdio.h>
#include <string.h>
int parse(int *event, int n) {
    memset(event, 0, 120);
    if (n % 500) return 1;
    assert(n >= 0);
    for (int i = 0; i < 3; i++) printf("%d", n), printf("%x", i), printf("%o\\n", n + i);
    return printf("a%d", n) + printf("b%d", n) + printf("c%d", n) + printf("d%d\\n", n);
}"""
    assert is_joined(tuned(project, main, step)[1])

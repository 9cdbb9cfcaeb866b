"""Ways in which inlining could change a program. The stock compiler says what is right."""

import re
import subprocess

import pytest
from inline.compiling import (
    PREDICT,
    compiled,
    inlined,
    inlined_without_change,
    only,
    printed_by,
    write_main,
)

from benchmarks.inline.hosts import EVERYTHING


def showing(definitions, *values, before=""):
    """A program that prints each value. Its `n` is 1."""
    shown = "".join(f'printf("%ld\\n", (long)({value}));\n' for value in values)
    return f"{definitions}\nint main(int n, char **v) {{ {before}\n{shown} return 0; }}\n"


def assert_same(builds, folder, source, others=()):
    """Every function whose name starts with yes_ must also have been inlined."""
    report = inlined_without_change(builds, folder, source, others=others)
    assert inlined(report) >= set(re.findall(r"\byes_\w+", source))
    return report


BOTH = {
    "null pointers": showing(
        """static long yes_void(int c, void *p, long *q) { return sizeof *(c ? p : q); }
        static long yes_cast(int c, long z, long *q) { return sizeof *(c ? (void *)z : q); }
        static void *yes_none(void) { return 0; }
        static long yes_step(int c, long *q) {
            return (char *)((c ? yes_none() : q) + 1) - (char *)q; }
        """,
        *("yes_void(n, 0, &x)", "yes_cast(n, 0, &x)", "yes_step(n - 1, &x)"),
        before="long x;",
    ),
    "results in the flags": showing(
        """static int yes_or(int a, int b) { return a || b; }
        static _Bool yes_less(int a, int b) { return a < b && b; }
        static long yes_inner(int a) { unsigned u; return (u = yes_or(a, a)) - 2 > 0; }""",
        *("(unsigned)yes_or(n, n) - 2", "!(unsigned)yes_less(n, 0) - 2", "yes_inner(n)"),
        *("n ? yes_or(n, 0) : 0u", "(n ? yes_less(n, 2) : 1u) - 2"),
    ),
    "addresses of strings": showing(
        """static const char *yes_name(void) { return __FUNCTION__; }
        static inline char *yes_text(int which) { if (which) return "same"; return "same"; }
        static const char *yes_listed(int i) { const char *all[] = {"a", "a"}; return all[i]; }
        static void *label(void) { here: return &&here; }
        const char *(*pointer)(void) = yes_name;""",
        *("yes_name() == pointer()", "yes_text(0) == yes_text(1)", "yes_text(1) == yes_text(n)"),
        *("yes_listed(0) == yes_listed(1)", "yes_listed(1) == yes_listed(n)", "label() == label()"),
    ),
    "order of arguments": showing(
        """int calls; int next(void) { return ++calls; }
        static int yes_mixed(int a, int b, int c, int d, int e, int f, int g, double x) {
            return a + 10 * g + 100 * x; }""",
        "yes_mixed(next(), 0, 0, 0, 0, 0, next(), next())",
    ),
    "a host that moves the stack": showing(
        """void *alloca(unsigned long);
        static int wide(int x) { int a[8] = {x}; return a[0] + a[7]; }
        int with_array(int n) { int r = 0; for (int i = 0; i < 2; i++) { r += wide(r + 1);
            char a[n]; a[0] = 5; r += wide(r + 2); r += a[0]; } return r; }
        int with_alloca(int n) { int *p = 0, r = 0; for (int i = 0; i < 3; i++) {
            r += wide(r + 1); if (p) r += p[0] + p[7];
            p = alloca(32); p[0] = p[7] = 9; } return r; }
        int with_jump(int n) { int r = 0; for (int i = 0; i < 4; i++) {
            r += wide(r + 1); r += ({ if (i & 1) continue; 1; }) + 1; } return r; }""",
        *("with_array(n)", "with_alloca(n)", "with_jump(n)"),
    ),
    "a variable that outlives a jump back": showing(
        """int calls; static int inner(int x) { int a[8] = {x}; return a[0] + a[7]; }
        static int yes_middle(void) { return inner(++calls); }
        static int yes_outer(void) { again: yes_middle(); printf(""); if (calls > 1) goto done;
            long kept[4] = {1, 2, 3, 4}; goto again; done: return kept[0] + kept[3]; }""",
        "yes_outer()",
    ),
    "dead code": showing(
        """_Noreturn void exit(int);
        static int yes_check(int ok) { ok || (exit(1), 0); return 4; }
        static int yes_nested(int k, int x) { int r = k && ((x || 0) && x); return r + 7; }""",
        *("yes_check(1)", "yes_nested(0, n)"),
    ),
}

TINYCC = {
    "array sizes": showing(
        """static int yes_four(void) { return 4; }
        static int by_result(void) { char a[yes_four()]; return __builtin_constant_p(sizeof a); }
        static int by_argument(int k) { char a[k + 1]; return __builtin_constant_p(sizeof a); }
        static int yes_pointer(int k) { char (*p)[k]; return __builtin_constant_p(sizeof *p); }
        static int yes_known(int k) {
            return __builtin_constant_p(k) + __builtin_constant_p(k * 2); }
        int by_typedef(void) { typedef char byte; byte b[yes_four()];
            return __builtin_constant_p(sizeof b); }""",
        *("by_result()", "by_argument(3)", "yes_pointer(3)", "yes_known(2)"),
        "by_typedef()",
    ),
    "odd lvalues": showing(
        """static int yes_block(int a) { ({ a; }) += 2; return a; }
        static int choice(int a, int b) { (1 ? a : b)++; return a; }
        static int prefix(int a) { ++(int)a; return a; }
        static int hinted(int a) { __builtin_expect(a, 0) = 7; return a; }
        int *escaped;
        static int after(int a) { ++*escaped; return a; }
        int address(int x) { for (int i = 0; i < 2; i++) { if (i) return after(x);
            escaped = &({ x; }); } return 0; }""",
        *("yes_block(x)", "choice(x, n)", "prefix(x)", "prefix(3)", "hinted(x)", "x", "address(5)"),
        before="int x = 1;",
    ),
    "a prototype that comes later": showing(
        """long twice();
        static long early(void) { return twice(2.0); }
        static inline long late(void) { return half(8); }
        static inline int constant(void) { return LATER; }
        static int yes_other(int x) { return x + 1; }
        long twice(double x) { return 2 * x; }""",
        *("early()", "late()", "constant()", "yes_other(n)"),
    )
    + "long half(double x) { return x / 2; } enum { LATER = 3 };",
    "a weak variable that comes later": showing(
        """extern int absent;
        static int before(void) { if (&absent) return 1; return 0; }
        static inline int at_end(void) { return &absent ? 1 : 0; }""",
        *("before()", "at_end()"),
    )
    + "extern int absent __attribute__((weak));",
    "a label that comes later": showing(
        "int toupper(int); static inline int change(int c) { return toupper(c); }", "change('Q')"
    )
    + 'int toupper(int) __asm__("tolower");',
    "packing": showing(
        """static inline int late(void) { struct { char c; int i; } s; return sizeof s; }
        static int yes_early(void) { struct { char c; int i; } s; return sizeof s; }
        #pragma pack(2)""",
        *("late()", "yes_early()"),
    )
    + "#pragma pack(1)\n",
    "options set by a pragma": showing(
        """static int sign(int x) { char c = x; return c; }
        #pragma comment(option, "-funsigned-char")""",
        "sign(200)",
    ),
    "a memcpy of its own": showing(
        """void *memcpy(void *, const void *, unsigned long); int copies;
        static int yes_read(void *p) { int x = 0; memcpy(&x, p, 4); return x; }""",
        *("yes_read(&n)", "copies"),
    )
    + "void *memcpy(void *to, const void *from, unsigned long n) { copies++; return to; }",
}


@pytest.mark.parametrize("name", BOTH)
def test_in_both(builds, tmp_path, name):
    assert_same(builds, tmp_path, BOTH[name])


@only("tinycc")
@pytest.mark.parametrize("name", TINYCC)
def test_in_tinycc(builds, tmp_path, name):
    assert_same(builds, tmp_path, TINYCC[name])


@only("tinycc")
@pytest.mark.parametrize(
    "later",
    [
        "int level(void) __attribute__((weak));",
        "void elsewhere(void) { __attribute__((weak)) int level(void); }",
        '__asm__(".weak level");',
    ],
)
def test_a_function_made_weak_later_is_replaced_and_the_rest_stay_inlined(builds, tmp_path, later):
    (tmp_path / "strong.c").write_text("int level(void) { return 9; }")
    definitions = """int level(void) { return 1; }
    static int yes_plus(int x) { return x + level(); }
    int *warns = 1;"""
    source = showing(definitions, "level()", "yes_plus(n)") + later
    report = assert_same(builds, tmp_path, source, ["strong.c"])
    assert "level" not in inlined(report)
    assert report.count("warning:") == 1

    # A pipe cannot be read twice.
    command = builds.hooked.command(PREDICT, "-", "strong.c", "-o", "piped")
    subprocess.run(command, cwd=tmp_path, input=(tmp_path / "main.c").read_bytes(), check=True)
    assert subprocess.check_output(tmp_path / "piped", text=True).split() == ["9", "10"]


INVALID = {
    "a later variable": "static int f(void) { return x; } int x; int main() { return f(); }",
    "a later type": """static int f(void) { T t = 1; return t; } typedef int T;
        int main() { return f(); }""",
    "a later struct": """struct s *p; static int f(void) { return p->x; } struct s { int x; };
        int main() { return f(); }""",
    "the caller's name": """static inline int f(void) { return x; }
        int main() { int x = 0; return f(); }""",
    "a case label": """static inline int f(int k) { switch (1) { case k: return 1; } return 0; }
        int main() { return f(1); }""",
    "a call as a case label": """static int f(void) { return 1; }
        int main() { switch (1) { case f(): return 0; } }""",
    "a call in a static": "static int f(void) { return 1; } int main() { static int x = f(); }",
    "an assigned call": "static int f(int x) { return x; } int main(int n) { f(n) = 1; }",
    "a dead assignment": """static int f(int k) { if (k) k + 1 = 2; return 0; }
        int main() { return f(0); }""",
    "a dead call to nothing": """void missing(void);
        static inline void f(int k) { if (k) missing(); }
        static int no(void) { return 0; } int main() { f(0); if (no()) missing(); }""",
}


@pytest.mark.parametrize("name", INVALID)
def test_what_is_invalid_stays_so(builds, tmp_path, name):
    source = write_main(tmp_path, INVALID[name])
    stock = builds.stock.run(source, cwd=tmp_path)
    hooked = builds.hooked.run(EVERYTHING, source, cwd=tmp_path)
    assert hooked.returncode == stock.returncode != 0
    if "undefined reference to `missing'" in stock.stderr:
        assert "undefined reference to `missing'" in hooked.stderr
    else:
        assert hooked.stderr == stock.stderr


RECURSIONS = {
    "direct": "if (n) return down(n - 1) + 1;",
    "mutual": "if (n) return up(n - 1) + 1;",
    "by pointer": "if (n) return pointer(n - 1) + 1;",
    "by another unit": "if (n) return far(n - 1) + 1;",
    "in an argument": "if (n) return yes_wide(down(n - 1));",
    "through a copy": "if (n) return yes_relay(n - 1);",
}


@pytest.mark.parametrize("name", RECURSIONS)
def test_a_level_of_recursion_takes_no_more_stack(builds, tmp_path, name):
    source = f"""int down(int); int up(int); int far(int);
    int (*pointer)(int) = down; char *levels[2];
    void mark(int n) {{ char here; if (n < 2) levels[n] = &here; }}
    static int yes_wide(int n) {{ int a[16]; a[n & 15] = n; mark(9); return a[n & 15]; }}
    static int yes_relay(int n) {{ return far(yes_wide(n)); }}
    int down(int n) {{ void (*volatile call)(int) = mark; call(n); yes_wide(n);
        {RECURSIONS[name]} return 0; }}
    int up(int n) {{ return down(yes_wide(n)); }}
    int main(void) {{ down(3); printf("%ld", levels[1] - levels[0]); }}"""
    (tmp_path / "far.c").write_text("int down(int); int far(int n) { return down(n); }")
    files = [write_main(tmp_path, source), "far.c"]
    stock, _ = printed_by(builds.stock, tmp_path, *files)
    hooked, report = printed_by(builds.hooked, tmp_path, EVERYTHING, "-finline-report", *files)
    assert "inlined yes_wide into down" in report
    assert 0 < int(hooked) <= int(stock)


@only("tinycc")
def test_signals_leave_a_copys_variables_alone(builds, tmp_path):
    source = showing(
        """#include <signal.h>
        #include <unistd.h>
        volatile int signals;
        void handle(int n) { volatile char a[300] = {0}; signals++; }
        static long yes_wait(long x) { long a[12]; for (int i = 0; i < 12; i++) a[i] = x;
            while (signals < 3) {} return a[0] + a[11]; }""",
        "yes_wait(n)",
        before="struct sigaction on = {0}; on.sa_handler = handle; sigaction(SIGALRM, &on, 0);"
        "ualarm(2000, 2000);",
    )
    assert_same(builds, tmp_path, source)


@only("tinycc")
def test_warnings_are_the_stock_compilers_in_its_order(builds, tmp_path):
    source = write_main(
        tmp_path,
        """static int *one(void) { return 1; }
        static inline int two(int k) { if (k) return 2; }
        int *three = 3;
        int main(void) { return one() && two(1) && undeclared(); }""",
    )
    stock = compiled(builds.stock, tmp_path, "-Wall", "-c", source)
    hooked = compiled(builds.hooked, tmp_path, "-Wall", EVERYTHING, "-c", source)
    # The stock compiler is one line out in an inline function.
    assert hooked == stock.replace("main.c:2: warning: function", "main.c:3: warning: function")
    assert stock.count("warning") == 4

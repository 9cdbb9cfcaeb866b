"""The plugin's actions on a function's busiest loop, and on its branches."""

import random
import re

import pytest
from compilers import GCC, GXX, functions, instructions, x86_only

pytestmark = x86_only

LOOPS = r"""#include <stdio.h>
#define KEEP __attribute__((noipa))
static unsigned a[999], b[999];
KEEP void hot(int n, int m) {
    for (int i = 0; i < m; i++) b[i] = b[i] >> 5;
    for (int round = 0; round < n; round++)
        for (int i = 0; i < n; i++) a[i] = a[i] << 3 ^ round;
}
KEEP void other(int n) { for (int i = 0; i < n; i++) a[i] = a[i] << 3 ^ 1; }
KEEP void pragma(int n) {
#pragma GCC unroll 1
    for (int i = 0; i < n; i++) a[i] = a[i] << 3 ^ 1;
}
KEEP void chained(unsigned *to, unsigned *from, int n) {
    for (int i = 0; i < n; i++) to[i] = from[i] * 3 + 1;
}
int main(int argc, char **argv) {
    hot(900 + argc, argc), other(argc), pragma(argc), chained(a + 1, a, 900);
    printf("%u %u\n", a[5], a[800]);
}
"""


@pytest.fixture
def project(project):
    project.env |= {"WARMTUNER_CC": GCC, "WARMTUNER_CXX": GXX}
    return project


def tuned(project, source, narrow, flags="-O2"):
    """The program, once it has printed what the plain build does."""
    build = f"wt-cc {flags} -fchecking a.c -o app"
    project.write({"a.c": source}).give_profile(build, {}, narrow=narrow)
    expected = project.run("cp app plain && ./plain").stdout
    assert project.run(build).stderr == ""
    assert project.run("./app").stdout == expected
    return functions(project, "app")


def test_only_the_busiest_loop_is_unrolled(project):
    code = tuned(project, LOOPS, {name: {"loop-unroll": "4"} for name in ("hot", "pragma")})
    shifts = {name: len(re.findall(r"shl +\$0x3|,8\)", body)) for name, body in code.items()}
    assert shifts["hot"] >= 4 and shifts["other"] == shifts["pragma"] == 1
    assert len(re.findall(r"shrl? +\$0x5", code["hot"])) == 1


def test_lanes_turn_vectorising_on_or_off_and_keep_dependences(project):
    code = tuned(project, LOOPS, {name: {"loop-lanes": "4"} for name in ("hot", "chained")})
    assert "pslld" in code["hot"] and "psrld" not in code["hot"] and "xmm" not in code["other"]
    (project / "warmtuner.lock").unlink()
    code = tuned(project, LOOPS, {"hot": {"loop-lanes": "1"}}, "-O3 -fno-loop-unroll-and-jam")
    assert "pslld" not in code["hot"] and "psrld" in code["hot"] and "pslld" in code["other"]


def test_the_busiest_loop_is_aligned(project):
    body = tuned(project, LOOPS, {"hot": {"loop-align": "64"}}, "-O2 -g")["hot"]
    jumps = [[int(x, 16) for x in pair] for pair in re.findall(r"(\w+):\tj\w+ +(\w+) <", body)]
    shift = int(re.search(r"(\w+):\t.*(?:shl +\$0x3|,8\))", body)[1], 16)
    assert max(to for at, to in jumps if to <= shift < at) % 64 == 0


BRANCHES = r"""#include <stdio.h>
#define KEEP __attribute__((noipa))
KEEP unsigned decode(const unsigned *codes, int n) {
    unsigned range = ~0u, symbol = 1, odds = 1024, code = 0;
    for (int i = 0; i < n; i++) {
        unsigned bound = (range >> 11) * odds;
        code ^= codes[i];
        if (code < bound) range = bound | 1u << 31, odds += (2048 - odds) >> 5, symbol *= 3;
        else range -= bound / 4, code -= bound, odds -= odds >> 5, symbol = symbol * 5 + 1;
    }
    return symbol + range;
}
KEEP int guarded(int *p, int d, int x) { return (p ? *p * 3 + 1 : x) + (d ? x / d + 2 : x); }
KEEP int no_overflow(int x, int y) {
    int r = y;
    if (y & 1) r = (x + 100 ^ y) * 3 >> 2;
    return x > 2147483600 ? r + 1 : r;
}
int main(int argc, char **argv) {
    static unsigned codes[500];
    for (int i = 0; i < 500; i++) codes[i] = i * 2654435761u;
    printf("%u %d %d\n", decode(codes, 500), guarded(0, 0, argc), no_overflow(2147483647, 2));
}
"""
MOVES = {"conditional-moves": "8"}


def test_an_even_branch_becomes_moves_and_a_guard_stays(project):
    code = tuned(project, BRANCHES, dict.fromkeys(("decode", "guarded", "no_overflow"), MOVES))
    assert code["decode"].count("cmov") >= 3
    assert "cmov" not in functions(project, "plain")["decode"]
    assert instructions(project, "app", "guarded") == instructions(project, "plain", "guarded")


def random_function(name, draw):
    """Its signed sums overflow unless they stay behind their branches."""
    names = ["a", "b", "c", "d"]

    def step():
        left, right, to = (draw.choice(names) for _ in range(3))
        return draw.choice(
            [
                f"{to} = {left} {draw.choice('+-*^&|')} ({right} + 0u);",
                f"{to} = {left} >> ({right} & 7);",
                f"{to} = ({draw.choice(['short', 'unsigned char'])}){left} + 3;",
                f"{to} = {left} < {right};",
            ]
        )

    def branch():
        left, right = draw.sample(names, 2)
        arms = [" ".join(step() for _ in range(draw.randint(least, 3))) for least in (1, 0)]
        even = (
            f"if ({left} {draw.choice(['<', '>=', '&'])} {right}) {{{arms[0]}}} else {{{arms[1]}}}"
        )
        return f"{even} if ({left} < 0) {right} = -({left} + 0x7fffffff) ^ i;"

    body = "\n".join(branch() for _ in range(3))
    return f"""__attribute__((noipa)) unsigned {name}(int a, int b, int c, int d) {{
    unsigned sum = 0;
    for (int i = 0; i < 300; i++) {{
        a ^= sum * 2654435761u; b ^= sum; {body} sum += 0u + a + b + c + d + i;
    }}
    return sum;
}}"""


@pytest.mark.parametrize("flags", ["-O1", "-O2 -g", "-O3"])
def test_moves_keep_the_results_of_random_code(project, flags):
    draw, names = random.Random(flags), [f"f{number}" for number in range(40)]
    calls = "".join(f'printf("%u\\n", {name}(n, n * 77, -n, 5));' for name in names)
    source = "\n".join(random_function(name, draw) for name in names)
    source = f"#include <stdio.h>\n{source}\nint main(int n, char **v) {{ {calls} }}"
    code = tuned(project, source, dict.fromkeys(names, MOVES), flags)
    moves = ["".join(map(c.get, names)).count("cmov") for c in (functions(project, "plain"), code)]
    assert moves[0] < moves[1]

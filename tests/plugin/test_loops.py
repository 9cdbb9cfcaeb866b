"""The plugin's action on a function's busiest loop."""

import re

import pytest
from compilers import GCC, functions, x86_only

pytestmark = x86_only

LOOPS = r"""#include <stdio.h>
static unsigned a[999], b[999];
__attribute__((noipa)) void hot(int n, int m) {
    for (int i = 0; i < m; i++) b[i] = b[i] >> 5;
    for (int round = 0; round < n; round++)
        for (int i = 0; i < n; i++) a[i] = a[i] << 3 ^ round;
}
int main(int argc, char **argv) {
    hot(900 + argc, argc);
    printf("%u %u\n", a[5], a[800]);
}
"""


@pytest.mark.parametrize("padding", [1, 23])
def test_the_busiest_loop_is_aligned(project, padding):
    project.env["WARMTUNER_CC"] = GCC
    build = "wt-cc -O2 -g -fchecking -fno-toplevel-reorder a.c -o app"
    source = f'asm(".text; .fill {padding}, 1, 0x90");\n{LOOPS}'
    project.write({"a.c": source}).give_profile(build, {}, narrow={"hot": {"loop-align": "64"}})
    expected = project.run("./app").stdout
    assert project.run(build).stderr == ""
    assert project.run("./app").stdout == expected
    body = functions(project, "app")["hot"]
    jumps = [[int(x, 16) for x in pair] for pair in re.findall(r"(\w+):\tj\w+ +(\w+) <", body)]
    shift = int(re.search(r"(\w+):\t.*(?:shl +\$0x3|,8\))", body)[1], 16)
    assert max(to for at, to in jumps if to <= shift < at) % 64 == 0

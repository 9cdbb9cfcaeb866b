"""Tunes generated projects of 50 and 500 units, and shows where time and memory go."""

import resource
from typing import Any

from harness import fresh_folder, once, print_table, tune

UNIT = """void step{n}(unsigned char *data, int size) {{
    for (int i = 0; i < size; i++) data[i] += i ^ {n};
}}
"""
MAIN = """#include <stdio.h>
static unsigned char data[4096];
int main(int argc, char **argv) {{
{calls}
    for (int round = 0; round < 40000; round++) step0(data, 4000 + argc);
    printf("%d\\n", data[77]);
}}
"""
MAKEFILE = """CFLAGS = -O2
app: $(patsubst %.c,%.o,$(wildcard *.c))
\t$(CC) -o $@ $^
clean:
\trm -f app *.o
"""


def measure(units: int) -> dict[str, Any]:
    folder = fresh_folder(f"scale-{units}")
    calls = (f"    void step{n}(unsigned char *, int); step{n}(data, 99);" for n in range(units))
    (folder / "main.c").write_text(MAIN.format(calls="\n".join(calls)))
    (folder / "Makefile").write_text(MAKEFILE)
    for n in range(units):
        (folder / f"unit{n}.c").write_text(UNIT.format(n=n))
    report = tune(folder, "--build", "make -j2", "--run", "./app", "--budget", "70s")
    return report | {"megabytes": resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024}


if __name__ == "__main__":
    rows = []
    for units in (50, 500):
        report = once(f"scale-{units}", lambda units=units: measure(units))
        seconds = report["seconds"]
        stages = (
            f"{seconds[name]:.1f} s" for name in ("full build", "finding the hot code", "total")
        )
        overhead = f"{1 - seconds['commands'] / report['wall']:.1%}"
        rows.append(
            [units, report["outcome"], report["trials"], *stages, overhead, report["megabytes"]]
        )
    heading = ["Units", "Outcome", "Trials", "Build", "Hot code", "Total", "Overhead", "Peak MB"]
    print_table(heading, rows)

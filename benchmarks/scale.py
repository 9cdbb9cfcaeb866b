"""Tunes generated projects of 50 and 500 units, and SQLite. Shows where time and memory go."""

import json
import os
import statistics
import subprocess
import time
from functools import partial
from pathlib import Path
from typing import Any

from harness import fresh_folder, once, print_table, shell
from programs import PROGRAMS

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


def generated(units: int, folder: Path) -> list[str]:
    calls = (f"    void step{n}(unsigned char *, int); step{n}(data, 99);" for n in range(units))
    (folder / "main.c").write_text(MAIN.format(calls="\n".join(calls)))
    (folder / "Makefile").write_text(MAKEFILE)
    for n in range(units):
        (folder / f"unit{n}.c").write_text(UNIT.format(n=n))
    return ["--build", "make -j2", "--run", "./app", "--budget", "70s"]


def sqlite(folder: Path) -> list[str]:
    program = PROGRAMS["sqlite"]
    shell(program.configure, program.unpack("sqlite", folder))
    return ["--build", program.build, "--run", program.run]


def run(folder: Path, *arguments: str) -> tuple[bytes, list[float]]:
    """What it printed, then its seconds and the megabytes of its largest process."""
    started = time.monotonic()
    with subprocess.Popen(["warmtuner", *arguments], cwd=folder, stdout=subprocess.PIPE) as child:
        printed = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"warmtuner {arguments[0]} failed in {folder}:\n{printed.decode()}")
    return printed, [time.monotonic() - started, usage.ru_maxrss / 1024]


def measure(name: str) -> dict[str, Any]:
    prepare, slow_commands = PROJECTS[name]
    folder = fresh_folder(f"scale-{name}")
    printed, tuning = run(folder, "tune", "--json", *prepare(folder))
    costs = {"tune": tuning} | {command: run(folder, command)[1] for command in slow_commands}
    quick = {
        command: statistics.median(run(folder, command)[1][0] for _ in range(9))
        for command in ("--help", "show", "export")
    }
    return {"report": json.loads(printed), "costs": costs, "quick": quick}


PROJECTS = {
    "50 units": (partial(generated, 50), ["check", "report"]),
    "500 units": (partial(generated, 500), ["check", "report"]),
    "SQLite": (sqlite, []),
}


def main() -> None:
    found = [once(f"scale/{name}", partial(measure, name)) for name in PROJECTS]
    reports = [result["report"] for result in found]
    rows = [
        ["Speedup", *(f"{report['speedup']:.3f}" for report in reports)],
        ["Trials", *(report["trials"] for report in reports)],
    ]
    for stage in ("full build", "before the first trial"):
        rows.append([stage.capitalize(), *(f"{r['seconds'][stage]:.1f} s" for r in reports)])
    own_work = (1 - r["seconds"]["commands"] / r["seconds"]["total"] for r in reports)
    rows.append(["The tuner's own work", *(f"{share:.0%}" for share in own_work)])
    for command in found[0]["costs"]:
        costs = (result["costs"].get(command) for result in found)
        rows.append(
            [f"`{command}`", *("{:.2f} s, {:.0f} MB".format(*c) if c else "" for c in costs)]
        )
    for command in found[0]["quick"]:
        rows.append([f"`{command}`", *(f"{result['quick'][command]:.2f} s" for result in found)])
    print_table(["", *PROJECTS], rows)


if __name__ == "__main__":
    main()

"""What the shim adds to a call, a configure run and a build, beside what a ccache miss adds.

Install the wheel first: an editable install starts more slowly.
"""

import itertools
import os
import shutil
import statistics
from pathlib import Path
from typing import Any

from harness import figure, fresh_folder, interleave, once, print_table, ratio, seconds_of, shell
from programs import PROGRAMS

from wt_build.core.call import Call
from wt_build.core.decisions import PROGRAM, Decision
from wt_build.core.profile import Profile, Unit, write_profiles
from wt_build.core.units import Layout, file_checksum
from wt_build.toolchain.detection import identity

SMALL = """#include <stdio.h>
#include <stdlib.h>
#include <string.h>
int f(char *s) { return puts(s); }
"""
UNITS = 128


def make_project(folder: Path, settings: str | None, profile_units: int, text: str) -> Path:
    folder.mkdir()
    units = {}
    for number in range(UNITS):
        (source := folder / f"u{number}.c").write_text(text)
        unit = Layout(str(folder), str(folder)).unit(Call(["-O2", "-c", source.name], str(folder)))
        units[unit] = Unit({"object": f"u{number}.o", "source": file_checksum(str(source))})
    if settings is not None:
        (folder / "warmtuner.toml").write_text(settings)
    if profile_units:
        # These sort first, so that finding the real ones crosses the whole lock.
        others = (f"src/other{n}.c@00000000" for n in range(profile_units - UNITS))
        units |= {
            name: Unit({"object": "other.o", "level": "2", "source": "0" * 8}) for name in others
        }
        # It changes nothing in this code, so the compiler's own time stays the same.
        decisions = frozenset([Decision(PROGRAM, "max-unroll-times", "2")])
        write_profiles(folder, [Profile(identity("gcc"), decisions, units)])
    return folder


def per_call(rounds: int, jobs: int, text: str = SMALL) -> dict[str, list[float]]:
    """Milliseconds added to a call: the median of the paired differences, and its quartiles."""
    folder = fresh_folder("shim")
    os.environ["CCACHE_DIR"] = str(folder / "cache")
    plain = make_project(folder / "plain", None, 0, text)
    arms = {
        "gcc": ("gcc", plain),
        "gcc again (control)": ("gcc", plain),
        "ccache miss": ("ccache gcc", plain),
        "passing through": ("wt-cc", plain),
        "recording": ("wt-cc", make_project(folder / "recording", "harvest = true\n", 0, text)),
        "injecting": ("wt-cc", make_project(folder / "injecting", "", UNITS, text)),
        "injecting, 10,000 units": ("wt-cc", make_project(folder / "large", "", 10_000, text)),
    }
    serial = itertools.count()

    def milliseconds(compiler: str, tree: Path) -> float:
        os.environ["CCACHE_NAMESPACE"] = str(next(serial))  # So that every call misses.
        if jobs == 1:
            return 1000 * seconds_of([*compiler.split(), "-O2", "-c", "u0.c"], tree)
        objects = [f"u{number}.o" for number in range(UNITS)]
        make = ["make", "-B", f"-j{jobs}", f"CC={compiler}", "CFLAGS=-O2", *objects]
        return 1000 * seconds_of(make, tree) / UNITS

    times = interleave({n: lambda arm=arm: milliseconds(*arm) for n, arm in arms.items()}, rounds)
    added = {n: [b - a for a, b in zip(times["gcc"], t, strict=True)] for n, t in times.items()}
    return {name: statistics.quantiles(added[name]) for name in list(arms)[1:]}


def whole_steps(name: str, command: str, rounds: int) -> dict[str, Any]:
    """Time with the shim over time without, in a project with settings and no profile."""
    tree = PROGRAMS[name].unpack(name, fresh_folder(f"shim-{name}") / name)
    (tree / "warmtuner.toml").touch()
    shell(command.format(cc="gcc"), tree)
    compilers = {"gcc": "gcc", "control": "gcc", "shim": "wt-cc"}
    lines = {arm: f"({command.format(cc=cc)}) 2> /dev/null" for arm, cc in compilers.items()}
    times = interleave(
        {a: lambda line=line: seconds_of(line, tree) for a, line in lines.items()}, rounds
    )
    return {arm: ratio(times[arm], times["gcc"]) for arm in ("shim", "control")} | {
        "seconds": statistics.median(times["gcc"])
    }


def main() -> None:
    print(f"Measuring {shutil.which('wt-cc')}")
    single = once("shim-single", lambda: per_call(150, 1))
    parallel = once("shim-parallel", lambda: per_call(5, 64))
    bare = once("shim-bare", lambda: per_call(100, 1, "int x;\n"))
    rows = [[name, *(f"{ms[name][1]:.1f}" for ms in (single, parallel, bare))] for name in single]
    print_table(["Added per call, ms", "Three headers", "The same, `-j64`", "No headers"], rows)
    steps = {
        "bc's `./configure`": ("bc", "./configure CC={cc}", 5),
        "Lua's `make -j2`": ("lua", "make clean; make -j2 CC={cc}", 8),
        "lz4's `make -j2 lz4`": ("lz4", "make clean; make -j2 lz4 CC={cc}", 4),
    }
    rows = []
    for title, step in steps.items():
        found = once(f"shim-{step[0]}", lambda step=step: whole_steps(*step))
        rows.append(
            [title, f"{found['seconds']:.1f} s", figure(found["shim"]), figure(found["control"])]
        )
    print_table(["Step", "Without", "Time with the shim", "Control"], rows)


if __name__ == "__main__":
    main()

"""Reads what an instrumented program counted, and writes it as evidence."""

import bisect
import itertools
import os
import shutil
from array import array
from pathlib import Path
from typing import NamedTuple

from wt_build.core.llvm.training import COUNTERS, NOTES, SLOT
from wt_build.core.lock import escape
from wt_build.toolchain.interface import Evidence
from wt_build.toolchain.probing import ask

_COUNTS_ON_A_LINE = 10
# LLVM's own measure: the hot blocks make up this share of all that ran.
_HOT_SHARE = 0.99


class _Function(NamedTuple):
    name: str
    branches: str
    blocks: list[int]
    # The number of a call through a pointer, a function of the same unit, and its count.
    callees: list[tuple[int, str, int]]


def _functions_that_ran(stem: Path) -> list[_Function]:
    if not (written := Path(f"{stem}{COUNTERS}")).exists():
        return []
    counts, functions, targets = iter(array("q", written.read_bytes())), [], {}
    for line in Path(f"{stem}{NOTES}").read_text("latin-1").splitlines():
        kind, _, rest = line.partition(" ")
        if kind == "target":
            targets[next(counts)] = rest
            continue
        branches, length, calls, name = rest.split(" ", 3)
        blocks = list(itertools.islice(counts, int(length)))
        slots = [list(itertools.islice(counts, SLOT)) for _ in range(int(calls))]
        callees = [
            (number, targets[place], count)
            for number, slot in enumerate(slots)
            for place, count in itertools.batched(slot, 2, strict=True)
            if count > 0 and place in targets
        ]
        functions += [_Function(name, branches, blocks, sorted(callees))] * any(blocks)
    return sorted(functions)


def _as_text(functions: list[_Function], hot: int) -> bytes:
    lines = ["clang 1", f"hot {hot}"]
    for name, branches, blocks, callees in functions:
        rows = itertools.batched(map(str, blocks), _COUNTS_ON_A_LINE, strict=False)
        lines += ["", f"function {escape(name)} {branches}"]
        lines += [" ".join(("blocks", *row)) for row in rows]
        lines += [f"callee {number} {escape(callee)} {count}" for number, callee, count in callees]
    return "\n".join([*lines, ""]).encode()


def block_counts(folder: Path, names: list[str]) -> dict[str, Evidence]:
    units = {name: ran for name in names if (ran := _functions_that_ran(folder / name))}
    counts = sorted((n for ran in units.values() for f in ran for n in f.blocks), reverse=True)
    sums = list(itertools.accumulate(counts))
    hot = counts[bisect.bisect_left(sums, _HOT_SHARE * sums[-1])] if counts else 0
    return {
        name: Evidence(b"", _as_text(ran, hot), {f.name: sum(f.blocks) for f in ran})
        for name, ran in units.items()
    }


def merging_tool(compiler: str) -> str | None:
    named = os.fsdecode(ask(compiler, "-print-prog-name=llvm-profdata").stdout).strip()
    return shutil.which(named)


def own_profile(compiler: str, folder: Path, names: list[str]) -> dict[str, Evidence]:
    """Clang's own PGO data, for the recipes that people apply by hand. All units share it."""
    merged, raw = folder / "merged.profdata", map(str, folder.glob("*.profraw"))
    if (
        not (tool := merging_tool(compiler))
        or ask(tool, "merge", "-o", str(merged), *raw).returncode
    ):
        return {}
    return dict.fromkeys(names, Evidence(merged.read_bytes(), b"", {}))

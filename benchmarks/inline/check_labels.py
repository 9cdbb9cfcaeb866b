"""Checks a sample of labels against machine code: a call remains just where none was inlined.

python -m benchmarks.inline.check_labels WORK [PROJECT ...]
"""

import argparse
import os
import random
import re
import subprocess
from collections import Counter
from pathlib import Path

from benchmarks.inline.recipes import RECIPES, configured_tree
from wt_build.build.recording import record_build
from wt_build.inline.compilations import Compilation, Skipped, from_records
from wt_build.inline.extraction import extract
from wt_build.inline.features import NAMES
from wt_build.sandbox.workspace import Workspace

# Each call gets a relocation and keeps its own line. None of these affects inlining.
_TRACEABLE = ["-g", "-ffunction-sections", "-fno-crossjumping", "-fno-tree-tail-merge"]
_SOURCE_LINE = re.compile(r"(/.*):(\d+)(?: \(discriminator \d+\))?$")
_CALL_TARGET = re.compile(
    r"R_X86_64_(?:PLT32|PC32)\s+(?:\.text\.(?:unlikely\.|startup\.)?)?([\w.]+)"
)
_VISIBLE = NAMES.index("callee_body_visible")


def remaining_calls(object_file: Path) -> set[tuple[str, int, str]]:
    """The file name, line and target of each call or tail call."""
    listing = subprocess.run(
        ["objdump", "-dlrw", object_file], capture_output=True, text=True, check=True
    )
    calls, place = set(), ("", 0)
    for line in listing.stdout.splitlines():
        if source := _SOURCE_LINE.match(line):
            place = os.path.basename(source[1]), int(source[2])
        elif re.search(r"\t(?:call|j\w+) ", line):
            target = _CALL_TARGET.search(line) or re.search(r"<([\w.]+)>$", line)
            # Calling `f.part.0` is what an inlined f does.
            if target and ".part." not in target[1]:
                calls.add((*place, target[1].partition(".")[0]))
    return calls


def compare(compilation: Compilation, object_file: Path) -> Counter[tuple[str, bool]]:
    """How many labels of each kind agree, and how many do not."""
    call = compilation.call
    rows, features = extract(*compilation.text_and_remarks(), call.expanded, call.cwd)
    compilation.rerun(*_TRACEABLE, "-c", "-o", str(object_file))
    calls = remaining_calls(object_file)
    outcomes: Counter[tuple[str, bool]] = Counter()
    for row, is_visible in zip(rows, features[:, _VISIBLE], strict=True):
        if not row.problem:
            kind = "inlined" if row.inlined else "refused" if is_visible else "no body"
            remains = (os.path.basename(row.file), row.line, row.callee) in calls
            outcomes[kind, remains != row.inlined] += 1
    return outcomes


def describe(outcomes: Counter[tuple[str, bool]]) -> str:
    parts = []
    for kinds in (["inlined"], ["refused"], ["no body"], ["inlined", "refused", "no body"]):
        agree, differ = (sum(outcomes[kind, side] for kind in kinds) for side in (True, False))
        name = "all" if kinds[1:] else kinds[0]
        parts.append(f"{name} {agree / max(agree + differ, 1):.2%} of {agree + differ:,}")
    return ", ".join(parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    smaller = ["cjson", "json-c", "libevent", "libuv1", "tmux", "nginx", "redis", "libzstd"]
    parser.add_argument("projects", nargs="*", default=smaller)
    parser.add_argument("--units", type=int, default=12, help="sampled from each project")
    args = parser.parse_args()
    total: Counter[tuple[str, bool]] = Counter()
    for project in args.projects:
        outcomes: Counter[tuple[str, bool]] = Counter()
        with Workspace(configured_tree(project, args.work.resolve())) as workspace:
            records = record_build(workspace, RECIPES[project].build, harvest=True)
            units = from_records(records, workspace.run)
            for unit in random.Random(0).sample(units, min(args.units, len(units))):
                try:
                    outcomes += compare(unit, workspace.scratch / "checked.o")
                except Skipped as reason:
                    print(f"{project}: a unit is skipped: {reason}")
        print(f"{project}: {describe(outcomes)}", flush=True)
        total += outcomes
    print(f"pooled: {describe(total)}")


if __name__ == "__main__":
    main()

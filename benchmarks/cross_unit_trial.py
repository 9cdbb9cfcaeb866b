"""What a trial with LTO and PGO costs, under two installations of WarmTuner in turn."""

import argparse
import json
import statistics
import sys
import time
from pathlib import Path

from comparison.arena import target_in
from harness import print_table, shell

from wt_build.core.decisions import PROGRAM, from_choices, unit_scope

_CHANGES = ("gcse", "schedule-insns2", "tree-pre")


def build_seconds(folder: Path) -> dict[str, list[float]]:
    """Of candidates that differ from the recipe by one switch, at two scopes."""
    recipe = from_choices(PROGRAM, {"level": "3", "lto": "on", "pgo": "on"})
    with target_in(folder) as (target, _):
        scopes = {"the hottest unit": unit_scope(next(iter(target.hot))), "the program": PROGRAM}

        def timed(scope: str, name: str) -> float:
            started = time.perf_counter()
            target.builder.build(recipe | from_choices(scope, {name: "off"} if name else {}))
            return time.perf_counter() - started

        seconds = {"the first, with training": [timed(PROGRAM, "")]}
        for title, scope in scopes.items():
            seconds[f"a switch for {title}"] = [timed(scope, name) for name in _CHANGES]
        return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="one that assemble.py made")
    parser.add_argument("sides", type=Path, nargs="*", help="the bin folders of two installations")
    args = parser.parse_args()
    folder = args.folder.resolve()
    if not args.sides:
        json.dump(build_seconds(folder), sys.stdout)
        return
    found: dict[str, dict[Path, list[float]]] = {}
    for side in (*args.sides, *reversed(args.sides)):
        printed = shell([f"{side.resolve()}/python", __file__, str(folder)], folder)
        for title, seconds in json.loads(printed).items():
            found.setdefault(title, {}).setdefault(side, []).extend(seconds)
    means = {title: list(map(statistics.mean, sides.values())) for title, sides in found.items()}
    rows = [[title, f"{a:.2f} s", f"{b:.2f} s", f"{b / a:.2f}"] for title, (a, b) in means.items()]
    print_table(["Building a trial", "Before", "After", "Ratio"], rows)


if __name__ == "__main__":
    main()

"""Counts the programs that each of the plugin's actions speeds up or slows down.

Each is given to all the hot code, on top of -O3 with PGO. One flag is there to compare with.
"""

import argparse
import math
from functools import partial
from pathlib import Path

from comparison.arena import target_in
from harness import once, print_table

from wt_build.core.decisions import PROGRAM, from_choices
from wt_build.pipeline.search.bench import Bench

CENTRE = {"level": "3", "pgo": "on"}
CHOICES = ("loop-align=64", "align-functions=64")
ROUNDS, FRESH_ROUNDS, CLEAR_EFFECT = 3, 10, 1.03


def measure(workload: Path) -> dict[str, float]:
    """Each speedup that shows in a few runs, and is then clear in fresh ones. 1 for the others."""
    with target_in(workload) as (target, session):
        bench, found = Bench(session, target, 0), dict.fromkeys(CHOICES, 1.0)
        centre = bench.build(from_choices(PROGRAM, CENTRE))
        for choice in CHOICES:
            built = bench.build(from_choices(PROGRAM, CENTRE | dict([choice.split("=")])))
            for rounds in (ROUNDS, FRESH_ROUNDS) if built.code != centre.code else ():
                race = bench.racer.series([centre, built], rounds, rounds, math.inf)
                if race.failures:
                    raise SystemExit(f"{workload}, {choice}: {race.failures}")
                if abs(race.log_ratio(centre, built)) < math.log(CLEAR_EFFECT):
                    break
                if rounds == FRESH_ROUNDS:
                    gain = race.speedup(centre, built)
                    found[choice] = 1.0 if gain.low <= 1 <= gain.high else gain.ratio
        return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", type=Path, nargs="+", help="folders that assemble.py made")
    folders = parser.parse_args().workloads
    found = {f.name: once(f"actions/{f.name}", partial(measure, f.resolve())) for f in folders}
    rows = []
    for choice in CHOICES:
        ratios = {name: each[choice] for name, each in found.items()}
        faster = [f"{name} {ratio:.2f}" for name, ratio in ratios.items() if ratio > 1]
        rows.append([choice, ", ".join(faster), sum(ratio < 1 for ratio in ratios.values())])
    print_table([f"{len(found)} programs", "Faster", "Slower"], rows)


if __name__ == "__main__":
    main()

"""Counts the functions that each of the plugin's actions speeds up or slows down.

Each is given to all the hot code, on top of -O3 with PGO. Two flags are there to compare with.
"""

import argparse
import math
from collections import defaultdict
from functools import partial
from pathlib import Path

from comparison.arena import target_in
from harness import once, print_table

from wt_build.build.artifact import Artifact
from wt_build.constants import HOT_FUNCTION_SHARE
from wt_build.core.decisions import PROGRAM, from_choices, function_scope
from wt_build.pipeline.search.bench import Bench
from wt_build.pipeline.search.credit import credit_for

CENTRE = {"level": "3", "pgo": "on"}
CHOICES = (
    "conditional-moves=8",
    "if-conversion=off",
    "loop-unroll=4",
    "loop-lanes=8",
    "loop-align=64",
    "align-functions=64",
)
ROUNDS, CLEAR_EFFECT, ERRORS = 3, math.log(1.05), 2.5


def measure(workload: Path) -> dict[str, dict[str, float]]:
    """By choice and function, the log speedups that are clear."""
    with target_in(workload) as (target, session):
        bench, weights = Bench(session, target, 0), target.spots.weights
        wanted = {c: from_choices(PROGRAM, CENTRE | dict([c.split("=")])) for c in CHOICES}
        centre = bench.build(from_choices(PROGRAM, CENTRE))
        built = bench.build_all(wanted.values(), lambda _: 600)
        if failed := {c: built[x] for c, x in wanted.items() if not isinstance(built[x], Artifact)}:
            raise SystemExit(f"{workload}: {failed}")
        by_code = {artifact.code: artifact for artifact in (*built.values(), centre)}
        race = bench.profiler.series(list(by_code.values()), ROUNDS, ROUNDS, math.inf)
        if race.failures:
            raise SystemExit(f"{workload}: {race.failures}")
        hot = [key for key, n in weights.items() if n >= HOT_FUNCTION_SHARE * weights.total()]
        found: dict[str, dict[str, float]] = defaultdict(dict)
        for choice, candidate in wanted.items():
            runs = race.times[centre], race.times[by_code[built[candidate].code]]
            for unit, name in hot:
                credit = credit_for(
                    function_scope(unit, name), *runs, bench.profiler.noise_with_outliers
                )
                is_clear = abs(credit.log_ratio) > max(CLEAR_EFFECT, ERRORS * credit.noise)
                found[choice][f"{workload.name}:{name}"] = credit.log_ratio * is_clear
        return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", type=Path, nargs="+", help="folders that assemble.py made")
    folders = parser.parse_args().workloads
    found = [once(f"actions/{f.name}", partial(measure, f.resolve())) for f in folders]
    rows = []
    for choice in CHOICES:
        effects = {name: effect for each in found for name, effect in each[choice].items()}
        best = max(effects, key=effects.__getitem__)
        counts = (sum(sign * effect > 0 for effect in effects.values()) for sign in (1, -1))
        rows.append([choice, len(effects), *counts, f"{math.exp(effects[best]):.2f} ({best})"])
    print_table(["", "Functions", "Faster", "Slower", "Best"], rows)


if __name__ == "__main__":
    main()

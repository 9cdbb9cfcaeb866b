"""Tunes real programs with two installations of WarmTuner, and times their winners side by side.

The hand recipe, -O3 with LTO and PGO, and a copy of the project's own build run in the same rounds.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import tomllib
from functools import partial
from pathlib import Path
from typing import Any

from comparison.arena import target_in
from comparison.recipes import build_by_hand
from comparison.stand import Stand
from harness import RESULTS, figure, once, print_table, shell
from two_modes import TWO_MODES

from wt_build.measure.statistics import speedup

SIDES, NATIVE, BY_HAND = ("before", "after"), "native", "-O3 LTO PGO"


def tuned(stand: Stand, name: str, scripts: Path, build: str, options: list[str]) -> dict[str, Any]:
    tree, path = stand.reset(), f"{scripts}:{os.environ['PATH']}"
    report = json.loads(shell(["warmtuner", "tune", "--json", *options], tree, PATH=path))
    shell(report["rebuild"] or build, tree, PATH=path, MAKEFLAGS="-j2")
    stand.keep(name)
    return report


def passes_tests(stand: Stand, scripts: Path, test: str) -> bool:
    """On the tuned build that is in the tree."""
    command = [str(scripts / "warmtuner"), "exec", "--", "sh", "-c", test]
    return subprocess.run(command, cwd=stand.tree, capture_output=True).returncode == 0


def measure(workload: Path, args: argparse.Namespace) -> dict[str, Any]:
    place, settings = (
        f"two-versions/{workload.name}",
        tomllib.loads((workload / "warmtuner.toml").read_text()),
    )
    with target_in(workload) as (_, session):
        products = [session.workspace.shown(product) for product in session.baseline.products]
    stand, reports = Stand(workload, RESULTS / place, products), {}
    sides = {side: (vars(args)[side].resolve(), []) for side in SIDES}
    if workload.name in args.native:
        sides[NATIVE] = args.after.resolve(), ["--cpu", "native"]
    test = TWO_MODES[workload.name].test if workload.name in TWO_MODES else ""

    def tune_with(side: str, seed: int) -> dict[str, Any]:
        scripts, options = sides[side]
        options = [*options, "--budget", args.budget, "--seed", str(seed)]
        report = tuned(stand, f"{side}-{seed}", scripts, settings["build"], options)
        is_tested = test and side == "after"
        return report | ({"tests pass": passes_tests(stand, scripts, test)} if is_tested else {})

    for seed in range(args.seeds):
        for side in random.Random(f"{workload.name} {seed}").sample(list(sides), len(sides)):
            name = f"{side}-{seed}"
            reports[name] = once(f"{place}/{name}", partial(tune_with, side, seed))
    build_by_hand(BY_HAND, settings["build"], settings["run"], stand.reset())
    stand.keep(BY_HAND)
    shell(settings["build"], stand.reset(), MAKEFLAGS="-j2")
    for name in ("own", "control"):
        stand.keep(name)
    names = ["own", "control", BY_HAND, *reports]
    second = tomllib.loads((workload / "second-input.toml").read_text())["run"]
    return {
        "reports": reports,
        "first": stand.time(names, settings["run"], args.rounds),
        "second": stand.time(names, second, args.rounds // 2),
    }


def times_of(found: dict[str, Any], workload: str, name: str) -> list[float]:
    """For a side, each round's geometric mean over its seeds."""
    names = [key for key in found["reports"] if key.startswith(name)] or [name]
    rounds = zip(*(found[workload][key] for key in names), strict=True)
    return list(map(statistics.geometric_mean, rounds))


def ratio(found: dict[str, Any], workload: str, reference: str, other: str) -> str:
    return figure(speedup(times_of(found, workload, reference), times_of(found, workload, other)))


def trials_a_minute(found: dict[str, Any], side: str) -> str:
    reports = (report for name, report in found["reports"].items() if name.startswith(side))
    return f"{statistics.mean(60 * r['trials'] / r['seconds']['total'] for r in reports):.1f}"


def test_results(found: dict[str, Any]) -> str:
    passed = {report.get("tests pass") for report in found["reports"].values()}
    return "FAIL" if False in passed else "pass" if True in passed else "none"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for side in SIDES:
        parser.add_argument(side, type=Path, help="the bin folder of an installation")
    parser.add_argument("workloads", type=Path, nargs="+", help="folders that assemble.py made")
    parser.add_argument("--budget", default="90s")
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=40)
    parser.add_argument("--native", nargs="*", default=[], help="also tune these for this CPU")
    args = parser.parse_args()
    results = {
        folder.name: once(f"two-versions/{folder.name}", partial(measure, folder.resolve(), args))
        for folder in args.workloads
    }
    for workload in ("first", "second"):
        pairs = [("own", name) for name in ("control", BY_HAND, *SIDES)]
        pairs += [SIDES, (BY_HAND, "after")]
        print_table(
            [f"The {workload} input", *(f"{other} over {reference}" for reference, other in pairs)],
            [
                [name, *(ratio(found, workload, *pair) for pair in pairs)]
                for name, found in results.items()
            ],
        )
        print()
    rows = [
        [name, *(trials_a_minute(found, side) for side in SIDES), test_results(found)]
        for name, found in results.items()
    ]
    print_table(["Trials a minute", *SIDES, "Its own tests"], rows)
    print()
    pairs = [("own", "after"), ("own", NATIVE), (NATIVE, "after")]
    rows = [[n, *(ratio(results[n], "first", *pair) for pair in pairs)] for n in args.native]
    print_table(["For any CPU", *(f"{other} over {reference}" for reference, other in pairs)], rows)


if __name__ == "__main__":
    main()

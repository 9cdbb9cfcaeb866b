"""Tunes each program as a Clang project, and as a GCC project with and without Clang as a guest.

The winners are timed beside both compilers' hand recipes.
"""

import argparse
import json
import statistics
import tomllib
from functools import partial
from pathlib import Path
from typing import Any

from comparison.arena import target_in
from comparison.recipes import build_by_hand, standing_in
from comparison.stand import Stand
from harness import RESULTS, figure, once, print_table, ratio, shell
from two_modes import TWO_COMPILERS

USUAL = "-O3 LTO PGO"
FOR_THIS_CPU = ("-O3 native", "-O3 native LTO PGO")
POLLY = "-O3 native Polly"


def tuned(stand: Stand, arm: str, build: str, test: str, options: list[str], path: str) -> Any:
    tree = stand.reset()
    report = json.loads(shell(["warmtuner", "tune", "--json", *options], tree, PATH=path))
    shell(report["rebuild"] or build, tree, PATH=path, MAKEFLAGS="-j2")
    stand.keep(arm)
    if test:
        shell(["warmtuner", "exec", "--", "sh", "-c", test], tree, PATH=path)
    return report


def measure(workload: Path, args: argparse.Namespace) -> dict[str, Any]:
    settings = tomllib.loads((workload / "warmtuner.toml").read_text())
    build, run, place = settings["build"], settings["run"], f"two-compilers/{workload.name}"
    with target_in(workload) as (_, session):
        products = [session.workspace.shown(product) for product in session.baseline.products]
    stand, reports = Stand(workload, RESULTS / place, products), {}
    test = TWO_COMPILERS[workload.name].test if workload.name in TWO_COMPILERS else ""
    native = ["--cpu", "native"]
    for arm, compiler, options in (
        ("clang", args.clang, []),
        ("gcc", "gcc", native),
        ("both", "gcc", [*native, "--try-compiler", args.clang]),
    ):
        with standing_in(compiler, "") as path:
            tuning = partial(
                tuned, stand, arm, build, test, [*options, "--budget", args.budget], path
            )
            reports[arm] = once(f"{place}/{arm}", tuning)
    recipes = [(args.clang, USUAL), (args.clang, POLLY)]
    recipes += [(compiler, recipe) for compiler in ("gcc", args.clang) for recipe in FOR_THIS_CPU]
    for compiler, recipe in recipes:
        if not stand.has(name := f"{compiler} {recipe}"):
            build_by_hand(recipe, build, run, stand.reset(), compiler=compiler)
            stand.keep(name)
    shell(build, stand.reset(), MAKEFLAGS="-j2")
    for name in ("own", "control"):
        stand.keep(name)
    names = ["own", "control", *reports, *map(" ".join, recipes)]
    return {"reports": reports, "times": stand.time(names, run, args.rounds)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", type=Path, nargs="+", help="folders that assemble.py made")
    parser.add_argument("--clang", default="clang-19")
    parser.add_argument("--budget", default="3m")
    parser.add_argument("--rounds", type=int, default=30)
    args, rows = parser.parse_args(), []
    for folder in args.workloads:
        found = once(f"two-compilers/{folder.name}", partial(measure, folder.resolve(), args))
        times = found["times"]
        best = min((n for n in times if "-O3" in n), key=lambda n: statistics.median(times[n]))
        pairs = [
            ("own", "control"),
            (f"{args.clang} {USUAL}", "clang"),
            ("gcc", "both"),
            (best, "both"),
        ]
        rows.append([folder.name, *(figure(ratio(times[a], times[b])) for a, b in pairs), best])
    heading = ["Control", "Clang over its recipe", "Both over GCC", "Both over the best recipe"]
    print_table(["", *heading, "The best recipe"], rows)


if __name__ == "__main__":
    main()

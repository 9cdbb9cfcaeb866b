"""Compares WarmTuner with other tuners and with the hand recipes, on a folder of workloads.

Each workload is a folder with a warmtuner.toml, and a second-input.toml that has another `run`.
The folders above them group them in the tables.
"""

import argparse
from pathlib import Path

from comparison.contest import Contest
from comparison.entries import OURS, PEERS
from comparison.figures import Figures
from comparison.presentation import plot, print_tables
from harness import RESULTS

from wt_build.learn.workloads import find_workloads


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", metavar="NAME", help="these workloads alone")
    parser.add_argument("--budget", type=int, default=180, help="seconds for each contender")
    parser.add_argument("--rounds", type=int, default=40, help="of the independent timing")
    parser.add_argument(
        "--winners", type=Path, default=RESULTS / "winners", help="where the peers' are kept"
    )
    parser.add_argument(
        "--measured",
        type=Path,
        default=RESULTS / "compare",
        help="where our own results and the timings are kept",
    )
    parser.add_argument("--plot", type=Path, default=RESULTS / "comparison.png")
    args = parser.parse_args()
    workloads = find_workloads(args.folder)
    if unknown := set(args.only or ()) - workloads.keys():
        parser.error(f"there is no workload {min(unknown)}. Choose from {', '.join(workloads)}.")
    contests = {
        name: Contest(name, folder, args.budget, args.winners.resolve(), args.measured.resolve())
        for name, folder in workloads.items()
        if name in (args.only or workloads)
    }
    figures = {
        name: Figures(contest.verified([*PEERS, *OURS], args.rounds), args.budget)
        for name, contest in contests.items()
    }
    print_tables(figures, args.budget)
    plot(figures, args.budget, args.plot)


if __name__ == "__main__":
    main()

"""`warmtuner check`."""

import argparse
import json
from pathlib import Path

from wt_build.cli import STARTED


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exit status: 0 holds, 3 stale, 4 no longer faster, 5 wrong output, 1 error."
    add = parser.add_argument
    add("--budget", metavar="TIME", help="the most that it may take (default: as for tuning)")
    add("--json", action="store_true", help="print the result as one JSON object")
    add("--markdown", type=Path, metavar="FILE", help="append a summary to this file")


def run(args: argparse.Namespace) -> int:
    from wt_build.measure.budget import Budget
    from wt_build.pipeline.check import check_profile
    from wt_build.report.progress import TerminalProgress
    from wt_build.report.verdicts import check_lines, check_markdown, check_object
    from wt_build.settings import load_tuned_project

    root, settings = load_tuned_project(args.budget)
    budget = Budget(settings.budget_seconds, STARTED)
    with TerminalProgress(budget) as progress:
        check = check_profile(root, settings, budget, progress)
    print(json.dumps(check_object(check)) if args.json else "\n".join(check_lines(check)))
    if args.markdown:
        with args.markdown.open("a", encoding="utf-8", errors="replace") as summary:
            summary.write(check_markdown(check))
    return int(check.status)

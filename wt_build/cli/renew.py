"""`warmtuner renew`."""

import argparse
import json

from wt_build.cli import STARTED

_KEPT_STATUS = 4


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exit status: 0 renewed or up to date, 4 no gain was confirmed, 1 error."
    add = parser.add_argument
    add("--budget", metavar="TIME", help="the most that it may take (default: as for tuning)")
    add("--json", action="store_true", help="print the result as one JSON object")


def run(args: argparse.Namespace) -> int:
    from wt_build.measure.budget import Budget
    from wt_build.pipeline.renew import renew_profile
    from wt_build.report.progress import TerminalProgress
    from wt_build.report.summary import renewal_lines, renewal_object
    from wt_build.settings import load_tuned_project

    root, settings = load_tuned_project(args.budget)
    budget = Budget(settings.budget_seconds, STARTED)
    with TerminalProgress(budget) as progress:
        verdict = renew_profile(root, settings, budget, progress)
    print(json.dumps(renewal_object(verdict)) if args.json else "\n".join(renewal_lines(verdict)))
    return 0 if verdict.profile or verdict.is_stored else _KEPT_STATUS

"""`warmtuner report`."""

import argparse
import os
from pathlib import Path

from wt_build.cli import STARTED
from wt_build.core.errors import require_writable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", type=Path, metavar="FILE", help="(default: warmtuner-report.html)")
    add("--budget", metavar="TIME", help="the most that it may take (default: as for tuning)")


def run(args: argparse.Namespace) -> int:
    from wt_build.core.files import write_whole
    from wt_build.measure.budget import Budget
    from wt_build.pipeline.review import review_project
    from wt_build.report.page import render_page
    from wt_build.report.progress import TerminalProgress
    from wt_build.settings import load_tuned_project

    root, settings = load_tuned_project(args.budget)
    output = (args.output or root / "warmtuner-report.html").absolute()
    require_writable(output)
    budget = Budget(settings.budget_seconds, STARTED)
    with TerminalProgress(budget) as progress:
        review = review_project(root, settings, budget, progress)
    write_whole(str(output), render_page(review).encode(errors="replace"))
    print(os.path.relpath(output))
    return 0

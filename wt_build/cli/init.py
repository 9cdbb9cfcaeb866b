"""`warmtuner init`."""

import argparse
import os
from pathlib import Path

from wt_build.cli import STARTED
from wt_build.core.errors import UserError, require_writable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--build", metavar="CMD", help="builds the project (default: worked out)")
    parser.add_argument(
        "--budget", metavar="TIME", default="15m", help="the most that it may take (default: 15m)"
    )


def run(args: argparse.Namespace) -> int:
    from wt_build.core.files import write_whole
    from wt_build.core.home import home_of
    from wt_build.measure.budget import Budget
    from wt_build.pipeline.init.guesses import guess_build
    from wt_build.pipeline.init.trying import try_workloads
    from wt_build.pipeline.record.session import only_run
    from wt_build.report.first_settings import choose, described, settings_text
    from wt_build.report.progress import TerminalProgress
    from wt_build.settings import load_settings

    root = Path.cwd()
    if os.path.lexists(path := home_of(root).settings):
        raise UserError(f"{path} is there already. Edit it, or move it away to start again.")
    require_writable(Path(path))
    settings = load_settings(
        root, {"build": args.build or guess_build(root), "budget": args.budget}
    )
    budget = Budget(settings.budget_seconds, STARTED)
    with only_run(root), TerminalProgress(budget) as progress:
        findings = try_workloads(root, settings, budget, progress)
    write_whole(path, os.fsencode(settings_text(findings)))
    print(f"Build: {findings.build} ({findings.build_seconds:.0f} s)")
    for found in findings.workloads:
        print(f"  {described(found)}")
    name, (workload, _) = os.path.relpath(path), choose(findings)
    if workload:
        print(
            f"Wrote {name}, with `{workload.guess.command}` as the workload. Read it, then run "
            "`warmtuner tune`."
        )
    else:
        print(f"Wrote {name}, but found no workload. Set `run` there, then run `warmtuner tune`.")
    return 0

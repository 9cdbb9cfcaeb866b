"""`warmtuner tune`."""

import argparse
import contextlib
import json
import os
import shlex
from pathlib import Path
from typing import Any

from wt_build.cli import STARTED
from wt_build.core.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Options are saved in warmtuner.toml, so a bare `warmtuner tune` resumes."
    add = parser.add_argument
    add("--build", metavar="CMD", help="builds the project (default: make)")
    add("--run", metavar="CMD", action="append", help="the workload to make faster; repeatable")
    add("--weight", metavar="N", type=float, action="append", help="one for each --run, in order")
    add("--setup", metavar="CMD", help="runs before each run, outside the timing")
    add("--serve", metavar="CMD", help="starts the program as a server; --run is its client")
    add("--ready", metavar="CMD", help="succeeds once the server answers")
    add(
        "--train", metavar="CMD", action="append", help="more PGO training, never timed; repeatable"
    )
    add("--guard", metavar="PATTERN", action="append", help="a printed figure that must not rise")
    add(
        "--metric",
        metavar="PATTERN",
        help="a printed figure to judge by, google-benchmark or instructions",
    )
    add("--higher-is-better", action="store_const", const=True, help="for --metric")
    add(
        "--lower-is-better",
        action="store_const",
        const=False,
        dest="higher_is_better",
        help="(default)",
    )
    add("--objective", choices=("time", "size"), help="what to make less of (default: time)")
    add("--max-size-growth", metavar="N%", help="a cap on the size of code and data")
    add("--max-compile-growth", metavar="N%", help="a cap on the compiler's time")
    add("--clean", metavar="CMD", help="makes the next build compile everything")
    add("--check", metavar="CMD", help="judges each run, given its stdout, in place of comparing")
    add("--test", metavar="CMD", help="the project's tests, which the winner must pass")
    add("--output", metavar="FILE", action="append", help="compare only these files, and stdout")
    add("--holdout", metavar="CMD", help="a second workload, which must not get slower")
    add("--budget", metavar="TIME", help="for the whole command, such as 90s (default: 5m)")
    add("--cpu", metavar="portable|native|NAME", help="the oldest CPU that must run the result")
    add("--fast-math", action=argparse.BooleanOptionalAction, help="also try -ffast-math")
    add(
        "--try-compiler", metavar="NAME", action="append", help="may build hot code too; repeatable"
    )
    add("--tolerance", metavar="X", type=float, help="relative, for fractions in the outputs")
    add("--absolute-tolerance", metavar="X", type=float, help="for those near zero")
    add("--hot", metavar="NAME", action="append", help="tune this source or function's unit")
    add("--policy", metavar="FILE|none|shipped", help="what the search starts from")
    add("--seed", metavar="N", type=int, help="for the search's random choices")
    add("--scheduler", metavar="ADDRESS", help="run trials on this Dask cluster; not saved")
    add("--json", action="store_true", help="print the result as one JSON object")
    add("workload", nargs="*", metavar="-- PROGRAM ARG", help="one more --run, as separate words")


def _from_root(word: str, root: Path) -> str:
    """A full path into the project or its build would be wrong in the next checkout."""
    near = os.path.isabs(word) and os.path.commonpath([word, root.parent]) == str(root.parent)
    if not near or (root.parent == Path("/") and not Path(word).is_relative_to(root)):
        return word
    return os.path.join(".", os.path.relpath(word, root))


def run(args: argparse.Namespace) -> int:
    from wt_build.measure.budget import Budget
    from wt_build.pipeline.search.cluster import connected
    from wt_build.pipeline.tune import tune
    from wt_build.report.progress import TerminalProgress
    from wt_build.report.summary import summary_lines, summary_object
    from wt_build.settings import Settings, find_project, load_settings, saved_names

    given = ((name, vars(args).get(name)) for name in Settings.__struct_fields__)
    overrides: dict[str, Any] = {name: value for name, value in given if value is not None}
    here = Path.cwd()
    # Commands are given from the folder the user is in, so they start a project there.
    gives_commands = args.workload or args.build or args.run
    root = here if gives_commands else find_project(here) or here
    if args.workload:
        line = shlex.join(_from_root(word, root) for word in args.workload)
        overrides["run"] = [*(args.run or []), line]
    if "run" in overrides and not args.weight and "weight" in saved_names(root):
        overrides["weight"] = []  # They were for other commands.
    if args.policy and args.policy.lower() not in ("none", "shipped"):
        overrides["policy"] = _from_root(os.path.abspath(args.policy), root)
    settings = load_settings(root, overrides)
    if not settings.build.strip() or not settings.run or not all(map(str.strip, settings.run)):
        raise UserError(
            "tuning needs a build and a workload, as in "
            "`warmtuner tune --build make --run './program input'`."
        )
    budget = Budget(settings.budget_seconds, STARTED)
    cluster = connected(args.scheduler) if args.scheduler else contextlib.nullcontext()
    with cluster as client, TerminalProgress(budget) as progress:
        result = tune(root, settings, overrides, budget, progress, client)
    print(json.dumps(summary_object(result)) if args.json else "\n".join(summary_lines(result)))
    return 0

"""The `warmtuner` command."""

import argparse
import importlib
import os
import sys

from wt_build.core.errors import UserError
from wt_build.core.home import CONFIG, configured

# Each names a module here with `add_arguments(parser)` and `run(args) -> int`.
COMMANDS = {
    "init": "work out the build and likely workloads, and write warmtuner.toml",
    "tune": "search for faster compiler flags and write the profile",
    "exec": "run a build with cc, gcc, c++ and g++ leading to the shim",
    "show": "explain the profile, or say whether a binary is the measured code",
    "report": "measure the profile beside the hand recipes, and write an HTML report",
    "check": "rebuild and re-measure the committed profile, for CI",
    "renew": "bring the profile up to date with the sources, options and compiler",
    "watch": "keep the profile fresh while you edit",
    "export": "write the shim as one file, or the profile as plain flags",
    "cmake-dir": "print the folder that holds the CMake module",
    "doctor": "list missing prerequisites",
    "policy": "collect records, then train and evaluate the policy that tuning starts from",
    "inline": "harvest, train and export the inlining predictor",
}


def _parser(chosen: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="warmtuner", description="Make C and C++ projects faster by tuning compiler flags."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if name == chosen:
            module = importlib.import_module(f"wt_build.cli.{name.replace('-', '_')}")
            module.add_arguments(command)
            command.set_defaults(handler=module.run)
    return parser


def main() -> int:
    args = _parser(sys.argv[1] if len(sys.argv) > 1 else None).parse_args()
    if settings_file := configured():  # Builds change folder.
        os.environ[CONFIG] = settings_file
    try:
        return int(args.handler(args))
    except (UserError, OSError) as error:
        print(f"warmtuner: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("warmtuner: interrupted", file=sys.stderr)
        return 130

"""`warmtuner export`."""

import argparse
import os
import sys
from pathlib import Path

from wt_build.core.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", choices=["make", "cmake", "flags"], default="flags")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: stdout")
    parser.add_argument("--profile", type=int, metavar="N", help="which one, in `show`'s order")


def run(args: argparse.Namespace) -> int:
    from wt_build.core.files import write_whole
    from wt_build.core.profile import read_profiles
    from wt_build.report.export import export_flags
    from wt_build.settings import require_project

    profiles = read_profiles(require_project())
    if not profiles:
        raise UserError("there is no profile to export. Run `warmtuner tune` first.")
    number = args.profile
    # A fallback was measured without the plugin, which plain flags cannot have either.
    if number is None and len(profiles) == 1 + profiles[-1].is_fallback:
        number = len(profiles)
    if number not in range(1, len(profiles) + 1):
        listed = "; ".join(f"{n} for {p.compiler}" for n, p in enumerate(profiles, start=1))
        raise UserError(f"choose a profile with --profile: {listed}.")
    text, losses = export_flags(profiles[number - 1], args.format)
    if args.output:
        write_whole(str(args.output), os.fsencode(text))
    else:
        sys.stdout.buffer.write(os.fsencode(text))
    for loss in losses:
        print(f"warmtuner: {loss}", file=sys.stderr)
    return 0

"""`warmtuner export`."""

import argparse
import os
import sys
from pathlib import Path

from wt_build.core.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", choices=["shim", "make", "cmake", "flags"], default="flags")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: stdout")
    parser.add_argument("--profile", type=int, metavar="N", help="which one, in `show`'s order")


def _write(output: Path | None, text: str) -> None:
    from wt_build.core.files import write_whole

    if output:
        write_whole(str(output), os.fsencode(text))
    else:
        sys.stdout.buffer.write(os.fsencode(text))


def _export_shim(output: Path | None) -> int:
    from wt_build.report.shim_file import shim_text

    _write(output, shim_text())
    if output and output.is_file():
        mode = output.stat().st_mode
        output.chmod(mode | (mode & 0o444) >> 2)
    return 0


def run(args: argparse.Namespace) -> int:
    if args.format == "shim":
        return _export_shim(args.output)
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
    _write(args.output, text)
    for loss in losses:
        print(f"warmtuner: {loss}", file=sys.stderr)
    return 0

"""`warmtuner show`."""

import argparse
import os
from pathlib import Path

from wt_build.core.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "binary", nargs="?", type=Path, help="exit with 0 if this is the measured code, else 1"
    )
    parser.add_argument("--all", action="store_true", help="list every unit")


def run(args: argparse.Namespace) -> int:
    from wt_build.core.profile import read_profiles
    from wt_build.report.explain import profile_lines
    from wt_build.settings import require_project
    from wt_build.shim.compilers import which
    from wt_build.toolchain.detection import identity

    root = require_project()
    profiles = read_profiles(root)
    if not profiles:
        print("There is no profile, so builds use the project's own flags. Run `warmtuner tune`.")
        return int(bool(args.binary))
    if args.binary:
        from wt_build.build.products import measured_as
        from wt_build.toolchain.elf import is_elf

        if not is_elf(args.binary):
            raise UserError(
                f"{args.binary} is not an ELF file. Name the linked program or library."
            )
        if found := measured_as(args.binary, profiles):
            print(f"{args.binary} is the measured code of {found[1]}.")
            return 0
        print(f"{args.binary} is not the measured code. `warmtuner show` says how to build that.")
        return 1
    compiler = which(os.environ.get("WARMTUNER_CC") or "gcc")
    installed = identity(compiler) if compiler else "missing"
    blocks = ("\n".join(profile_lines(p, root, installed, args.all)) for p in profiles)
    print("\n\n".join(blocks))
    return 0

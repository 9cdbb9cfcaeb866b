"""`warmtuner show`."""

import argparse
import os
from pathlib import Path
from typing import TYPE_CHECKING

from wt_build.core.errors import UserError

if TYPE_CHECKING:
    from wt_build.core.profile import Profile


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "binary", nargs="?", type=Path, help="exit with 0 if this is the measured code, else 1"
    )
    parser.add_argument("--all", action="store_true", help="list every unit")


def _show_archive(archive: Path, profiles: list[Profile]) -> int:
    from wt_build.build.changes import members_code

    units = [unit.facts for profile in profiles for unit in profile.tuned_units.values()]
    if not any("code" in facts for facts in units):
        raise UserError("this profile does not know its objects' code. Run `warmtuner tune`.")
    members = members_code(archive)
    codes, names = ({facts.get(key) for facts in units} for key in ("code", "object"))
    tuned = {name for name, code in members if code in codes}
    if missed := sorted({name for name, _ in members if name in names} - tuned):
        print(f"{archive} lacks the tuned code of {', '.join(missed)}. See `warmtuner show`.")
    elif tuned:
        print(f"{archive} holds the tuned code of {', '.join(sorted(tuned))}.")
    else:
        print(f"{archive} holds none of the tuned units.")
    return int(bool(missed or not tuned))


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
        from wt_build.toolchain.elf import is_archive, is_elf

        if is_archive(args.binary):
            return _show_archive(args.binary, profiles)
        if not is_elf(args.binary):
            raise UserError(
                f"{args.binary} is not an ELF file or an archive. Name the program or library."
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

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
    blocks = (profile_lines(p, root, _installed(p.compiler), args.all) for p in profiles)
    print("\n\n".join(map("\n".join, blocks)))
    return 0


def _installed(tuned_for: str) -> str:
    """Where a project may use one of several, the one that fits."""
    from wt_build.shim.compilers import is_driver_name, which
    from wt_build.toolchain.detection import identity

    family, version, _ = tuned_for.split()
    named = os.environ.get("WARMTUNER_CC")
    usual = filter(is_driver_name, [family, f"{family}-{version.partition('.')[0]}"])
    found = [identity(path) for path in map(which, [named] if named else usual) if path]
    return tuned_for if tuned_for in found else next(iter(found), "missing")

"""Whether the programs in a tree are the code that was measured."""

import os
from collections.abc import Iterator
from pathlib import Path

from wt_build.errors import UserError
from wt_build.project.profile import Profile, read_profiles
from wt_build.shim import process
from wt_build.shim.switches import Switches
from wt_build.shim.units import BUILD_FOLDER
from wt_build.toolchain.elf import code_hash


def measured_as(binary: Path, profiles: list[Profile]) -> tuple[Profile, str] | None:
    code = code_hash(binary)
    named = (
        (p, name) for p in profiles for name, measured in p.products.items() if measured == code
    )
    return next(named, None)


def unmeasured_products(root: Path, profiles: list[Profile], folders: list[Path]) -> Iterator[Path]:
    """Products that exist, in `root` or in one of the build `folders`, with other code."""
    for name in sorted({name for profile in profiles for name in profile.products}):
        inside = name.removeprefix(BUILD_FOLDER + "/")
        for path in dict.fromkeys(
            Path(os.path.realpath(f / inside)) for f in ([root] if inside == name else folders)
        ):
            if path.is_file() and not measured_as(path, profiles):
                yield path


def check_products(root: Path, folders: list[Path]) -> int:
    """After a build: say so if it left untuned programs, as an up-to-date tree does."""
    try:
        profiles = read_profiles(root)
    except UserError:
        return 0  # The shim has said it, or failed in strict mode.
    # Where sources were edited the shim has said why, and the code is bound to differ.
    current = [profile for profile in profiles if not profile.stale_parts(root)]
    names = [os.path.relpath(path) for path in unmeasured_products(root, current, folders)]
    if not names:
        return 0
    step = next((p.facts["rebuild"] for p in current if "rebuild" in p.facts), "")
    process.say(
        f"{', '.join(names)} is not the measured code. If it was built before the profile, "
        f"rebuild from clean{': ' * bool(step)}{step}"
    )
    return int(Switches(str(root)).strict)

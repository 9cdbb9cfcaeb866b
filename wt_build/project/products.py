"""Whether the programs in a tree are the code that was measured."""

import os
from collections.abc import Iterator
from pathlib import Path

from wt_build.project.profile import Profile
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

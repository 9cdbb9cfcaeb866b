"""Whether the programs in a tree are the code that was measured."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from wt_build.core.profile import FINGERPRINT, Profile
from wt_build.core.units import BUILD_FOLDER
from wt_build.toolchain.elf import code_hash


def measured_as(binary: Path, profiles: list[Profile]) -> tuple[Profile, str] | None:
    code = code_hash(binary)
    products = [(profile, name) for profile in profiles for name in profile.products]
    if same := next((pair for pair in products if pair[0].products[pair[1]] == code), None):
        return same
    from wt_build.toolchain.fingerprint import fingerprint  # Slow, and seldom needed.

    code = fingerprint(binary)
    return next(
        ((p, name) for p, name in products if p.facts.get(FINGERPRINT + name) == code), None
    )


def is_measured(files: Iterable[Path], profile: Profile) -> bool:
    """Whether these are all of its products, wherever they were built."""
    found = [measured_as(file, [profile]) for file in files]
    codes = {profile.products[pair[1]] for pair in found if pair}
    return all(found) and codes == set(profile.products.values())


def unmeasured_products(root: Path, profiles: list[Profile], folders: list[Path]) -> Iterator[Path]:
    """Products that exist, in `root` or in one of the build `folders`, with other code."""
    for name in sorted({name for profile in profiles for name in profile.products}):
        inside = name.removeprefix(BUILD_FOLDER + "/")
        for path in dict.fromkeys(
            Path(os.path.realpath(f / inside)) for f in ([root] if inside == name else folders)
        ):
            if path.is_file() and not measured_as(path, profiles):
                yield path

"""Which toolchain a compiler belongs to."""

from collections.abc import Callable
from functools import cache

from wt_build.toolchain.clang.toolchain import Clang
from wt_build.toolchain.gcc.toolchain import Gcc
from wt_build.toolchain.interface import Toolchain
from wt_build.toolchain.probing import identity

__all__ = ["SUPPORTED", "identity", "toolchain_of"]

SUPPORTED = "GCC 11 or later, or Clang 14 or later"
_FAMILIES: dict[str, tuple[Callable[[str], Toolchain], int]] = {
    "gcc": (Gcc, 11),
    "clang": (Clang, 14),
}


@cache
def toolchain_of(compiler: str) -> Toolchain | None:
    """None for a compiler that cannot be tuned."""
    family, version, _ = identity(compiler).split()
    if family not in _FAMILIES:
        return None
    toolchain, oldest = _FAMILIES[family]
    return toolchain(compiler) if int(version.partition(".")[0]) >= oldest else None

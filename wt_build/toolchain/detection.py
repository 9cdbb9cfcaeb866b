"""Which toolchain a compiler belongs to."""

from functools import cache

from wt_build.toolchain.gcc.queries import identity, is_supported
from wt_build.toolchain.gcc.toolchain import Gcc
from wt_build.toolchain.interface import Toolchain

__all__ = ["identity", "toolchain_of"]


@cache
def toolchain_of(compiler: str) -> Toolchain | None:
    """None for a compiler that cannot be tuned."""
    return Gcc(compiler) if is_supported(identity(compiler)) else None

"""Carries out a tuned compile by Clang."""

import os

from wt_build.core import files
from wt_build.core.call import Call
from wt_build.core.clang_flags import Rewrite
from wt_build.core.halves import HalvesError
from wt_build.core.llvm.compiling import compile_tuned
from wt_build.shim import process


def compile_rewritten(
    call: Call, rewrite: Rewrite, half: str, argv: list[str]
) -> tuple[int, bytes]:
    """Gives the status and the diagnostics."""
    os.mkdir(scratch := files.temporary_name(), 0o700)

    def run(args: list[str]) -> tuple[int, bytes]:
        if len(args) > 1000:
            from wt_build.core.response import write_words

            args = [write_words(f"{scratch}/args", args)]
        return process.run([*argv, *args], quietly=True)

    try:
        return 0, compile_tuned(call, rewrite, half, call.output, scratch, run)
    except HalvesError as error:
        return error.status, error.printed
    finally:
        files.remove_tree(scratch)

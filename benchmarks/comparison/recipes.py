"""The hand recipes, built through a `gcc` that adds the flags and owes nothing to the shim."""

import contextlib
import itertools
import os
import shlex
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from harness import shell

# With contraction, -march=native would change results and be ruled out.
_PARTS = {"native": "-march=native -ffp-contract=off", "LTO": "-flto=auto", "PGO": ""}
_POLLY = {"Polly": "-mllvm -polly -Qunused-arguments"}
# Without the last two, counts from an earlier release can stop the build.
_WITH_COUNTS = "-fprofile-use -Wno-coverage-mismatch -fprofile-correction"
# The system's may be too old for a Clang's bitcode.
_ARCHIVERS = ("ar", "ranlib", "llvm-ar", "llvm-ranlib")
RECIPES = [
    "-O2",
    *(" ".join(["-O3", *mix]) for size in range(4) for mix in itertools.combinations(_PARTS, size)),
]


@contextlib.contextmanager
def standing_in(compiler: str, flags: str) -> Iterator[str]:
    """A PATH on which GCC's names run `compiler`, with `flags` last."""
    is_clang = "clang" in compiler
    cxx = compiler.replace("clang", "clang++") if is_clang else compiler.replace("gcc", "g++")
    lines = dict.fromkeys(("cc", "gcc"), compiler) | dict.fromkeys(("c++", "g++"), cxx)
    archivers = {
        n: compiler.replace("clang", "llvm-" + n.removeprefix("llvm-")) for n in _ARCHIVERS
    }
    lines |= archivers if is_clang else {}
    with tempfile.TemporaryDirectory() as folder:
        for name, program in lines.items():
            path, stand_in = shutil.which(program), Path(folder, name)
            if flags and name not in _ARCHIVERS:
                stand_in.write_text(f'#!/bin/sh\nexec {shlex.quote(path)} "$@" {flags}\n')
                stand_in.chmod(0o755)
            else:
                stand_in.symlink_to(path)
        yield f"{folder}:{os.environ['PATH']}"


def build_by_hand(
    recipe: str,
    build: str,
    run: str,
    tree: Path,
    after_training: Callable[[], object] = list,
    compiler: str = "gcc",
) -> None:
    level, *parts = recipe.split()
    flags = [level, "-w", *((_PARTS | _POLLY)[part] for part in parts)]

    def build_with(added: str) -> None:
        with standing_in(compiler, " ".join([*flags, added])) as path:
            shell(r"find . -type f -regex '.*\.\(c\|cc\|cpp\|cxx\)' -exec touch {} +", tree)
            shell(build, tree, PATH=path, MAKEFLAGS="-j2")

    if "clang" in compiler and (tree / "libtool").exists():  # Its nm may be too old as well.
        shell(f"sed -i 's|^NM=.*|NM={compiler.replace('clang', 'llvm-nm')}|' libtool", tree)
    if "PGO" not in parts:
        build_with("")
    elif "clang" in compiler:
        build_with(f"-fprofile-generate={tree}/counts")
        shell(f"{run} && {compiler.replace('clang', 'llvm-profdata')} merge counts -o merged", tree)
        build_with(f"-fprofile-use={tree}/merged")
    else:
        build_with("-fprofile-generate")
        shell(run, tree)
        after_training()
        build_with(_WITH_COUNTS)

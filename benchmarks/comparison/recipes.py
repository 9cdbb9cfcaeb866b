"""The hand recipes, built through a `gcc` that adds the flags and owes nothing to the shim."""

import itertools
import os
import shlex
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from harness import shell

# With contraction, -march=native would change results and be ruled out.
_PARTS = {"native": "-march=native -ffp-contract=off", "LTO": "-flto=auto", "PGO": ""}
# Without the last two, counts from an earlier release can stop the build.
_WITH_COUNTS = "-fprofile-use -Wno-coverage-mismatch -fprofile-correction"
RECIPES = [
    "-O2",
    *(" ".join(["-O3", *mix]) for size in range(4) for mix in itertools.combinations(_PARTS, size)),
]


def build_by_hand(
    recipe: str, build: str, run: str, tree: Path, after_training: Callable[[], object] = list
) -> None:
    level, *parts = recipe.split()
    flags = " ".join([level, "-w", *(_PARTS[part] for part in parts)])
    trained = [("-fprofile-generate", run), (_WITH_COUNTS, "true")]
    with tempfile.TemporaryDirectory() as wrappers:
        for added, then in trained if "PGO" in parts else [("", "true")]:
            for name in ("cc", "gcc", "c++", "g++"):
                line = f'exec {shlex.quote(shutil.which(name))} "$@" {flags} {added}'
                Path(wrappers, name).write_text(f"#!/bin/sh\n{line}\n")
                Path(wrappers, name).chmod(0o755)
            shell(r"find . -type f -regex '.*\.\(c\|cc\|cpp\|cxx\)' -exec touch {} +", tree)
            shell(build, tree, PATH=f"{wrappers}:{os.environ['PATH']}", MAKEFLAGS="-j2")
            shell(then, tree)
            if then == run:
                after_training()

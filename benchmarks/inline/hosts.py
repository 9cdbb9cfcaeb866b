"""Builds TinyCC and chibicc from Debian's source packages, as they are and with the inliner."""

import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from benchmarks.debian_source import unpack_upstream
from wt_build.inline.install import HOSTS, install

PACKAGES = {"tinycc": "tcc", "chibicc": "chibicc"}
SUITE = "trixie"
EVERYTHING = "-finline-size=1000000"


class Compiler(NamedTuple):
    host: str
    tree: Path

    def command(self, *options: str | Path) -> list[str]:
        program = str(self.tree / PACKAGES[self.host])
        own = [f"-B{self.tree}", f"-I{self.tree}/include"] if self.host == "tinycc" else []
        return [program, *own, *map(str, options)]

    def run(self, *options: str | Path, cwd: Path) -> subprocess.CompletedProcess[str]:
        command = self.command(*options)
        return subprocess.run(command, cwd=cwd, capture_output=True, text=True, errors="replace")


def unpack(host: str, tree: Path) -> Path:
    return unpack_upstream(PACKAGES[host], tree, SUITE)


def build(host: str, folder: Path, *, hooked: bool) -> Compiler:
    """By the compiler's usual build, unless `folder` has it already."""
    tree = folder.resolve() / (host if hooked else f"{host}-stock")
    if not (tree / "built").exists():
        shutil.rmtree(tree, ignore_errors=True)
        unpack(host, tree)
        if hooked:
            install(host, tree)
        done = subprocess.run(
            f"{HOSTS[host].build} -j2", shell=True, cwd=tree, capture_output=True, text=True
        )
        if done.returncode:
            raise SystemExit(f"{host} did not build:\n{done.stderr[-3000:]}")
        (tree / "built").touch()
    return Compiler(host, tree)

"""Builds TinyCC and chibicc from Debian's source packages, as they are and with the inliner."""

import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_cache_path

from benchmarks.debian_source import unpack_upstream
from wt_build.inline.install import HOSTS, install

PACKAGES = {"tinycc": "tcc", "chibicc": "chibicc"}
SUITE = "trixie"
_KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
EVERYTHING = "-finline-size=1000000"


class Compiler(NamedTuple):
    host: str
    tree: Path

    def command(self, *options: str | Path) -> list[str]:
        program = str(self.tree / PACKAGES[self.host])
        own = [f"-B{self.tree}", f"-I{self.tree}/include"] if self.host == "tinycc" else []
        return [program, *own, *map(str, options)]

    def run(self, *options: str | Path, cwd: Path) -> "subprocess.CompletedProcess[str]":
        command = self.command(*options)
        return subprocess.run(command, cwd=cwd, capture_output=True, text=True, errors="replace")


def _download(packages: list[str]) -> None:
    """Into the cache that `unpack_upstream` reads, with apt's own lists left as they are."""
    cache = user_cache_path("warmtuner") / "sources"
    missing = [name for name in packages if not any((cache / name).glob("*.orig.tar.*"))]
    if not missing:
        return
    ask = ["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)"]
    known = subprocess.check_output(ask, text=True).split()
    mirror = next((uri for uri in known if not uri.endswith("-security/") and "debian" in uri), "")
    if not mirror:
        raise SystemExit("The compilers' sources come from Debian, and apt knows no mirror of it.")
    with tempfile.TemporaryDirectory() as state:
        Path(state, "sources.list").write_text(
            f"deb-src [signed-by={_KEYRING}] {mirror} {SUITE} main"
        )
        Path(state, "lists").mkdir()
        settings = [f"Etc::SourceList={state}/sources.list", "Etc::SourceParts=/dev/null"]
        settings += [f"State::Lists={state}/lists", f"Cache={state}"]
        apt = ["apt-get", "-qq", *(f"-oDir::{setting}" for setting in settings)]
        subprocess.run([*apt, "update"], check=True)
        for name in missing:
            (cache / name).mkdir(parents=True, exist_ok=True)
            fetch = [*apt, "source", "--download-only", "--only-source", name]
            subprocess.run(fetch, cwd=cache / name, check=True, stdout=subprocess.DEVNULL)


def unpack(host: str, tree: Path) -> Path:
    _download(list(PACKAGES.values()))
    return unpack_upstream(PACKAGES[host], tree)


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

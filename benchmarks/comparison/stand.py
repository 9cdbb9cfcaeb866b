"""Checks and times finished builds of one workload, without the tuner's own measuring code."""

import hashlib
import shutil
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

from harness import interleave


class Stand:
    """Every build is made and run in one folder, and only its `products` are kept."""

    def __init__(self, workload: Path, folder: Path, products: list[str]) -> None:
        self._workload, self._builds, self._products = workload, folder / "builds", products
        self.tree = folder / "tree"

    def reset(self) -> Path:
        shutil.rmtree(self.tree, ignore_errors=True)
        return shutil.copytree(self._workload, self.tree, symlinks=True)

    def has(self, name: str) -> bool:
        return (self._builds / name).exists()

    def keep(self, name: str, files: list[Path] | None = None) -> None:
        """By default, the products that are in the tree now."""
        unfinished = self._builds / "unfinished"
        unfinished.mkdir(parents=True, exist_ok=True)
        for number, file in enumerate(files or [self.tree / p for p in self._products]):
            shutil.copy(file, unfinished / str(number))
        shutil.rmtree(self._builds / name, ignore_errors=True)
        unfinished.rename(self._builds / name)

    def _install(self, name: str) -> None:
        for number, product in enumerate(self._products):
            (self.tree / product).unlink(missing_ok=True)
            shutil.copy(self._builds / name / str(number), self.tree / product)

    def _run(self, command: str) -> tuple[float, tuple[int, bytes]]:
        with tempfile.TemporaryFile() as output:
            started = time.perf_counter()
            done = subprocess.run(command, shell=True, cwd=self.tree, stdout=output)
            seconds = time.perf_counter() - started
            output.seek(0)
            return seconds, (done.returncode, hashlib.file_digest(output, "sha1").digest())

    def _results(self, name: str, command: str) -> object:
        """The exit status, standard output and the files written."""

        def written_at() -> dict[Path, int]:
            return {p: p.stat().st_mtime_ns for p in self.tree.rglob("*") if p.is_file()}

        self._install(name)
        before = written_at()
        _, printed = self._run(f"ulimit -t 60; {command}")
        return printed, {p: p.read_bytes() for p, at in written_at().items() if before.get(p) != at}

    def time(self, names: list[str], command: str, rounds: int) -> dict[str, list[float]]:
        """Interleaved times of those that always gave the results of the first."""
        expected = self._results(names[0], command)
        right = [name for name in names if self._results(name, command) == expected]
        wrong = set()

        def run(name: str) -> float:
            self._install(name)
            seconds, printed = self._run(command)
            wrong.update([name] * (printed != expected[0]))
            return seconds

        times = interleave({name: partial(run, name) for name in right}, rounds)
        return {name: seconds for name, seconds in times.items() if name not in wrong}

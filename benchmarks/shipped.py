"""Tunes servers, Python extensions and CPython, and times each beside its hand recipe."""

import argparse
import contextlib
import os
import re
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import psutil
import tomlkit
from comparison.recipes import build_by_hand, standing_in
from harness import RESULTS, figure, interleave, once, print_table, ratio, shell, tune
from shipped_programs import SHIPPED, Shipped

ARMS = ("own", "control", "by hand", "tuned")
# Tried on top of the tuned build. BOLT cannot follow a computed goto in a PIE.
_SKIPPED = "_PyEval_EvalFrameDefault.*,sre_ucs.*,ExecInterpExpr.*"
_BOLT = f"llvm-bolt-19 -reorder-functions=hfsort -skip-funcs={_SKIPPED}"
LAYOUTS = {"function order": _BOLT, "BOLT": f"{_BOLT} -reorder-blocks=ext-tsp -split-functions"}


def from_pypi(name: str, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--no-binary", name, name]
        shell(pip, Path(scratch))
        folder.mkdir(parents=True)
        shell(f"tar -xf {scratch}/*.tar.gz --strip-components=1 --no-same-owner", folder)


def compiler_seconds(command: str, tree: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    shell(command, tree)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])


class Trial:
    """Every build is made in one folder, each from the same configured tree."""

    def __init__(self, name: str, shipped: Shipped) -> None:
        self._name, self._shipped, self._program = name, shipped, shipped.program
        self._top = RESULTS / "shipped" / name
        self.tree, self._fresh = self._top / "tree", self._top / "fresh"

    def _reset(self) -> None:
        shutil.rmtree(self.tree, ignore_errors=True)
        shell(["cp", "-a", str(self._fresh), str(self.tree)], self._top)

    def _keep(self, arm: str) -> None:
        shutil.copy(next(self.tree.glob(self._shipped.product)), self._top / arm)

    @property
    def _whole_run(self) -> str:
        run, settings = self._program.run, self._shipped.settings
        if "serve" not in settings:
            return run
        waiting = f"until {settings['ready']}; do sleep 0.1; done"
        return f"{settings['serve']} & {waiting}; {run}; kill $!; wait"

    def own(self) -> None:
        shutil.rmtree(self._top, ignore_errors=True)
        fetch = from_pypi if self._shipped.is_from_pypi else None
        self._program.unpack(self._name, self.tree, fetch=fetch)
        shell(self._program.configure, self.tree)
        shell(["cp", "-a", str(self.tree), str(self._fresh)], self._top)
        shell(self._program.build, self.tree)
        for arm in ("own", "control"):
            self._keep(arm)

    def by_hand(self) -> float:
        """Gives the CPU time of the project's own recipe."""
        self._reset()
        seconds = 0.0
        if self._shipped.rival:
            seconds = compiler_seconds(self._shipped.rival, self.tree)
        else:
            build = f"{self._shipped.first_step} && {self._program.build}"
            build_by_hand("-O3 LTO PGO", build, self._whole_run, self.tree)
        self._keep("by hand")
        return seconds

    def tuned(self) -> dict[str, Any]:
        self._reset()
        settings = {"build": self._program.build, "run": self._program.run} | self._shipped.settings
        (self.tree / "warmtuner.toml").write_text(tomlkit.dumps(settings))
        return tune(self.tree)

    def rebuilt(self, report: dict[str, Any]) -> float:
        seconds = compiler_seconds(report["rebuild"] or self._program.build, self.tree)
        self._keep("tuned")
        if report["rebuild"]:
            shell(["warmtuner", "show", str(self._top / "tuned")], self.tree)
        return seconds

    def tested(self) -> str:
        return shell(["warmtuner", "exec", "--", "sh", "-c", self._program.test], self.tree)[-300:]

    def laid_out(self) -> list[str]:
        """Gives the layouts that BOLT could make."""
        if not self._shipped.linked:
            return []
        (self.tree / self._shipped.linked).unlink()
        with standing_in("gcc", "-Wl,--emit-relocs") as path:
            shell(
                ["warmtuner", "exec", "--", "sh", "-c", self._program.build], self.tree, PATH=path
            )
        record = "perf record -q -e cpu-clock:u -c 40000 -o samples"
        shell([*record.split(), "sh", "-c", self._whole_run], self.tree)
        product = self._shipped.product
        shell(f"llvm-bolt-19 -aggregate-only -nl -p samples -o counts {product}", self.tree)
        for name, command in LAYOUTS.items():
            shell(
                [*command.split(), "-data=counts", product, "-o", str(self._top / name)], self.tree
            )
        return list(LAYOUTS)

    @contextlib.contextmanager
    def _serving(self) -> Iterator[psutil.Process]:
        settings, quiet = self._shipped.settings, subprocess.DEVNULL
        options = {"shell": True, "cwd": self.tree, "stdout": quiet, "stderr": quiet}
        if (self._fresh / "data").exists():
            shell(f"rm -r data && cp -a {self._fresh}/data .", self.tree)
        with psutil.Popen(f"exec {settings['serve']}", **options) as server:
            try:
                while subprocess.run(settings["ready"], **options).returncode:
                    time.sleep(0.02)
                yield server
            finally:
                server.terminate()

    def _run(self, arm: str, tails: list[float]) -> float:
        """A server's cost is its CPU time."""
        (product := next(self.tree.glob(self._shipped.product))).unlink()
        shutil.copy(self._top / arm, product)
        if "serve" not in self._shipped.settings:
            started = time.perf_counter()
            shell(self._program.run, self.tree)
            return time.perf_counter() - started
        with self._serving() as server:

            def spent() -> float:
                return sum(sum(p.cpu_times()[:4]) for p in (server, *server.children()))

            before, printed = spent(), shell(self._program.run, self.tree)
            time.sleep(0.05)  # For a worker to end.
            found = re.findall(self._shipped.settings["guard"], printed, re.MULTILINE)
            tails.append(statistics.geometric_mean(map(float, found)))
            return spent() - before

    def timed(self, arms: list[str], rounds: int) -> dict[str, Any]:
        tails: dict[str, list[float]] = {arm: [] for arm in arms}
        costs = interleave({arm: partial(self._run, arm, tails[arm]) for arm in arms}, rounds)
        return {"costs": costs, "tails": tails}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", choices=SHIPPED)
    parser.add_argument("--rounds", type=int, default=50)
    parser.add_argument("--only-rivals", action="store_true", help="stop before anything is timed")
    os.environ.setdefault("SOURCE_DATE_EPOCH", "0")  # Or Redis embeds the time of each build.
    args, rows = parser.parse_args(), []
    for name in args.programs or SHIPPED:
        trial, place = Trial(name, SHIPPED[name]), f"shipped/{name}"
        once(f"{place}-own", trial.own)
        rival_seconds = once(f"{place}-by-hand", trial.by_hand)
        if args.only_rivals:
            continue
        report = once(f"{place}-tuned", trial.tuned)
        seconds = once(f"{place}-rebuilt", partial(trial.rebuilt, report))
        once(f"{place}-tested", trial.tested)
        arms = [*ARMS, *once(f"{place}-laid-out", trial.laid_out)]
        found = once(f"{place}-timed", partial(trial.timed, arms, args.rounds))
        costs, tails = found["costs"], found["tails"]
        row = [figure(ratio(costs["own"], costs[arm])) for arm in ARMS[1:]]
        row.append(figure(ratio(costs["by hand"], costs["tuned"])))
        row.append(figure(ratio(tails["by hand"], tails["tuned"])) if tails["own"] else "")
        row += [figure(ratio(costs["tuned"], costs[n])) if n in costs else "" for n in LAYOUTS]
        rows.append([name, *row, f"{seconds / rival_seconds:.2f}" if rival_seconds else ""])
    heading = ["Control", "By hand", "WarmTuner", "Over by hand", "p99, times as low"]
    heading += [*(f"{name} on top" for name in LAYOUTS), "Build time"]
    print_table(["", *heading], rows)


if __name__ == "__main__":
    main()

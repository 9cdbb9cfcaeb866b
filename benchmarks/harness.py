"""What the benchmarks share. Timing here is independent of the tuner's own."""

import json
import math
import os
import random
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from scipy import stats

RESULTS = Path(os.environ.get("WARMTUNER_RESULTS", Path(__file__).parent / "results")).resolve()


def shell(command: str | list[str], folder: Path, **variables: str) -> str:
    done = subprocess.run(
        command,
        shell=isinstance(command, str),
        cwd=folder,
        env=os.environ | variables,
        capture_output=True,
    )
    printed = done.stdout.decode(errors="replace")
    if done.returncode:
        raise SystemExit(
            f"`{command}` failed in {folder}:\n{printed[-3000:]}{done.stderr.decode()[-3000:]}"
        )
    return printed


def fresh_folder(name: str) -> Path:
    """A place for a benchmark's trees, which stay for a look afterwards."""
    folder = RESULTS / "trees" / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def once(name: str, measure: Callable[[], Any], folder: Path = RESULTS) -> Any:
    """Results are kept as they come, so a benchmark resumes. Delete one to measure it again."""
    path = folder / f"{name}.json"
    if not path.exists():
        result = measure()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(result, indent=1))
    return json.loads(path.read_text())


def tune(folder: Path, *options: str) -> dict[str, Any]:
    """The tuner's own report, with the wall time as seen from outside."""
    started = time.monotonic()
    printed = subprocess.run(
        ["warmtuner", "tune", "--json", *options], cwd=folder, stdout=subprocess.PIPE, check=True
    )
    return dict(json.loads(printed.stdout), wall=time.monotonic() - started)


def interleave(arms: dict[str, Callable[[], float]], rounds: int) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {name: [] for name in arms}
    order = random.Random(0)
    for _ in range(rounds):
        for name in order.sample(list(arms), len(arms)):
            times[name].append(arms[name]())
    return times


def seconds_of(command: str | list[str], folder: Path, output: Any = subprocess.DEVNULL) -> float:
    started = time.perf_counter()
    subprocess.run(command, shell=isinstance(command, str), cwd=folder, stdout=output, check=True)
    return time.perf_counter() - started


def ratio(reference: list[float], contender: list[float]) -> list[float]:
    """The geometric mean of the paired ratios, then the ends of its 95% interval."""
    logs = [math.log(a / b) for a, b in zip(reference, contender, strict=True)]
    interval = stats.ttest_1samp(logs, 0).confidence_interval()
    return [math.exp(value) for value in (sum(logs) / len(logs), interval.low, interval.high)]


def time_trees(trees: dict[str, Path], command: str, rounds: int) -> dict[str, list[float]]:
    """Times `command` in each tree, and requires the same output from all."""
    outputs = set()

    def run(tree: Path) -> float:
        with tempfile.TemporaryFile() as output:
            seconds = seconds_of(command, tree, output)
            output.seek(0)
            outputs.add(hash(output.read()))
        return seconds

    times = interleave({name: lambda tree=tree: run(tree) for name, tree in trees.items()}, rounds)
    if len(outputs) != 1:
        raise SystemExit(f"`{command}` gave different outputs in {list(trees)}")
    return times


def figure(measured: list[float]) -> str:
    return "{:.3f} ({:.3f} to {:.3f})".format(*measured)


def print_table(heading: list[str], rows: list[list[Any]]) -> None:
    for row in (heading, ["---"] * len(heading), *rows):
        print("| " + " | ".join(map(str, row)) + " |")

"""Samples a run with perf, to see in which functions its time goes."""

import os
import re
import shutil
from collections import Counter
from pathlib import Path

from wt_build.build.artifact import Artifact, TrialError
from wt_build.measure.server import ATTACHING
from wt_build.measure.workload import Workload
from wt_build.sandbox.workspace import Workspace

# By symbol and binary.
type Samples = Counter[tuple[str, Path]]

# Enough to tell a unit with a 500th of the time from one with none, at rates that perf keeps up.
_WANTED_SAMPLES, _SHORTEST_PERIOD, _LONGEST_PERIOD = 4000, 40_000, 250_000
_SAMPLE = re.compile(r"^\s*[0-9a-f]+ (\S+) \((.*)\)$", re.MULTILINE)


def _nanoseconds_between_samples(run_seconds: float) -> int:
    return min(max(int(1e9 * run_seconds / _WANTED_SAMPLES), _SHORTEST_PERIOD), _LONGEST_PERIOD)


def seconds_of_sample(workload: Workload) -> float:
    return _nanoseconds_between_samples(workload.usual_seconds) / 1e9


def parse_samples(script_output: str) -> Counter[tuple[str, str]]:
    """Counts by symbol and binary, from `perf script -F ip,sym,dso`."""
    return Counter(_SAMPLE.findall(script_output))


def sample(
    workspace: Workspace, workload: Workload, artifact: Artifact, is_checked: bool
) -> Samples:
    """Raises TrialError, also where perf is missing or not allowed."""
    data, period = workspace.new_folder(), _nanoseconds_between_samples(workload.usual_seconds)
    record = f"perf record -q -N -B --no-bpf-event -e cpu-clock:u -c {period} {ATTACHING}"
    # One file for each command, named by its shell's process id.
    wrapper = ["sh", "-c", f'exec {record} -o "$0/$$" -- "$@"', str(data)]
    counted: Counter[tuple[str, str]] = Counter()
    try:
        workload.run_slowly(artifact, wrapper, is_checked)
        for file in list(data.iterdir()):
            script = ["perf", "script", "-f", "-i", str(file), "--no-demangle", "-F", "ip,sym,dso"]
            printed = file.with_suffix(".txt")
            if workspace.run(script, env={"DEBUGINFOD_URLS": ""}, stdout=printed).ok:
                counted += parse_samples(os.fsdecode(printed.read_bytes()))
    finally:
        shutil.rmtree(data)
    if not counted:
        raise TrialError("the profiler saw nothing")
    places = {binary: workspace.host(binary) for binary in {binary for _, binary in counted}}
    return Counter({(symbol, places[binary]): n for (symbol, binary), n in counted.items()})


def by_function(samples: Samples, artifact: Artifact) -> Counter[str]:
    """Within the artifact. A function's clones and parts count as itself."""
    found: Counter[str] = Counter()
    for (symbol, binary), count in samples.items():
        found[symbol.partition(".")[0]] += count * (binary in artifact.files)
    return +found

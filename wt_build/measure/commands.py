"""Runs a workload's commands once, and notes what each costs and the figures that it prints."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from wt_build.measure.instructions import InstructionCounter
from wt_build.measure.measurement import Figure, FigureError, Scoring
from wt_build.measure.outputs import Outputs
from wt_build.measure.server import PROCESSES
from wt_build.sandbox.result import Result
from wt_build.sandbox.service import Service
from wt_build.sandbox.workspace import Workspace

MAX_METRIC_BYTES = 64 << 20
# For a server that did nothing, since ratios are taken.
_LEAST_SECONDS = 1e-6


@dataclass
class Run:
    """`seconds`, `costs` and `figures` are by command.

    `unreadable` says what is wrong with a figure, and `problem` with the server.
    """

    last: Result
    command: str
    outputs: Outputs
    seconds: list[float] = field(default_factory=list)
    costs: list[float] = field(default_factory=list)
    figures: list[list[Figure]] = field(default_factory=list)
    guarded: list[float] = field(default_factory=list)
    unreadable: str = ""
    problem: str = ""
    all_seconds: float = 0.0

    @property
    def shape(self) -> list[int]:
        """Which figures it printed."""
        return [*map(len, self.figures), *map(bool, self.guarded)]


@dataclass(frozen=True)
class Commands:
    """All of them print to the file `stdout`."""

    workspace: Workspace
    lines: list[str]
    scoring: Scoring
    counter: InstructionCounter | None
    stdout: Path

    def _run_one(
        self, run: Run, timeout: float, wrapper: Sequence[str], service: Service | None
    ) -> None:
        argv = [*wrapper, "sh", "-c", self.workspace.relocated(run.command)]
        listed = ",".join(str(each.pid) for each in service.processes) if service else ""
        before = service.cpu_seconds if service else 0.0
        run.last = self.workspace.run(argv, None, {PROCESSES: listed}, timeout, stdout=self.stdout)
        cost = max(service.cpu_seconds - before, _LEAST_SECONDS) if service else run.last.seconds
        run.seconds.append(run.last.seconds)
        run.costs.append(self.counter.take() if self.counter else cost)

    def run(
        self, run: Run, timeout: float, wrapper: Sequence[str], service: Service | None
    ) -> bytes | None:
        """Where figures are read, returns what they printed less those."""
        rest, start, errors = b"", 0, ""
        for run.command in self.lines:
            self._run_one(run, timeout - sum(run.seconds), wrapper, service)
            if not run.last.ok:
                break
            if not self.scoring.reads_figures:
                continue
            if self.stdout.stat().st_size > MAX_METRIC_BYTES:
                run.unreadable = f"it prints more than {MAX_METRIC_BYTES >> 20} MB"
                continue
            printed, errors = self.stdout.read_bytes(), f"{errors}\n{run.last.stderr}"
            try:
                figures, text = self.scoring.read(os.fsdecode(printed[start:]))
                run.figures.append(figures or self.scoring.read(run.last.stderr)[0])
                run.guarded = self.scoring.read_guards(os.fsdecode(printed) + errors)
                rest, start = rest + os.fsencode(text), len(printed)
            except FigureError as error:
                run.unreadable = str(error)
        return rest if self.scoring.reads_figures else None

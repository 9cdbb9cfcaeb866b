"""Builds and times for the peers, with the same replayed compiles and output check as ours."""

import contextlib
import math
import statistics
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from comparison.entries import O3, Choice, Entry, leaders_at_moments
from wt_build.build.artifact import Artifact, TrialError
from wt_build.measure.budget import Budget
from wt_build.pipeline.profile.target import Target, find_target
from wt_build.pipeline.record.session import Session, record
from wt_build.sandbox.runners import CORES
from wt_build.settings import load_settings


@contextlib.contextmanager
def target_in(folder: Path) -> Iterator[tuple[Target, Session]]:
    with record(folder, load_settings(folder)) as session:
        target = find_target(session)
        if not target.is_replayed:
            raise SystemExit(f"the peers need a build that can be replayed, unlike {folder}'s")
        yield target, session


def build(target: Target, choice: Choice) -> Artifact:
    if choice.flags:
        flags = [*choice.flags.split(), "-w"]
        return target.builder.backend.with_flags(dict.fromkeys(target.units.values(), flags))
    return target.builder.build(frozenset(choice.decisions))


class Arena:
    """Raises Cancelled once the budget is spent. The lowest mean seen is the answer."""

    def __init__(self, target: Target, session: Session, budget: Budget) -> None:
        self.target, self.session, self.budget = target, session, budget
        self._workload = session.baseline.workload
        self.compiler = target.toolchain.path
        self._timed: dict[str, float] = {}
        self._changes: list[tuple[float, Choice]] = []
        self._trials = 0
        self._best = math.inf
        (self.reference,) = self.measure([O3], 5)
        alarm = threading.Timer(budget.left, session.workspace.runners.cancel)
        alarm.daemon = True
        alarm.start()

    def _build(self, choice: Choice) -> Artifact | None:
        with contextlib.suppress(TrialError):
            return build(self.target, choice)
        return None

    def _time(self, choice: Choice, artifact: Artifact, runs: int) -> float:
        try:
            mean = statistics.fmean(self._workload.measure(artifact) for _ in range(runs))
        except TrialError:
            mean = math.inf
        if mean < self._best:
            self._best = mean
            self._changes.append((self.budget.spent, choice))
        return mean

    def measure(self, choices: list[Choice], runs: int, repeated: float = 0.0) -> list[float]:
        """Mean times: infinite for a failure, and any `repeated` for code that was timed before."""
        with ThreadPoolExecutor(CORES) as pool:
            artifacts = list(pool.map(self._build, choices))
        means = []
        for choice, artifact in zip(choices, artifacts, strict=True):
            if artifact and artifact.code in self._timed:
                means.append(repeated or self._timed[artifact.code])
            elif artifact:
                self._timed[artifact.code] = self._time(choice, artifact, runs)
                means.append(self._timed[artifact.code])
            else:
                means.append(math.inf)
            self._trials += 1
        return means

    def entry(self) -> Entry:
        leaders = leaders_at_moments(O3, self._changes, int(self.budget.seconds))
        return Entry(self.reference / self._best, self._trials, self.budget.spent, leaders)

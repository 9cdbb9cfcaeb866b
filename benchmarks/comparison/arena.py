"""Builds and times for the peers, with the same replayed compiles and output check as ours."""

import contextlib
import math
import statistics
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from comparison.entries import O3, Choice, Entry, leaders_at_moments
from wt_build.project.builders import Replay
from wt_build.project.settings import load_settings
from wt_build.project.variant import TrialError, Variant
from wt_build.sandbox.runners import CORES
from wt_build.tuning.baseline import Baseline, built
from wt_build.tuning.budget import Budget
from wt_build.tuning.subject import Subject


@contextlib.contextmanager
def subject_in(folder: Path) -> Iterator[tuple[Subject, Baseline]]:
    settings = load_settings(folder)
    with built(folder, settings) as (workspace, baseline):
        subject = Subject(workspace, settings, baseline)
        if not isinstance(subject.builder, Replay):
            raise SystemExit(f"the peers need a build that can be replayed, unlike {folder}'s")
        yield subject, baseline


def build(subject: Subject, choice: Choice) -> Variant:
    if choice.flags:
        flags = [*choice.flags.split(), "-w"]
        return subject.builder.with_flags(dict.fromkeys(subject.units.values(), flags))
    return subject.build(frozenset(choice.decisions))[1]


class Arena:
    """Raises Cancelled once the budget is spent. The lowest mean seen is the answer."""

    def __init__(self, subject: Subject, baseline: Baseline, budget: Budget) -> None:
        self.subject, self.budget, self._workload = subject, budget, baseline.workload
        self.compiler = subject.compiler_path
        self._timed: dict[str, float] = {}
        self._changes: list[tuple[float, Choice]] = []
        self._trials = 0
        self._best = math.inf
        (self.reference,) = self.measure([O3], 5)
        alarm = threading.Timer(budget.left, subject.workspace.runners.cancel)
        alarm.daemon = True
        alarm.start()

    def _build(self, choice: Choice) -> Variant | None:
        with contextlib.suppress(TrialError):
            return build(self.subject, choice)
        return None

    def _time(self, choice: Choice, variant: Variant, runs: int) -> float:
        try:
            mean = statistics.fmean(self._workload.time(variant) for _ in range(runs))
        except TrialError:
            mean = math.inf
        if mean < self._best:
            self._best = mean
            self._changes.append((self.budget.spent, choice))
        return mean

    def measure(self, choices: list[Choice], runs: int, repeated: float = 0.0) -> list[float]:
        """Mean times: infinite for a failure, and any `repeated` for code that was timed before."""
        with ThreadPoolExecutor(CORES) as pool:
            variants = list(pool.map(self._build, choices))
        means = []
        for choice, variant in zip(choices, variants, strict=True):
            if variant and variant.code in self._timed:
                means.append(repeated or self._timed[variant.code])
            elif variant:
                self._timed[variant.code] = self._time(choice, variant, runs)
                means.append(self._timed[variant.code])
            else:
                means.append(math.inf)
            self._trials += 1
        return means

    def entry(self) -> Entry:
        leaders = leaders_at_moments(O3, self._changes, int(self.budget.seconds))
        return Entry(self.reference / self._best, self._trials, self.budget.spent, leaders)

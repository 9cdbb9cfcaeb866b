"""Divides the budget, so that the winner can always be rebuilt and confirmed within it."""

import contextlib
import time
from collections.abc import Iterator

from wt_build.decisions import PROGRAM, Candidate, needing_plugin
from wt_build.project.records import compiler_seconds
from wt_build.project.variant import Variant
from wt_build.sandbox.runners import CORES
from wt_build.tuning.baseline import Baseline
from wt_build.tuning.budget import Budget

FEWEST_ROUNDS, MOST_ROUNDS = 6, 120
_CONFIRMING_SHARE, _SHRINKING_SHARE, _LATE_DUEL_SHARE = 0.1, 0.12, 0.01


class Schedule:
    def __init__(self, budget: Budget, baseline: Baseline, copying_seconds: float) -> None:
        self.budget = budget
        self.shrinking = False
        self._baseline = baseline
        self.copying_seconds = copying_seconds
        self._held_back = 0.0
        # Restoring files comes on top of the run itself.
        self._run_seconds = 1.1 * baseline.workload.round_seconds + 0.003
        self.longest_duel = max(8 * self._run_seconds, budget.seconds / 40)

    def time_to_race(self, contenders: int) -> float:
        searching = (contenders + 1) * self._baseline.workload.search_seconds
        return 2 * (contenders + 2) * self._run_seconds + searching

    @property
    def confirming_seconds(self) -> float:
        """For the baseline, its control copy and the winner."""
        rounds = _CONFIRMING_SHARE * self.budget.seconds / (3 * self._run_seconds)
        return 3 * self._run_seconds * min(max(rounds, FEWEST_ROUNDS), MOST_ROUNDS)

    @property
    def holdout_seconds(self) -> float:
        if not self._baseline.holdout:
            return 0.0
        least = 2.2 * FEWEST_ROUNDS * self._baseline.holdout.round_seconds
        return max(least, self.confirming_seconds / 3)

    def shipping_seconds(self, winner: Variant, has_fallback: bool = False) -> float:
        baseline = self._baseline
        slowdown = 1 + max(0.0, winner.added_work) / compiler_seconds(baseline.records)
        building = 1.1 * baseline.build_seconds * slowdown
        # Resetting the copy, the first runs of each build, and deleting the copy at the end.
        building += 6 * baseline.workload.search_seconds + self.copying_seconds / 2
        checking = baseline.test_seconds * slowdown + self.holdout_seconds
        building += has_fallback * (0.5 + max(0.0, winner.added_work) / (2 * CORES))
        return building + checking + self.confirming_seconds + 0.5

    def can_ship(self, winner: Variant, times: int = 1) -> bool:
        """The confirmation can be cut short, and the budget overrun a little, for a real gain."""
        slack = self.confirming_seconds / 2 + 0.03 * self.budget.seconds
        return times * self.shipping_seconds(winner) < self.budget.left + slack

    def deadline(self, leader: Variant, decisions: Candidate) -> float:
        """When the current stage must end."""
        if self.budget.interrupted:
            return 0.0
        end = (
            self.budget.end
            - self.shipping_seconds(leader, bool(needing_plugin(decisions)))
            - self._held_back
        )
        sampled = sum(d.scope != PROGRAM and d.option != "clones" for d in decisions)
        share = _SHRINKING_SHARE * min(1.0, (len(decisions) > 1) / 3 + sampled / 6)
        return end if self.shrinking else end - share * self.budget.seconds

    def end_of_duel(self, deadline: float) -> float:
        """A little past the stage's end: in two rounds, one slow run can unseat the leader."""
        latest = deadline + _LATE_DUEL_SHARE * self.budget.seconds
        return min(time.monotonic() + self.longest_duel, latest)

    @contextlib.contextmanager
    def holding_back(self, share: float, until: float) -> Iterator[None]:
        self._held_back = share * max(0.0, until - time.monotonic())
        try:
            yield
        finally:
            self._held_back = 0.0


class OpenSchedule(Schedule):
    """For trials from which nothing is shipped: they get the whole budget."""

    def __init__(self, budget: Budget, baseline: Baseline) -> None:
        super().__init__(budget, baseline, 0.0)

    def can_ship(self, winner: Variant, times: int = 1) -> bool:
        return True

    def deadline(self, leader: Variant, decisions: Candidate) -> float:
        return self.budget.end

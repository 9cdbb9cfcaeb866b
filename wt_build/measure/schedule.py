"""Divides the budget, so that the winner can always be rebuilt and confirmed within it."""

import math
from dataclasses import dataclass

from wt_build.build.artifact import Artifact
from wt_build.constants import (
    CONFIRMING_ERRORS,
    CONFIRMING_SHARE,
    DUEL_SHARE,
    FEWEST_ROUNDS,
    LATE_DUEL_SHARE,
    LEAST_GAIN,
    MOST_CONFIRMING_SHARE,
    MOST_ROUNDS,
    OVERRUN_SHARE,
    SHRINKING_SHARE,
    WANTED_ROUNDS,
)
from wt_build.core.decisions import BASELINE, sampled_part
from wt_build.measure.budget import Budget
from wt_build.processes import CORES


@dataclass(frozen=True)
class Costs:
    """In seconds, for the project's own build."""

    run: float
    build: float
    compiler: float
    tests: float = 0.0
    holdout_run: float = 0.0
    # Searching the whole copy for written files, and deleting the copy.
    file_search: float = 0.0
    cleanup: float = 0.0


@dataclass
class Schedule:
    """Without `ships`, nothing is verified afterwards, so the trials get the whole budget."""

    budget: Budget
    costs: Costs
    ships: bool = True
    wanted_rounds: float = WANTED_ROUNDS

    def expect(self, log_gain: float, noise: float) -> None:
        """From the search's runs, so that the confirmation's results never set its length."""
        needed = (CONFIRMING_ERRORS * noise / max(log_gain, math.log(LEAST_GAIN))) ** 2
        self.wanted_rounds = max(WANTED_ROUNDS, needed)

    @property
    def longest_duel(self) -> float:
        return max(8 * self.costs.run, DUEL_SHARE * self.budget.seconds)

    def time_to_race(self, challengers: int) -> float:
        return 2 * (challengers + 2) * self.costs.run + (challengers + 1) * self.costs.file_search

    @property
    def confirming_seconds(self) -> float:
        """For the baseline, its control copy and the winner."""
        affordable = self.budget.seconds / (3 * self.costs.run)
        wanted = min(self.wanted_rounds, MOST_CONFIRMING_SHARE * affordable)
        rounds = max(CONFIRMING_SHARE * affordable, wanted)
        return 3 * self.costs.run * min(max(rounds, FEWEST_ROUNDS), MOST_ROUNDS)

    @property
    def holdout_seconds(self) -> float:
        least = 2.2 * FEWEST_ROUNDS * self.costs.holdout_run
        return least and max(least, self.confirming_seconds / 3)

    def verifying_seconds(self, winner: Artifact) -> float:
        costs, added = self.costs, max(0.0, winner.added_work)
        building = (1.1 * costs.build + costs.tests) * (1 + added / costs.compiler)
        if winner.profile and winner.profile.guests:  # A fallback is built in the same way.
            building = 2.5 * building + self.confirming_seconds / 3
        # Resetting the copy, and the first run of each build.
        files = 6 * costs.file_search + costs.cleanup
        return building + files + self.holdout_seconds + self.confirming_seconds + 0.5

    def can_verify(self, winner: Artifact, times: int = 1) -> bool:
        """The confirmation can be cut short, and the budget overrun a little, for a real gain."""
        slack = self.confirming_seconds / 2 + OVERRUN_SHARE * self.budget.seconds
        return not self.ships or times * self.verifying_seconds(winner) < self.budget.left + slack

    def has_spare(self, seconds: float) -> bool:
        """With only the confirmation still to come."""
        return (
            seconds + self.confirming_seconds
            < self.budget.left + OVERRUN_SHARE * self.budget.seconds
        )

    def deadline(self, incumbent: Artifact, is_shrinking: bool = False) -> float:
        """When the search, or the shrinking after it, must end."""
        if self.budget.interrupted or not self.ships:
            return 0.0 if self.budget.interrupted else self.budget.end
        decisions = incumbent.profile.decisions if incumbent.profile else BASELINE
        end = self.budget.end - self.verifying_seconds(incumbent)
        if incumbent.profile and incumbent.profile.needs_plugin:  # Its fallback is built too.
            end -= 0.5 + max(0.0, incumbent.added_work) / (2 * CORES)
        need = min(1.0, (len(decisions) > 1) / 3 + len(sampled_part(decisions)) / 6)
        return end if is_shrinking else end - need * SHRINKING_SHARE * self.budget.seconds

    def end_of_duel(self, deadline: float, worth: float = 0.0) -> float:
        latest = deadline + LATE_DUEL_SHARE * self.budget.seconds
        return min(self.budget.now() + max(self.longest_duel, worth), latest)

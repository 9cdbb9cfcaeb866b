"""Decides what ships, from runs made after the winner was chosen."""

import time
from dataclasses import dataclass

from wt_build.measure.racing import Racer
from wt_build.measure.statistics import Speedup
from wt_build.measure.workload import Workload
from wt_build.project.variant import TrialError, Variant
from wt_build.tuning.baseline import Baseline
from wt_build.tuning.schedule import FEWEST_ROUNDS, MOST_ROUNDS, Schedule

# The whole interval must lie above this. Less is within what placement in memory can do.
LEAST_GAIN = 1.005


@dataclass(frozen=True)
class Confirmation:
    """`control` compares the baseline with a copy of itself."""

    speedup: Speedup
    control: Speedup
    holdout: Speedup | None

    @property
    def objection(self) -> str:
        gain = self.speedup
        measured = f"{gain.ratio:.3f}x (95% interval {gain.low:.3f} to {gain.high:.3f})"
        if gain.low < LEAST_GAIN:
            return f"measured afresh, the best candidate gave {measured}, which is no clear gain"
        if gain.ratio < max(self.control.ratio, 1 / self.control.ratio):
            return f"the best candidate's {measured} is less than two copies of one build differ by"
        if self.holdout and self.holdout.high < 1 and self.holdout.ratio < 0.99:
            return f"the best candidate gave {measured}, but {self.holdout.ratio:.3f}x on --holdout"
        return ""


def racer_for(workload: Workload, baseline: Variant, seed: int) -> Racer:
    def run(variant: Variant) -> float:
        is_baseline = variant.files is baseline.files
        return workload.require_steady(variant) if is_baseline else workload.time(variant)

    return Racer(run, seed)


def confirm(baseline: Baseline, winner: Variant, schedule: Schedule, seed: int) -> Confirmation:
    """Raises TrialError if the winner goes wrong even once."""
    budget, own = schedule.budget, baseline.variant

    def series(workload: Workload, others: list[Variant], seconds: float) -> list[Speedup]:
        racer = racer_for(workload, own, seed)
        race = racer.series([own, *others], FEWEST_ROUNDS, MOST_ROUNDS, time.monotonic() + seconds)
        if error := race.failures.get(winner):
            on_holdout = " on --holdout" if workload is baseline.holdout else ""
            raise TrialError(error.reason + on_holdout, error.detail)
        return [race.speedup(own, variant) for variant in others]

    holdout = None
    if baseline.holdout:
        (holdout,) = series(
            baseline.holdout, [winner], min(schedule.holdout_seconds, budget.left / 3)
        )
    planned = min(1.5 * schedule.confirming_seconds, 5 if budget.interrupted else budget.left - 0.5)
    # Half of the planned time is worth a small overrun.
    least = min(schedule.confirming_seconds / 2, budget.left + 0.05 * budget.seconds, 5)
    speedup, control = series(baseline.workload, [winner, Variant(own.files)], max(planned, least))
    return Confirmation(speedup, control, holdout)

"""Decides what ships, from runs made after the winner was chosen."""

import time
from dataclasses import dataclass, field, replace

from wt_build.measure.racing import Race, Racer
from wt_build.measure.statistics import Speedup, speedup
from wt_build.measure.workload import Workload
from wt_build.project.variant import TrialError, Variant
from wt_build.tuning.baseline import Baseline
from wt_build.tuning.schedule import FEWEST_ROUNDS, MOST_ROUNDS, Schedule

# The whole interval must lie above this. Less is within what placement in memory can do.
LEAST_GAIN = 1.005


SUBJECT = "the best candidate"


def is_slower(found: Speedup) -> bool:
    return found.high < 1 and found.ratio < 0.99


def speedups_by_command(
    workload: Workload, race: Race, own: Variant, other: Variant
) -> dict[str, Speedup]:
    """Empty for a single command."""
    found = race.speedups_by_command(own, other) if workload.commands[1:] else {}
    return {workload.commands[number]: gain for number, gain in found.items()}


def slowed_command(by_command: dict[str, Speedup]) -> str:
    return next((f"{s.ratio:.3f}x on `{c}`" for c, s in by_command.items() if is_slower(s)), "")


@dataclass(frozen=True)
class Confirmation:
    """`control` compares the baseline with a copy of itself. `size` is over the baseline's."""

    speedup: Speedup
    control: Speedup
    holdout: Speedup | None
    size: float = 1.0
    by_size: bool = False
    by_command: dict[str, Speedup] = field(default_factory=dict)
    # Over what is left of a stale profile.
    over_stored: Speedup | None = None

    @property
    def slowed(self) -> str:
        return slowed_command(self.by_command)

    @property
    def objection(self) -> str:
        if self.over_stored and is_slower(self.over_stored):
            return f"{SUBJECT} is worse than the earlier profile ({self.over_stored.ratio:.3f}x)"
        if self.by_size:
            return (
                ""
                if self.size * LEAST_GAIN < 1
                else f"{SUBJECT} is hardly smaller ({self.size - 1:+.1%})"
            )
        gain = self.speedup
        measured = f"{gain.ratio:.3f}x (95% interval {gain.low:.3f} to {gain.high:.3f})"
        if gain.low < LEAST_GAIN:
            return f"measured afresh, {SUBJECT} gave {measured}, which is no clear gain"
        if gain.ratio < max(self.control.ratio, 1 / self.control.ratio):
            return f"{SUBJECT}'s {measured} is less than two copies of one build differ by"
        if self.holdout and is_slower(self.holdout):
            return f"{SUBJECT} gave {measured}, but {self.holdout.ratio:.3f}x on --holdout"
        return f"{SUBJECT} gave {measured}, but {self.slowed}" if self.slowed else ""


def judge(
    baseline: Baseline, race: Race, winner: Variant, control: Variant, held_out: Race | None
) -> Confirmation:
    own, workload = baseline.variant, baseline.workload

    def speed(runs: Race, other: Variant) -> Speedup:
        if workload.scoring.by_size:
            return speedup(runs.seconds(own), runs.seconds(other))
        return runs.speedup(own, other)

    return Confirmation(
        speed(race, winner),
        speed(race, control),
        speed(held_out, winner) if held_out else None,
        winner.size / own.size,
        workload.scoring.by_size,
        speedups_by_command(workload, race, own, winner),
    )


def racer_for(workload: Workload, baseline: Variant, seed: int) -> Racer:
    def run(variant: Variant) -> float:
        is_baseline = variant.files is baseline.files
        return workload.require_steady(variant) if is_baseline else workload.time(variant)

    return Racer(run, seed)


def confirm(
    baseline: Baseline,
    winners: list[Variant],
    schedule: Schedule,
    seed: int,
    stored: Variant | None = None,
) -> list[Confirmation | TrialError]:
    """Each is measured for itself, and gets its error if it goes wrong even once."""
    budget, own, control = schedule.budget, baseline.variant, Variant(baseline.variant.files)

    def series(workload: Workload, others: list[Variant], seconds: float) -> Race:
        racer = racer_for(workload, own, seed)
        return racer.series([own, *others], FEWEST_ROUNDS, MOST_ROUNDS, time.monotonic() + seconds)

    held_out = None
    if baseline.holdout:
        held_out = series(baseline.holdout, winners, min(schedule.holdout_seconds, budget.left / 3))
    planned = min(1.5 * schedule.confirming_seconds, 5 if budget.interrupted else budget.left - 0.5)
    # Half of the planned time is worth a small overrun.
    least = min(schedule.confirming_seconds / 2, budget.left + 0.05 * budget.seconds, 5)
    race = series(
        baseline.workload, [*winners, control, *filter(None, [stored])], max(planned, least)
    )

    def verdict(winner: Variant) -> Confirmation | TrialError:
        if held_out and (error := held_out.failures.get(winner)):
            return TrialError(f"{error.reason} on --holdout", error.detail)
        if error := race.failures.get(winner):
            return error
        found = judge(baseline, race, winner, control, held_out)
        if stored and stored not in race.failures:
            return replace(found, over_stored=race.speedup(stored, winner))
        return found

    return [verdict(winner) for winner in winners]

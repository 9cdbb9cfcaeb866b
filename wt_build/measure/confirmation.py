"""Decides what ships, from runs made after the winner was chosen."""

from dataclasses import dataclass, field, replace

from wt_build.build.artifact import Artifact, TrialError
from wt_build.constants import FEWEST_ROUNDS, LEAST_GAIN, LEAST_SLOWDOWN, MOST_ROUNDS
from wt_build.measure.racing import Race, Racer
from wt_build.measure.schedule import Schedule
from wt_build.measure.statistics import Speedup, speedup
from wt_build.measure.workload import Workload

SUBJECT = "the best candidate"


def is_slower(found: Speedup) -> bool:
    return found.high < 1 and found.ratio < LEAST_SLOWDOWN


def speedups_by_command(
    workload: Workload, race: Race, own: Artifact, other: Artifact
) -> dict[str, Speedup]:
    """Empty for a single command."""
    found = race.speedups_by_part(own, other) if workload.commands[1:] else {}
    return {command: found[n] for n, command in enumerate(workload.commands) if n in found}


def speedups_by_guard(
    workload: Workload, race: Race, own: Artifact, other: Artifact
) -> dict[str, Speedup]:
    """How many times as low each guarded figure is."""
    found, first = race.speedups_by_part(own, other), len(workload.commands)
    return {guard: found[n] for n, guard in enumerate(workload.scoring.guards, first) if n in found}


def loss_among(by_command: dict[str, Speedup], by_guard: dict[str, Speedup]) -> TrialError | None:
    for command, gain in by_command.items():
        if is_slower(gain):
            return TrialError("one command got slower", f" ({gain.ratio:.3f}x on `{command}`)")
    for guard, gain in by_guard.items():
        if is_slower(gain):
            return TrialError("a guarded figure rose", f" (`{guard}` by {1 / gain.ratio - 1:.1%})")
    return None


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
    by_guard: dict[str, Speedup] = field(default_factory=dict)
    # What the speedup is a ratio of, where that is not the run's time.
    basis: str = ""

    @property
    def loss(self) -> TrialError | None:
        return loss_among(self.by_command, self.by_guard)

    @property
    def objection(self) -> str:
        if self.over_stored and is_slower(self.over_stored):
            return f"{SUBJECT} is worse than the earlier profile ({self.over_stored.ratio:.3f}x)"
        if self.by_size:
            is_smaller = self.size * LEAST_GAIN < 1
            return "" if is_smaller else f"{SUBJECT} is hardly smaller ({self.size - 1:+.1%})"
        gain = self.speedup
        measured = f"{gain.ratio:.3f}x (95% interval {gain.low:.3f} to {gain.high:.3f})"
        if gain.low < LEAST_GAIN:
            return f"measured afresh, {SUBJECT} gave {measured}, which is no clear gain"
        if gain.ratio < max(self.control.ratio, 1 / self.control.ratio):
            return f"{SUBJECT}'s {measured} is less than two copies of one build differ by"
        if self.holdout and is_slower(self.holdout):
            return f"{SUBJECT} gave {measured}, but {self.holdout.ratio:.3f}x on --holdout"
        return f"{SUBJECT} gave {measured}, but {self.loss}" if self.loss else ""


def judge(
    own: Artifact,
    workload: Workload,
    race: Race,
    winner: Artifact,
    control: Artifact,
    held_out: Race | None,
) -> Confirmation:
    def speed(runs: Race, other: Artifact) -> Speedup:
        if workload.scoring.by_size:
            return speedup(runs.seconds(own), runs.seconds(other))
        return runs.speedup(own, other)

    unseen = speed(held_out, winner) if held_out else None
    speeds = speed(race, winner), speed(race, control), unseen
    by_command = speedups_by_command(workload, race, own, winner)
    found = Confirmation(*speeds, winner.size / own.size, workload.scoring.by_size, by_command)
    return replace(
        found, by_guard=speedups_by_guard(workload, race, own, winner), basis=workload.basis
    )


def confirm(
    own: Artifact,
    workload: Workload,
    holdout: Workload | None,
    winners: list[Artifact],
    schedule: Schedule,
    seed: int,
    stored: Artifact | None = None,
) -> list[Confirmation | TrialError]:
    """Each is measured for itself, and gets its error if it goes wrong even once."""
    budget, control = schedule.budget, Artifact(own.files)

    def series(workload: Workload, others: list[Artifact], seconds: float) -> Race:
        racer = Racer.of(workload, own, seed)
        return racer.series([own, *others], FEWEST_ROUNDS, MOST_ROUNDS, budget.now() + seconds)

    held_out = None
    if holdout:
        held_out = series(holdout, winners, min(schedule.holdout_seconds, budget.left / 3))
    planned = min(1.5 * schedule.confirming_seconds, 5 if budget.interrupted else budget.left - 0.5)
    # Half of the planned time is worth a small overrun.
    least = min(schedule.confirming_seconds / 2, budget.left + 0.05 * budget.seconds, 5)
    race = series(workload, [*winners, control, *filter(None, [stored])], max(planned, least))

    def verdict(winner: Artifact) -> Confirmation | TrialError:
        if held_out and (error := held_out.failures.get(winner)):
            return TrialError(f"{error.reason} on --holdout", error.detail)
        if error := race.failures.get(winner):
            return error
        found = judge(own, workload, race, winner, control, held_out)
        if stored and stored not in race.failures:
            return replace(found, over_stored=race.speedup(stored, winner))
        return found

    return [verdict(winner) for winner in winners]

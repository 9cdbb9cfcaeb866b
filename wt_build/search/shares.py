"""Divides a winner's gain among its decisions, by what the search has timed already."""

import math
from typing import NamedTuple

from wt_build.core.decisions import BASELINE, Candidate
from wt_build.search.log import TrialLog
from wt_build.search.space import separable_parts


class Share(NamedTuple):
    decisions: Candidate
    share: float


def _loss_without(part: Candidate, log: TrialLog) -> float | None:
    """To the latest incumbent that was also timed without it."""
    timed = {trial.candidate: trial.speedup for trial in log.timings if not trial.rejected}
    for trial in reversed(log.incumbents):
        if part <= trial.candidate and (speedup := timed.get(trial.candidate - part)):
            return max(0.0, math.log(trial.speedup / speedup))
    return None


def _divided(parts: list[Candidate], gain: float, log: TrialLog) -> list[Share]:
    losses = [loss for part in parts if (loss := _loss_without(part, log)) is not None]
    if len(losses) < len(parts) or not any(losses):
        return [Share(BASELINE.union(*parts), gain)]
    return [Share(p, gain * loss / sum(losses)) for p, loss in zip(parts, losses, strict=True)]


def shares_of_gain(winner: Candidate, log: TrialLog) -> list[Share]:
    """The largest first. Each new incumbent's lead goes to the decisions that it brought and that
    have stayed. Those that were never timed apart have one share between them.
    """
    left, found, speedup = separable_parts(winner, {}), list[Share](), 1.0
    incumbents = log.incumbents
    for number, trial in enumerate(incumbents):
        lasting = winner.intersection(*(later.candidate for later in incumbents[number:]))
        if brought := [part for part in left if part <= lasting]:
            left = [part for part in left if part not in brought]
            found += _divided(brought, max(0.0, math.log(trial.speedup / speedup)), log)
            speedup = max(speedup, trial.speedup)
    if left or not (total := sum(share for _, share in found)):
        return []
    return sorted((Share(made, gain / total) for made, gain in found), key=lambda s: -s.share)

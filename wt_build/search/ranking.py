"""Which trial takes the place of a leader that has been rejected."""

import math

from wt_build.decisions import PROGRAM, Candidate, Decision, made_at
from wt_build.search.trial import Trial

_LTO = Decision(PROGRAM, "lto", "on")
_LEAST_SPEEDUP = 1.005


def _is_suspect(candidate: Candidate, rejected: Candidate) -> bool:
    """Close relatives most likely share the fault, but the plain recipe may not."""
    is_recipe = all(d.scope == PROGRAM or d.option == "clones" for d in candidate)
    same_recipe = made_at(candidate, PROGRAM) == made_at(rejected, PROGRAM)
    return same_recipe and not is_recipe


def next_best(
    leaders: list[Trial], others: list[Trial], rejected: list[Candidate], is_last_chance: bool
) -> list[Trial]:
    """Those worth trying, in order. `leaders` have won a duel, and `others` may have been lucky."""
    estimates = [(t.speedup, t) for t in leaders]
    estimates += [(t.speedup / math.exp(2 * t.noise), t) for t in others]
    gains = [pair for pair in estimates if pair[0] > _LEAST_SPEEDUP and not pair[1].rejected]

    def rank(pair: tuple[float, Trial]) -> tuple[bool, bool, float]:
        speedup, trial = pair
        # LTO is what breaks a build or a test most often.
        is_risky = is_last_chance and _LTO in rejected[-1] & trial.candidate
        return is_risky, any(_is_suspect(trial.candidate, r) for r in rejected), -speedup

    return [trial for _, trial in sorted(gains, key=rank)]

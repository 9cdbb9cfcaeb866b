"""Splits a screening trial's result among the scopes that it changes."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Self

from wt_build.measure.statistics import centre
from wt_build.search.trial import Credit

# What placement in memory alone can do to one function.
_PLACEMENT_NOISE = 0.01


class Profiled(float):
    """A run's count of profiler samples. `scopes` has those of each function and unit."""

    scopes: Counter[str]

    @classmethod
    def of(cls, total: float, scopes: Counter[str]) -> Self:
        run = cls(total)
        run.scopes = scopes
        return run


def credit_for(
    scope: str, incumbent: Sequence[Profiled], trial: Sequence[Profiled], noise: float
) -> Credit:
    """`noise` is the spread of the log ratio of two whole runs."""
    before, after = ([max(1, run.scopes[scope]) for run in runs] for runs in (incumbent, trial))
    share = sum(before) / sum(incumbent)
    counting = 1 / sum(before) + 1 / sum(after)
    error = math.sqrt(counting + noise**2 / len(trial) + _PLACEMENT_NOISE**2)
    return Credit(scope, share, math.log(centre(before) / centre(after)), error)

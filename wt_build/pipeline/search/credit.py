"""Splits a screening trial's result among the scopes that it changes."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Self

import numpy as np

from wt_build.core.decisions import kind_of
from wt_build.measure.statistics import centre
from wt_build.search.trial import Credit

# What placement in memory alone can do to one function.
_PLACEMENT_NOISE = 0.01
# What a sample does to most functions, and the samples from which one says how fast a run was.
_USUAL_EFFECT, _FEWEST_SAMPLES = 0.04, 30


class Profiled(float):
    """A run's count of profiler samples. `scopes` has those of each function and unit."""

    scopes: Counter[str]

    @classmethod
    def of(cls, total: float, scopes: Counter[str]) -> Self:
        run = cls(total)
        run.scopes = scopes
        return run


def _parts(run: Profiled) -> dict[str, float]:
    """Each function's samples, and then all the others'."""
    functions = {scope: n for scope, n in run.scopes.items() if kind_of(scope) == "function"}
    return functions | {"": run - sum(functions.values())}


def _slowness(run: Profiled, usual: Profiled, noise: float) -> tuple[float, float]:
    """How much slower the machine was than in the `usual` run, and the variance of its log.

    A busy host slows all functions alike, while a flag seldom does much to most of them.
    """
    now = _parts(run)
    known = {part: n for part, n in _parts(usual).items() if n >= _FEWEST_SAMPLES}
    ratios = [max(1, now.get(part, 0)) / n for part, n in known.items()]
    weights = [1 / (_USUAL_EFFECT**2 + 2 / n) for n in known.values()]
    # One function alone is never enough to blame the machine.
    steady = max([1 / noise**2, *(1.01 * weight for weight in weights)])
    median = np.quantile([1, *ratios], 0.5, method="inverted_cdf", weights=[steady, *weights])
    return float(median), noise**2 * steady / (steady + sum(weights))


def credit_for(
    scope: str, incumbent: Sequence[Profiled], trial: Sequence[Profiled], noise: float
) -> Credit:
    """`noise` is the spread of the log ratio of two whole runs."""
    usual = sorted(incumbent)[len(incumbent) // 2]

    def steadied(runs: Sequence[Profiled]) -> tuple[list[float], float, float]:
        """The scope's samples in each, the usual total, and the variance of the machine's part."""
        slowness = [_slowness(run, usual, noise) for run in runs]
        paced = [(run, factor) for run, (factor, _) in zip(runs, slowness, strict=True)]
        own = [max(1, run.scopes[scope]) / factor for run, factor in paced]
        return own, centre([run / factor for run, factor in paced]), slowness[0][1]

    before, whole_before, _ = steadied(incumbent)
    after, whole_after, drifting = steadied(trial)
    share = sum(run.scopes[scope] for run in incumbent) / sum(incumbent)
    counting = 1 / sum(before) + 1 / sum(after)
    error = math.sqrt(counting + drifting / len(trial) + _PLACEMENT_NOISE**2)
    left = centre(after) / centre(before)
    # A function that a flag has got inlined loses its samples, but only to its caller.
    has_moved = left < 0.5 and 1 - whole_after / whole_before < share * (1 - left) / 2
    return Credit(scope, share, 0.0 if has_moved else -math.log(left), error)

"""Speedups from paired timings."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.stats import mstats, trim_mean

# Interruptions make a few runs far slower, so a fifth of the pairs is set aside at each end.
_TRIM = 0.2


class Speedup(NamedTuple):
    ratio: float
    low: float
    high: float
    pairs: int


def log_ratios(reference: Sequence[float], contender: Sequence[float]) -> list[float]:
    return [math.log(a / b) for a, b in zip(reference, contender, strict=False)]


def centre(values: Sequence[float]) -> float:
    return float(np.median(values) if len(values) < 5 else trim_mean(values, _TRIM))


def speedup(reference: Sequence[float], contender: Sequence[float]) -> Speedup:
    """The trimmed mean of the paired log ratios, with its 95% interval."""
    ratios = log_ratios(reference, contender)
    if len(ratios) < 4:
        return Speedup(math.exp(centre(ratios)), 0.0, math.inf, len(ratios))
    if min(ratios) == max(ratios):  # Sizes do not vary, and nor may a coarse figure.
        exact = math.exp(ratios[0])
        return Speedup(exact, exact, exact, len(ratios))
    low, high = mstats.trimmed_mean_ci(ratios, limits=(_TRIM, _TRIM), alpha=0.05)
    return Speedup(math.exp(trim_mean(ratios, _TRIM)), math.exp(low), math.exp(high), len(ratios))

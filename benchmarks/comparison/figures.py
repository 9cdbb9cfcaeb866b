"""Speedups on one workload, from its independent timings."""

import math
from collections.abc import Iterable
from statistics import geometric_mean
from typing import Any

from comparison.entries import OURS
from comparison.recipes import RECIPES
from wt_build.measure import statistics


def overall(intervals: Iterable[list[float]]) -> list[float]:
    """The geometric mean of independent ratios. Its interval is that of their timing alone."""
    ratios, lows, highs = zip(*intervals, strict=True)
    reaches = (math.log(high / low) / 2 for low, high in zip(lows, highs, strict=True))
    mean, reach = geometric_mean(ratios), math.exp(math.hypot(*reaches) / len(ratios))
    return [mean, mean / reach, mean * reach]


class Figures:
    """Speedups are over -O3. A build that gave other results on either input counts as -O3."""

    def __init__(self, verified: dict[str, Any], budget: int) -> None:
        self.entries, self._verified, self._budget = verified["entries"], verified, budget
        self.best_recipe = max(RECIPES, key=self.speedup)

    def _build_of(self, name: str, moment: int = 0) -> str:
        entry = self.entries.get(name)
        return entry["leaders"][str(moment or self._budget)] if entry else name

    def is_wrong(self, name: str) -> bool:
        return any(self._build_of(name) not in self._verified[on] for on in ("first", "second"))

    def _times(self, name: str, on: str, moment: int = 0) -> list[float]:
        times, build = self._verified[on], self._build_of(name, moment)
        is_final = build == self._build_of(name)
        return times["-O3" if build not in times or (is_final and self.is_wrong(name)) else build]

    def over(self, name: str, other: str, on: str = "first", moment: int = 0) -> list[float]:
        """`name` at `moment` against `other` at the end, with the 95% interval."""
        return list(statistics.speedup(self._times(other, on), self._times(name, on, moment))[:3])

    def speedup(self, name: str, on: str = "first", moment: int = 0) -> float:
        return self.over(name, "-O3", on, moment)[0]

    def claimed(self, name: str) -> float:
        return self.entries[name]["claimed"] * (self.speedup("own") if name in OURS else 1)

    def claim_over_verified(self, ours: str) -> list[float]:
        verified, low, high = self.over(ours, "own")
        return [self.entries[ours]["claimed"] / found for found in (verified, high, low)]

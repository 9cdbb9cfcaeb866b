"""What a run costs: its weighted time, a figure that it prints, or the size of its code."""

import json
import math
import re
import statistics
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

from wt_build.settings import GOOGLE_BENCHMARK, INSTRUCTIONS, Settings

_UNITS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0}
# A guarded figure, such as a count of errors, may be 0. Ratios are taken, so it counts as this.
_NEARLY_ZERO = 1e-9


class Figure(float):
    """With the name of its benchmark, or the text before it on its line."""

    name = ""

    def named(self, name: object) -> Self:
        self.name = str(name)
        return self


class Measurement(float):
    """Lower is better. `parts` has each command's own cost or 0, and then each guarded figure."""

    parts: tuple[float, ...]
    seconds: float
    # All that the metric found.
    figures: tuple[Figure, ...]

    @classmethod
    def of(
        cls, cost: float, parts: tuple[float, ...], seconds: float, figures: tuple[Figure, ...] = ()
    ) -> Self:
        score = cls(cost)
        score.parts, score.seconds, score.figures = parts, seconds, figures
        return score


class FigureError(ValueError):
    pass


def _positive(spelled: object, zero: float = 0.0) -> float:
    try:
        figure = float(str(spelled)) or zero
    except ValueError:
        figure = math.nan
    if not 0 < figure < math.inf:
        raise FigureError(f"{spelled!r} is not a number above 0, with a point and no commas")
    return figure


def _timed_rows(rows: list[Any]) -> list[Any]:
    """One benchmark's repetitions or, where it reports only aggregates, the best of those."""
    for aggregate in (None, "median", "mean"):
        if found := [row for row in rows if row.get("aggregate_name") == aggregate]:
            return found
    return []


def read_google_benchmark(printed: str) -> tuple[list[Figure], str]:
    """Each benchmark's real time, and the text without the report but with its labels."""
    start = re.search(r'^\{\s*"context"', printed, re.MULTILINE)
    if not start:
        return [], printed
    try:
        # Its reporter spells values that are not finite as Python's decoder expects them.
        report, end = json.JSONDecoder().raw_decode(printed, start.start())
        rows = [row for row in report["benchmarks"] if not row.get("skipped")]
        for row in (row for row in rows if row.get("error_occurred")):
            raise FigureError(f"{row['name']} failed: {row.get('error_message')}")
        by_benchmark: dict[str, list[Any]] = {}
        for row in rows:
            by_benchmark.setdefault(row.get("run_name") or row.get("name"), []).append(row)
        runs = [run for own in by_benchmark.values() for run in _timed_rows(own)]
        figures = [
            Figure(_positive(row["real_time"]) * _UNITS[row["time_unit"]]).named(row.get("name"))
            for row in runs
        ]
        labels = [f"{row['name']} {row['label']}\n" for row in runs if row.get("label")]
    except (json.JSONDecodeError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise FigureError(f"its JSON is not a whole report ({error})") from error
    return figures, printed[: start.start()] + "".join(labels) + printed[end:].strip()


def _figures(pattern: str, printed: str, zero: float = 0.0) -> Iterator[tuple[float, str]]:
    """Each with the text before it on its line."""
    for match in re.finditer(pattern, printed, re.MULTILINE):
        figure, (start, end) = _positive(match[1], zero), match.span(1)
        before = printed[max(0, start - 200) : start]
        if re.search(r"\d[,.]$", before[-2:]) or re.match(
            r"[,.]\d|[eE][-+]?\d", printed[end : end + 3]
        ):
            raise FigureError(f"the pattern takes {match[1]}, only a part of the number there")
        yield figure, before.rpartition("\n")[2].strip()


def _without(patterns: Iterable[str], printed: str) -> str:
    matches = (match for each in patterns for match in re.finditer(each, printed, re.MULTILINE))
    kept, at = [], 0
    for start, end in sorted(match.span() for match in matches):
        kept.append(printed[at:start])
        at = max(at, end)
    return "".join([*kept, printed[at:]])


@dataclass(frozen=True)
class Scoring:
    """With no `weights` every command counts once. `metric` is for a printed figure."""

    weights: tuple[float, ...] = ()
    metric: str = ""
    higher_is_better: bool = False
    by_size: bool = False
    guards: tuple[str, ...] = ()
    by_instructions: bool = False

    @classmethod
    def of(cls, settings: Settings) -> Scoring:
        counts = settings.metric.lower() == INSTRUCTIONS
        metric, by_size = "" if counts else settings.metric, settings.objective == "size"
        return cls(
            tuple(settings.weight),
            metric,
            settings.higher_is_better,
            by_size,
            tuple(settings.guard),
            counts,
        )

    @property
    def reads_figures(self) -> bool:
        return bool(self.metric or self.guards)

    def read(self, printed: str) -> tuple[list[Figure], str]:
        """The metric's figures, and the text less all figures. Raises FigureError."""
        if not self.metric:
            return [], _without(self.guards, printed)
        if self.metric.lower() == GOOGLE_BENCHMARK:
            figures, rest = read_google_benchmark(printed)
            return figures, _without(self.guards, rest)
        power = -1 if self.higher_is_better else 1
        figures = [Figure(x**power).named(name) for x, name in _figures(self.metric, printed)]
        return figures, _without([self.metric, *self.guards], printed)

    def read_guards(self, printed: str) -> list[float]:
        """0 for one that is not there. Raises FigureError."""
        found = ([x for x, _ in _figures(guard, printed, _NEARLY_ZERO)] for guard in self.guards)
        return [statistics.geometric_mean(own) if own else 0.0 for own in found]

    def score(
        self, costs: list[float], figures: list[list[Figure]], guarded: list[float], seconds: float
    ) -> Measurement:
        """`costs` and `figures` are by command."""
        if self.metric:
            costs = [statistics.geometric_mean(own) if own else 0.0 for own in figures]
        weights = self.weights or [1.0] * len(costs)
        total = sum(weight * cost for weight, cost in zip(weights, costs, strict=False))
        return Measurement.of(
            total, (*costs, *guarded), seconds, tuple(x for own in figures for x in own)
        )

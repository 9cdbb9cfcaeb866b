"""What a run costs: its weighted time, a figure that it prints, or the size of its code."""

import json
import math
import re
import statistics
from dataclasses import dataclass
from typing import Any, Self

from wt_build.settings import GOOGLE_BENCHMARK, Settings

_UNITS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0}


class Measurement(float):
    """Lower is better. `parts` has each command's own cost, and 0 for one that has none."""

    parts: tuple[float, ...]
    seconds: float

    @classmethod
    def of(cls, cost: float, parts: tuple[float, ...], seconds: float) -> Self:
        score = cls(cost)
        score.parts, score.seconds = parts, seconds
        return score


class FigureError(ValueError):
    pass


def _positive(spelled: object) -> float:
    try:
        figure = float(str(spelled))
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


def read_google_benchmark(printed: str) -> tuple[list[float], str]:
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
        figures = [_positive(row["real_time"]) * _UNITS[row["time_unit"]] for row in runs]
        labels = [f"{row['name']} {row['label']}\n" for row in runs if row.get("label")]
    except (json.JSONDecodeError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise FigureError(f"its JSON is not a whole report ({error})") from error
    return figures, printed[: start.start()] + "".join(labels) + printed[end:].strip()


@dataclass(frozen=True)
class Scoring:
    """With no `weights` every command counts once."""

    weights: tuple[float, ...] = ()
    metric: str = ""
    higher_is_better: bool = False
    by_size: bool = False

    @classmethod
    def of(cls, settings: Settings) -> Scoring:
        by_size = settings.objective == "size"
        return cls(tuple(settings.weight), settings.metric, settings.higher_is_better, by_size)

    def read(self, printed: str) -> tuple[list[float], str]:
        """The figures in `printed`, and the rest of it. Raises FigureError."""
        if self.metric.lower() == GOOGLE_BENCHMARK:
            return read_google_benchmark(printed)
        figures = []

        def take(match: re.Match[str]) -> str:
            figure = _positive(match[1])
            if re.search(
                r"\d[,.]$", printed[max(0, match.start(1) - 2) : match.start(1)]
            ) or re.match(r"[,.]\d|[eE][-+]?\d", printed[match.end(1) : match.end(1) + 3]):
                raise FigureError(f"the pattern takes {match[1]}, only a part of the number there")
            figures.append(1 / figure if self.higher_is_better else figure)
            return ""

        return figures, re.sub(self.metric, take, printed, flags=re.MULTILINE)

    def score(self, seconds: list[float], figures: list[list[float]], size: int) -> Measurement:
        if self.by_size:
            return Measurement.of(size, (), sum(seconds))
        printed = [statistics.geometric_mean(own) if own else 0.0 for own in figures]
        costs = printed if self.metric else seconds
        weights = self.weights or [1.0] * len(costs)
        total = sum(weight * cost for weight, cost in zip(weights, costs, strict=False))
        return Measurement.of(total, tuple(costs), sum(seconds))

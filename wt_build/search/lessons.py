"""Turns records into what the policy should answer for each program."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple

import torch

from wt_build.decisions import PROGRAM
from wt_build.search.context import facts_for
from wt_build.search.effects import Choice, Observation, estimate_effects, observations
from wt_build.search.opening import COSTLY, RECIPE_OPTIONS, recipe_of
from wt_build.search.policy import MOVE, OPENING, UNSET, Question
from wt_build.search.records import Batch, Record
from wt_build.search.space import options_for

# equal: the paper's, where every record that beat its reference counts alike.
# gain: each counts by how far it is beyond noise. credit: only the choices that made the gain do.
Weighting = Literal["equal", "gain", "credit"]
_FULL_GAIN, _LESSON_WEIGHT = 0.05, 4.0
# Recipes this close to the best are nearly as good, and whole builds must earn this much.
_RECIPE_TOLERANCE, _COST_OF_REBUILDING = 0.015, 0.01


class Lesson(NamedTuple):
    """The policy learns how much more often a choice is in `good` than in `tried`.

    Both add up to the same for each option, with the rest going to UNSET.
    """

    question: Question
    weight: float
    good: dict[Choice, float]
    tried: dict[Choice, float]


def table_weights() -> dict[Choice, float]:
    """What the search would try untrained."""
    options = options_for("time")
    return {(n, v): o.weight / len(o.values) for n, o in options.items() for v in o.values}


def _shares(weights: dict[Choice, float], total: float) -> dict[Choice, float]:
    return {choice: weight / total for choice, weight in weights.items() if weight}


def _move(question: Question, seen: list[Observation], weighting: Weighting) -> Lesson | None:
    if weighting == "credit":
        effects = estimate_effects(seen)
        good = {c: math.tanh(max(0.0, effect) / _FULL_GAIN) for c, effect in effects.items()}
        tried = {choice: weight for choice, weight in table_weights().items() if choice in effects}
        good, total = {c: w for c, w in good.items() if tried.get(c)}, sum(good.values())
        tried = _shares(tried, sum(tried.values()))
    else:

        def weight_of(record: Record) -> float:
            beyond_noise = math.tanh(max(0.0, record.edge - 2 * record.noise) / _FULL_GAIN)
            return float(record.edge > 0) if weighting == "equal" else beyond_noise

        good, total = defaultdict(float), 0.0
        for added, record in seen:
            total += (weight := weight_of(record))
            for choice in added:
                good[choice] += weight
        tried = _shares(dict(Counter(c for added, _ in seen for c in added)), len(seen))
    # A program on which everything pays must not drown the others.
    return (
        Lesson(question, _LESSON_WEIGHT * total**0.5, _shares(good, total), tried)
        if total
        else None
    )


def _opening(question: Question, batches: list[Batch]) -> Lesson | None:
    scores: dict[tuple[Choice, ...], list[float]] = defaultdict(list)
    for batch in batches:
        for record in (r for r in batch.records if not (r.scope or r.rejected)):
            recipe = recipe_of(batch.configuration(record))
            cost = _COST_OF_REBUILDING * len(recipe.keys() & COSTLY)
            scores[tuple(recipe.items())].append(record.edge - cost)
    if not scores:
        return None
    means = torch.tensor([sum(found) / len(found) for found in scores.values()])
    good: dict[Choice, float] = defaultdict(float)
    for choices, share in zip(scores, (means / _RECIPE_TOLERANCE).softmax(0).tolist(), strict=True):
        for choice in choices:
            good[choice] += share
    # An option that no recipe had teaches nothing here.
    options, present = options_for("time"), {name for choices in scores for name, _ in choices}
    values = {name: options[name].values for name in RECIPE_OPTIONS if name in present}
    tried = {(name, v): 1 / (len(listed) + 1) for name, listed in values.items() for v in listed}
    return Lesson(question, _LESSON_WEIGHT / 2, good, tried)


def lessons_of(
    batches: list[Batch], embedding: torch.Tensor | None, samplers: list[str], weighting: Weighting
) -> Iterator[Lesson]:
    """From the batches of one workload, built by one compiler."""
    first = batches[0]

    def question(stage: int, scope: str) -> Question:
        defaults = first.defaults.get(scope) or first.defaults.get(PROGRAM, {})
        return Question(stage, embedding, facts_for(first.facts, scope), defaults)

    found = [_opening(question(OPENING, PROGRAM), batches)] if "tuner" in samplers else []
    # Records that change everything cannot be compared with those that change little.
    for alike in ({"random"}, {"near", "tuner"}):
        by_scope = observations(batches, alike.intersection(samplers))
        found += [_move(question(MOVE, s), seen, weighting) for s, seen in by_scope.items()]
    return filter(None, found)


def as_table(
    shares: dict[Choice, float], columns: dict[str, list[str]], width: int
) -> torch.Tensor:
    rows = []
    for name, values in columns.items():
        row = [shares.get((name, value), 0.0) for value in values if value != UNSET]
        rows.append([max(0.0, 1 - sum(row)), *row, *[0.0] * (width - len(values))])
    return torch.tensor(rows)

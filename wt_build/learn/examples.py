"""Turns records into what the policy should answer for each program."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

import torch

from wt_build.core.decisions import PROGRAM
from wt_build.core.options import Option
from wt_build.learn.effects import Choice, Observation, estimate_effects, observations
from wt_build.learn.records import Batch
from wt_build.search.context import facts_for
from wt_build.search.grpo import Hyperparameters
from wt_build.search.policy import MOVE, RECIPE, Question
from wt_build.search.recipes import COSTLY, UNTRAINED_ODDS, recipe_of
from wt_build.search.space import options_for

# equal: the paper's, where every record that beat its reference counts alike.
# credit: only the choices that made the gain do.
type Weighting = Literal["equal", "credit"]
_FULL_GAIN, _EXAMPLE_WEIGHT = 0.05, 4.0
# Recipes this close to the best are nearly as good, and whole builds must earn this much.
_RECIPE_TOLERANCE, _COST_OF_REBUILDING = 0.015, 0.01
# Or the one that is always tried first would seem the best.
_FEWEST_RECIPES = 3


# A choice that does nothing costs a little too, since the winner has to be rid of it.
_COST_OF_HARM, _COST_OF_ANY = 1.5, 0.03
# Records with this standard error count for half.
_TELLING_NOISE = 0.02


class Example(NamedTuple):
    """Evidence for and against each choice, as a correction to the `prior` odds."""

    question: Question
    pro: dict[Choice, float]
    contra: dict[Choice, float]
    prior: dict[Choice, float]
    scope: str = PROGRAM


def table_odds() -> dict[Choice, float]:
    """About what the search gives each choice untrained."""
    options = options_for("time").values()
    scale = Hyperparameters.changes_per_sample / sum(option.weight for option in options)
    return {(o.name, v): scale * o.weight / _alternatives(o) for o in options for v in o.values}


def _alternatives(option: Option) -> int:
    return 1 if option.form in ("switch", "level") else len(option.values)


def _by_credit(question: Question, seen: list[Observation]) -> Example:
    """A choice should be tried as often as it gains, for each time that it spoils a sample."""
    effects, prior = estimate_effects(seen), table_odds()
    sizes = {c: math.tanh(effect / _FULL_GAIN) for c, effect in effects.items() if prior.get(c)}
    # Noisy records would say of every choice that it is harmless, and now and then gains.
    noise = statistics.median([record.noise for _, record in seen if record.noise] or [0])
    weight = 1 / (1 + (noise / _TELLING_NOISE) ** 2)
    pro = {choice: weight * max(0.0, size) for choice, size in sizes.items()}
    contra = {c: weight * (_COST_OF_HARM * max(0.0, -x) + _COST_OF_ANY) for c, x in sizes.items()}
    return Example(question, pro, contra, prior)


def _against_unset(
    shares: dict[Choice, float], choices: Iterable[Choice], total: float
) -> dict[Choice, float]:
    """What is left of `total` for leaving each choice's option alone."""
    taken: dict[str, float] = defaultdict(float)
    for (name, _), share in shares.items():
        taken[name] += share
    return {choice: max(0.0, total - taken[choice[0]]) for choice in choices}


def _by_record(question: Question, seen: list[Observation]) -> Example:
    total = sum(record.log_ratio > 0 for _, record in seen)
    # A program on which everything pays must not drown the others.
    scale, pro = _EXAMPLE_WEIGHT / math.sqrt(total or 1), defaultdict[Choice, float](float)
    for added, record in seen:
        for choice in added:
            pro[choice] += scale * (record.log_ratio > 0)
    tried = dict[Choice, float](Counter(choice for added, _ in seen for choice in added))
    untouched = _against_unset(tried, tried, len(seen))
    prior = {choice: count / (untouched[choice] + 0.5) for choice, count in tried.items()}
    return Example(question, pro, _against_unset(pro, tried, scale * total), prior)


def _for_recipes(question: Question, batches: list[Batch]) -> Example | None:
    scores: dict[tuple[Choice, ...], list[float]] = defaultdict(list)
    for batch in batches:
        for record in (r for r in batch.records if not (r.scope or r.rejected)):
            recipe = recipe_of(batch.configuration(record))
            cost = _COST_OF_REBUILDING * len(recipe.keys() & COSTLY)
            scores[tuple(recipe.items())].append(record.log_ratio - cost)
    if len(scores) < _FEWEST_RECIPES:
        return None
    means = torch.tensor([sum(found) / len(found) for found in scores.values()])
    pro: dict[Choice, float] = defaultdict(float)
    for choices, share in zip(scores, (means / _RECIPE_TOLERANCE).softmax(0).tolist(), strict=True):
        for choice in choices:
            pro[choice] += _EXAMPLE_WEIGHT * share
    # An option that no recipe had teaches nothing here.
    options, present = options_for("time"), {name for choices in scores for name, _ in choices}
    prior = {(n, v): 1.0 for n in UNTRAINED_ODDS if n in present for v in options[n].values}
    return Example(question, pro, _against_unset(pro, prior, _EXAMPLE_WEIGHT), prior)


def examples_of(
    batches: list[Batch], embedding: torch.Tensor | None, samplers: list[str], weighting: Weighting
) -> Iterator[Example]:
    """From the batches of one workload, built by one compiler."""
    facts = {scope: found for batch in batches for scope, found in batch.facts.items()}
    defaults = {scope: found for batch in batches for scope, found in batch.defaults.items()}

    def question(stage: int, scope: str) -> Question:
        return Question(stage, embedding, facts_for(facts, scope), facts_for(defaults, scope))

    found = [_for_recipes(question(RECIPE, PROGRAM), batches)] if "tuner" in samplers else []
    # Records that change everything cannot be compared with those that change little.
    for alike in ({"random"}, {"near", "tuner"}):
        for scope, seen in observations(batches, alike.intersection(samplers)).items():
            teach = _by_credit if weighting == "credit" else _by_record
            found.append(teach(question(MOVE, scope), seen)._replace(scope=scope))
    return filter(None, found)

"""The order of the search: recipes first, then GRPO around the incumbent, with recipes between."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Protocol

from wt_build.constants import (
    RECIPES_PER_GROUP,
    SLOW_TRIAL_SHARE,
    SLOWING_FACTOR,
    SLOWING_RECIPE_SHARE,
)
from wt_build.core.decisions import PROGRAM, Candidate, having
from wt_build.search import recipes
from wt_build.search.grpo import FAILURE_REWARD, Learner, Sample
from wt_build.search.space import Space
from wt_build.search.trial import Trial


class Strategy(Protocol):
    def ask(self, incumbent: Trial, seconds_left: float) -> list[Trial]:
        """What to try next, all at once. Empty once there is nothing left."""

    def tell(self, trials: list[Trial]) -> None:
        """Those of them that were finished in time."""


class PolicySearch:
    def __init__(
        self,
        space: Space,
        learner: Learner,
        earlier: Sequence[Trial] = (),
        seeds: Sequence[Candidate] = (),
    ) -> None:
        """`earlier` trials are learnt from and not repeated. `seeds` are measured afresh."""
        self._space = space
        self._learner = learner
        self._seeds = [Trial(seed) for seed in dict.fromkeys(seeds) if seed]
        self._codes: dict[Candidate, str] = {}
        self.tell(list(earlier))
        self._groups = itertools.count(max((trial.group for trial in earlier), default=0) + 1)
        odds = learner.recipe_odds() or recipes.UNTRAINED_ODDS
        self._steps = recipes.steps(space, odds) if space.has_recipes else []
        self._postponed: list[Candidate] = []
        self._recipes_since_group = 0
        self._seconds = 0.0

    def tell(self, trials: list[Trial]) -> None:
        self._codes.update((trial.candidate, trial.code) for trial in trials)
        sampled = (trial for trial in trials if trial.scope in self._space.shares)
        for _, members in itertools.groupby(sampled, lambda trial: trial.group):
            self._learn(list(members))

    def _learn(self, group: list[Trial]) -> None:
        samples = [Sample(trial.scope, trial.candidate) for trial in group]
        rewards = [FAILURE_REWARD if trial.rejected else trial.speedup for trial in group]
        self._learner.update(group[0].centre, samples, rewards)
        for sample, trial in zip(samples, group, strict=True):
            if trial.code and trial.code == self._codes.get(trial.centre):
                self._learner.note_no_effect(trial.centre, sample)

    def ask(self, incumbent: Trial, seconds_left: float) -> list[Trial]:
        self._seconds = self._seconds or seconds_left
        self._codes[incumbent.candidate] = incumbent.code
        if seeds := self._seeds:
            self._seeds = []
            return seeds
        best, spent = incumbent.candidate, max(0.0, 1 - seconds_left / self._seconds)
        is_turn = self._recipes_since_group < RECIPES_PER_GROUP
        due = self._recipes(best, spent if is_turn else 0.0, seconds_left)
        return due or self._group(best) or self._recipes(best, 1.0, seconds_left)

    def _group(self, best: Candidate) -> list[Trial]:
        self._recipes_since_group = 0
        # The baseline may lead, and it lacks what is pinned.
        centre, number = best | self._space.recipe({}), next(self._groups)
        samples = self._learner.sample_group(centre, set(self._codes))
        return [Trial(made, scope=scope, centre=centre, group=number) for scope, made in samples]

    def _seconds_for(self, recipe: Candidate, best: Candidate) -> float:
        """Twice the estimate, since a build that ends too late only keeps the samples waiting."""
        builds = 1 + bool(having("trained", recipe - best))
        return 2 * builds * self._space.cost(recipe, PROGRAM)

    def _should_wait(self, recipe: Candidate, best: Candidate, spent: float) -> bool:
        """Work across units makes each sample compile the whole program, so it comes late."""
        space, slowing = self._space, having("cross-unit", recipe - best - self._space.recipe({}))
        cost = space.cost_of_sample
        is_slow = cost(recipe) > SLOWING_FACTOR * cost(recipe - slowing)
        # There must still be time for it after the next group of samples.
        latest = 1 - 2 * self._seconds_for(recipe, best) / self._seconds
        return is_slow and spent < min(SLOWING_RECIPE_SHARE, latest)

    def _new(self, wanted: Iterable[Candidate], best: Candidate, left: float) -> list[Candidate]:
        untried = (recipe for recipe in dict.fromkeys(wanted) if recipe not in self._codes)
        # The first recipes need only the hot units, and are the least that a tuning tries.
        is_first = len(self._codes) == 1
        return [recipe for recipe in untried if is_first or self._seconds_for(recipe, best) < left]

    def _recipes(self, best: Candidate, spent: float, left: float) -> list[Trial]:
        found: list[Candidate] = []
        if self._postponed and not self._should_wait(first := self._postponed[0], best, spent):
            # The samples' choices were made without it, so the plain recipe gets its turn too.
            found = self._new([best | having("cross-unit", first), first], best, left)
            self._postponed = []
        is_slow = self._space.cost_of_sample(best) > SLOW_TRIAL_SHARE * self._seconds
        while self._steps and self._steps[0].due <= spent:
            if len(found) >= (RECIPES_PER_GROUP if self._steps[0].due and is_slow else 1):
                break
            step, wanted = self._steps.pop(0), []
            for changes in step.changes if not step.needs or having(step.needs, best) else ():
                recipe = recipes.changed(self._space, best, changes, step.scope)
                if self._should_wait(recipe, best, spent):
                    self._postponed.append(recipe)
                    recipe -= having("cross-unit", recipe)
                wanted.append(recipe)
            found = self._new([*found, *wanted], best, left)
            self._recipes_since_group += len(found) if step.due else 0
        return [Trial(recipe) for recipe in found]

"""The order of the search: recipes first, then GRPO around the incumbent, with recipes between."""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Protocol

from wt_build.constants import (
    ODDS_OF_IDLE_CHOICE,
    ODDS_OF_TRIED_CHOICE,
    RECIPES_PER_GROUP,
    SCREENINGS_PER_GROUP,
    SLOW_TRIAL_SHARE,
)
from wt_build.core.decisions import PROGRAM, Candidate, having
from wt_build.search import recipes
from wt_build.search.grpo import FAILURE_REWARD, Learner, Sample
from wt_build.search.screening import Screening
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
        self._screening = Screening(space, learner)
        self._learn_from(list(earlier))
        self._groups = itertools.count(max((trial.group for trial in earlier), default=0) + 1)
        odds = learner.recipe_odds() or recipes.UNTRAINED_ODDS
        self._steps = recipes.steps(space, odds) if space.has_recipes else []
        self._recipes_since_group = 0
        self._seconds = 0.0
        self._turns = itertools.count(1)
        # The time left when the last screening began, and how long the one before it took.
        self._screening_began = self._screening_seconds = 0.0

    def tell(self, trials: list[Trial]) -> None:
        self._learn_from(trials)
        for trial in (trial for trial in trials if trial.scopes):
            self._screening.tell(trial)

    def _learn_from(self, trials: list[Trial]) -> None:
        self._codes.update((trial.candidate, trial.code) for trial in trials if not trial.scopes)
        for _, members in itertools.groupby(trials, lambda trial: trial.group):
            group = list(members)
            parts = (part for trial in group for part in trial.by_scope())
            if sampled := [part for part in parts if part.scope in self._space.shares]:
                self._learn(sampled, is_screened=bool(group[0].scopes))

    def _learn(self, group: list[Trial], is_screened: bool) -> None:
        def reward(trial: Trial) -> float:
            return math.exp(trial.log_ratio) if is_screened else trial.speedup

        samples = [Sample(trial.scope, trial.candidate) for trial in group]
        rewards = [FAILURE_REWARD if trial.rejected else reward(trial) for trial in group]
        self._learner.update(group[0].centre, samples, rewards, is_screened)
        for trial in group:
            is_idle = bool(trial.code) and trial.code == self._codes.get(trial.centre)
            odds = ODDS_OF_IDLE_CHOICE if is_idle else ODDS_OF_TRIED_CHOICE
            self._learner.discount(trial.candidate - trial.centre, odds)

    def ask(self, incumbent: Trial, seconds_left: float) -> list[Trial]:
        self._seconds = self._seconds or seconds_left
        if self._screening_began:
            self._screening_seconds = self._screening_began - seconds_left
            self._screening_began = 0.0
        self._codes[incumbent.candidate] = incumbent.code
        if seeds := self._seeds:
            self._seeds = []
            return seeds
        best, spent = incumbent.candidate, max(0.0, 1 - seconds_left / self._seconds)
        # The baseline may lead, and it lacks what is pinned.
        centre = best | self._space.recipe({})
        is_late = seconds_left < 1.5 * self._screening_seconds
        challenger = self._screening.challenger(centre, is_late)
        if challenger and challenger not in self._codes:
            return [Trial(challenger)]
        is_turn = self._recipes_since_group < RECIPES_PER_GROUP
        due = self._recipes(best, spent if is_turn else 0.0, seconds_left)
        return (
            due
            or self._group(centre, seconds_left, is_late)
            or self._recipes(best, 1.0, seconds_left)
        )

    def _group(self, centre: Candidate, seconds_left: float, is_late: bool) -> list[Trial]:
        self._recipes_since_group = 0
        number = next(self._groups)
        is_screening_turn = next(self._turns) % (SCREENINGS_PER_GROUP + 1) > 0
        if self._space.screened and is_screening_turn and not is_late:
            self._screening_began = seconds_left
            if trials := self._screening.ask(centre, number):
                return trials
        samples = self._learner.sample_group(centre, set(self._codes))
        timed = [Trial(made, scope=scope, centre=centre, group=number) for scope, made in samples]
        return timed or (self._screening.ask(centre, number) if self._space.screened else [])

    def _seconds_for(self, recipe: Candidate, best: Candidate) -> float:
        """Twice the estimate, since a build that ends too late only keeps the samples waiting."""
        builds = 1 + bool(having("trained", recipe - best))
        return 2 * builds * self._space.cost(recipe, PROGRAM)

    def _new(self, wanted: Iterable[Candidate], best: Candidate, left: float) -> list[Candidate]:
        untried = (recipe for recipe in dict.fromkeys(wanted) if recipe not in self._codes)
        # The first recipes need only the hot units, and are the least that a tuning tries.
        is_first = len(self._codes) == 1
        return [recipe for recipe in untried if is_first or self._seconds_for(recipe, best) < left]

    def _recipes(self, best: Candidate, spent: float, left: float) -> list[Trial]:
        found: list[Candidate] = []
        is_slow = self._space.cost_of_sample(best) > SLOW_TRIAL_SHARE * self._seconds
        while self._steps and self._steps[0].due <= spent:
            if len(found) >= (RECIPES_PER_GROUP if self._steps[0].due and is_slow else 1):
                break
            step = self._steps.pop(0)
            listed = step.changes if not step.needs or having(step.needs, best) else ()
            wanted = [recipes.changed(self._space, best, changes, step.scope) for changes in listed]
            found = self._new([*found, *wanted], best, left)
            self._recipes_since_group += len(found) if step.due else 0
        return [Trial(recipe) for recipe in found]

"""The order of the search: recipes, then GRPO around the leader, without LTO where that is slow."""

import itertools
import math
from collections.abc import Iterable, Sequence

from wt_build.decisions import BASELINE, PROGRAM, Candidate, Decision
from wt_build.search.grpo import FAILURE_REWARD, Learner, Sample
from wt_build.search.opening import Step, retuning_step, sparing_steps, warm_steps
from wt_build.search.space import Space
from wt_build.search.trial import Evaluator, Trial

_LTO, _PGO = Decision(PROGRAM, "lto", "on"), Decision(PROGRAM, "pgo", "on")
# Under LTO each trial compiles the whole program again. Where that makes trials this many times
# as slow, the search goes without it until this part of its time has passed.
_COSTLY_LTO, _LATEST_DETOUR, _END_OF_DETOUR = 2.5, 0.45, 0.65
_MOST_BROUGHT_BACK = 2
# Or on a large project the unlikely recipes would leave no time for samples.
_RECIPES_PER_GROUP = 2
# Where a trial takes this part of the time, they are built together, or a core would stand idle.
_SLOW_TRIAL = 0.01
# Code that has got this much faster is other code, on which another recipe may win.
_LEAP = 1.08
_LEAST_GAIN = 0.005


class _Search:
    def __init__(
        self, space: Space, learner: Learner, evaluator: Evaluator, earlier: list[Trial]
    ) -> None:
        self._space, self._learner, self._evaluator = space, learner, evaluator
        self._codes = {trial.candidate: trial.code for trial in (*earlier, evaluator.leader)}
        sampled = [trial for trial in earlier if trial.scope in space.shares]
        for _, members in itertools.groupby(sampled, lambda trial: trial.group):
            self._learn(list(members))
        self._groups = itertools.count(max((trial.group for trial in earlier), default=0) + 1)
        odds, self._allowed = learner.opening_odds(), evaluator.time_left()
        steps = warm_steps(space, odds) if odds else [Step(0, w) for w in space.recipe_waves()]
        steps += [retuning_step(space), *sparing_steps(space)]
        self._opening = sorted(steps, key=lambda step: step.due)
        self._opening *= space.has_recipes
        self._steps, self._speedup_at_recipes = self._opening.copy(), math.inf
        self._without = BASELINE

    @property
    def _leader(self) -> Candidate:
        return self._evaluator.leader.candidate

    @property
    def _centre(self) -> Candidate:
        """The baseline may lead, and it lacks what is pinned."""
        return self._leader | self._space.recipe({})

    @property
    def _spent(self) -> float:
        return max(0.0, 1 - self._evaluator.time_left() / max(self._allowed, 1e-9))

    def _learn(self, group: list[Trial]) -> None:
        samples = [Sample(trial.scope, trial.candidate) for trial in group]
        rewards = [FAILURE_REWARD if trial.rejected else trial.speedup for trial in group]
        self._learner.update(group[0].centre, samples, rewards)
        for sample, trial in zip(samples, group, strict=True):
            if trial.code and trial.code == self._codes.get(trial.centre):
                self._learner.note_no_effect(trial.centre, sample)

    def evaluate(self, trials: list[Trial]) -> list[Trial]:
        finished = self._evaluator.evaluate(trials) if trials and self._evaluator.has_time() else []
        self._codes.update((trial.candidate, trial.code) for trial in finished)
        return finished

    def _new(self, candidates: Iterable[Candidate]) -> list[Candidate]:
        wanted = (c for c in dict.fromkeys(candidates) if c.isdisjoint(self._without))
        return [candidate for candidate in wanted if candidate not in self._codes]

    def _try(self, candidates: Iterable[Candidate]) -> None:
        self.evaluate([Trial(candidate) for candidate in self._new(candidates)])

    def _is_affordable(self, recipe: Candidate) -> bool:
        """A whole build that cannot end in time would only keep the samples from their turn."""
        builds = 1 + (_PGO in recipe - self._leader)
        return 2 * builds * self._space.cost(recipe, PROGRAM) < self._evaluator.time_left()

    def _next_recipes(self, spent: float, fewest: int) -> list[Candidate]:
        recipes: list[Candidate] = []
        while self._steps and self._steps[0].due <= spent and len(recipes) < fewest:
            wave = filter(self._is_affordable, self._steps.pop(0).wave(self._leader))
            recipes = self._new([*recipes, *wave])
        return recipes

    def _try_recipes(self, spent: float, most: float = math.inf) -> None:
        if not self._steps and self._evaluator.leader.speedup > _LEAP * self._speedup_at_recipes:
            self._steps, self._speedup_at_recipes = self._opening.copy(), math.inf
        while self._steps and self._steps[0].due <= spent and most > 0:
            is_slow = self._space.cost_of_sample(self._leader) > _SLOW_TRIAL * self._allowed
            recipes = self._next_recipes(spent, _RECIPES_PER_GROUP if spent and is_slow else 1)
            self._try(recipes)
            most -= len(recipes)
            if spent:
                speedup = self._evaluator.leader.speedup
                self._speedup_at_recipes = min(self._speedup_at_recipes, speedup)

    def _try_group(self) -> bool:
        """False once the time or the space has run out."""
        if not self._evaluator.has_time():
            return False
        centre, number = self._centre, next(self._groups)
        samples = self._learner.sample_group(centre, set(self._codes))
        group = self.evaluate([Trial(c, scope=s, centre=centre, group=number) for s, c in samples])
        if group:
            self._learn(group)
            self._combine(group)
        return bool(group)

    def _combine(self, group: list[Trial]) -> None:
        """Only one sample can lead. Gains in other units are compiled already, and need a link."""
        gains = (t for t in group if not t.rejected and t.edge > max(t.noise, _LEAST_GAIN))
        for trial in sorted(gains, key=lambda trial: -trial.edge):
            changed = {decision.scope for decision in self._centre ^ trial.centre}
            if changed and trial.scope not in changed:
                self._try([self._centre ^ trial.centre ^ trial.candidate])

    def _is_slowed_by_lto(self) -> bool:
        space, leader = self._space, self._leader
        if _LTO not in leader or "lto" in space.pinned or not space.has_recipes:
            return False
        return space.cost_of_sample(leader) > _COSTLY_LTO * space.cost_of_sample(leader - {_LTO})

    def _detour(self) -> None:
        leaders = []
        with self._evaluator.detour(self._leader - {_LTO}):
            self._without = frozenset([_LTO]) - self._leader
            self._codes[self._leader] = self._evaluator.leader.code
            while self._spent < _END_OF_DETOUR:
                self._try_recipes(self._spent, _RECIPES_PER_GROUP)
                goes_on = self._try_group()
                leaders.append(self._leader | {_LTO})
                if not goes_on:
                    break
        self._without = BASELINE
        self._try(list(dict.fromkeys(reversed(leaders)))[:_MOST_BROUGHT_BACK])

    def run(self, begun: Sequence[Candidate]) -> None:
        if self._steps:
            self._try([*begun, *self._steps.pop(0).wave(self._leader)])
        self._try_recipes(0.0)
        latest_detour = _LATEST_DETOUR
        while True:
            if self._spent < latest_detour and self._is_slowed_by_lto():
                self._detour()
                latest_detour = 0.0
            self._try_recipes(self._spent, _RECIPES_PER_GROUP)
            if not self._try_group():
                self._try_recipes(1.0)
                return


def search(
    space: Space,
    learner: Learner,
    evaluator: Evaluator,
    earlier: list[Trial],
    seeds: list[Candidate],
    begun: Sequence[Candidate] = (),
) -> None:
    """`earlier` trials are learnt from and not repeated. `seeds` are measured afresh. `begun`
    are being built already, and join the first recipes.
    """
    searching = _Search(space, learner, evaluator, earlier)
    searching.evaluate([Trial(seed) for seed in dict.fromkeys(seeds) if seed != BASELINE])
    searching.run(begun)

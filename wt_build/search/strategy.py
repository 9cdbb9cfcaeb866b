"""The order of the search: recipes, then GRPO around the leader, then shrinking the winner."""

import itertools

from wt_build.decisions import BASELINE, PROGRAM, Candidate
from wt_build.search.grpo import FAILURE_REWARD, Learner, Sample
from wt_build.search.opening import Step, warm_steps
from wt_build.search.space import Space, separable_parts
from wt_build.search.trial import Evaluator, Simplifier, Trial


def _learn(learner: Learner, group: list[Trial], codes: dict[Candidate, str]) -> None:
    samples = [Sample(trial.scope, trial.candidate) for trial in group]
    rewards = [FAILURE_REWARD if trial.rejected else trial.speedup for trial in group]
    learner.update(group[0].centre, samples, rewards)
    for sample, trial in zip(samples, group, strict=True):
        if trial.code and trial.code == codes.get(trial.centre):
            learner.note_no_effect(trial.centre, sample)


def search(
    space: Space,
    learner: Learner,
    evaluator: Evaluator,
    earlier: list[Trial],
    seeds: list[Candidate],
) -> None:
    """`earlier` trials are learnt from and not repeated. `seeds` are measured afresh."""
    codes = {trial.candidate: trial.code for trial in (*earlier, evaluator.leader)}
    sampled = [trial for trial in earlier if trial.scope in space.shares]
    for _, members in itertools.groupby(sampled, lambda trial: trial.group):
        _learn(learner, list(members), codes)

    def evaluate(trials: list[Trial]) -> list[Trial]:
        finished = evaluator.evaluate(trials) if trials and evaluator.has_time() else []
        codes.update((trial.candidate, trial.code) for trial in finished)
        return finished

    evaluate([Trial(seed) for seed in dict.fromkeys(seeds) if seed != BASELINE])
    odds, allowed = learner.opening_odds(), evaluator.time_left()
    steps = warm_steps(space, odds) if odds else [Step(0, wave) for wave in space.recipe_waves()]
    steps *= space.has_recipes

    def try_recipes(spent: float) -> None:
        while steps and steps[0].due <= spent:
            recipes = dict.fromkeys(steps.pop(0).wave(evaluator.leader.candidate))
            evaluate([Trial(recipe) for recipe in recipes if recipe not in codes])

    for number in itertools.count(max((trial.group for trial in earlier), default=0) + 1):
        try_recipes(max(0.0, 1 - evaluator.time_left() / max(allowed, 1e-9)))
        centre = evaluator.leader.candidate | space.recipe({})
        samples = learner.sample_group(centre, set(codes)) if evaluator.has_time() else []
        group = evaluate([Trial(c, scope=s, centre=centre, group=number) for s, c in samples])
        if not group:
            try_recipes(1.0)
            return
        _learn(learner, group, codes)


def _blocks(parts: list[Candidate]) -> list[Candidate]:
    """Each crowded scope's flags as a whole, then by halves and by quarters."""
    by_scope: dict[str, list[Candidate]] = {}
    for part in (part for part in parts if len(part) == 1):
        by_scope.setdefault(min(part).scope, []).append(part)
    return [
        BASELINE.union(*own[piece::pieces])
        for pieces in (1, 2, 4)
        for scope, own in by_scope.items()
        if scope != PROGRAM and len(own) >= max(3, 2 * pieces)
        for piece in range(pieces)
    ]


def _drop(parts: list[Candidate], evaluator: Simplifier) -> None:
    winner = evaluator.leader.candidate
    harmless = evaluator.simplify([winner - part for part in parts]) if parts else []
    # Two flags may each be needless only while the other stays, so back off by halves.
    while harmless and evaluator.has_time():
        if evaluator.settle_for(frozenset.intersection(*harmless)):
            return
        harmless = harmless[: len(harmless) // 2]


def shrink(space: Space, evaluator: Simplifier) -> None:
    """Drop the leader's decisions that do not matter, for as long as there is time.

    Blocks go first, since a sample brings many idle flags and each removal costs a build.
    """
    _drop(_blocks(separable_parts(evaluator.leader.candidate, space.pinned)), evaluator)
    if evaluator.has_time():
        _drop(separable_parts(evaluator.leader.candidate, space.pinned), evaluator)

"""One timed search under one variant of the tuner, with its incumbents measured afresh."""

import time
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from wt_build.build.artifact import Artifact
from wt_build.constants import FEWEST_ROUNDS
from wt_build.core.errors import UserError
from wt_build.learn import paper_space
from wt_build.measure.budget import Budget
from wt_build.pipeline.profile.space import look_over
from wt_build.pipeline.profile.target import find_target
from wt_build.pipeline.record.session import record
from wt_build.pipeline.search.bench import Bench
from wt_build.pipeline.search.evaluator import Evaluator
from wt_build.pipeline.search.run import run_strategy
from wt_build.pretrained.warm_start import WarmingUp
from wt_build.search.grpo import Hyperparameters, Learner
from wt_build.search.strategy import PolicySearch
from wt_build.settings import load_settings

_MOST_ROUNDS, _MEASURING_SHARE = 15, 0.06


class Variation(NamedTuple):
    checkpoint: Path | None
    settings: Hyperparameters = Hyperparameters()
    paper_flags: bool = False


class Outcome(msgspec.Struct):
    """`early` and `final` are the incumbent's speedups at a quarter and at the end."""

    early: float
    final: float
    trials: int


def run_experiment(
    folder: Path, variation: Variation, seed: int, budget: Budget, trained_on: list[str]
) -> Outcome:
    """The search ends when a real tuning's would. Nothing is cached, and nothing is shipped."""
    with (
        record(folder, load_settings(folder), budget) as session,
        closing(WarmingUp(variation.checkpoint, session.workspace.new_folder())) as warming,
    ):
        target = find_target(session)
        if target.reason_for_idleness:
            raise UserError(target.reason_for_idleness)
        if set(target.sources) & set(trained_on):
            raise UserError("the policy was trained on some of its sources")
        space, context, _ = look_over(session, target)
        bench = Bench(session, target, seed)
        if variation.paper_flags:
            space = paper_space.narrowed(target, space)
            bench.build = partial(paper_space.build, target)
        warm = warming.finish(context.code, budget.seconds)
        if warm and warm.note:
            raise UserError(warm.note)
        evaluator = Evaluator(bench, session.schedule)
        learner = Learner(space, context.facts, seed, warm, variation.settings)
        run_strategy(PolicySearch(space, learner), evaluator)

        incumbents, own = evaluator.log.incumbents, bench.baseline
        control, quarter = Artifact(own.files), budget.seconds / 4
        early = [control, *(evaluator.artifact_of(t) for t in incumbents if t.ended <= quarter)][-1]
        final = [control, *map(evaluator.artifact_of, incumbents)][-1]
        until = time.monotonic() + _MEASURING_SHARE * budget.seconds
        entered = list(dict.fromkeys([own, early, final]))
        race = bench.racer.series(entered, FEWEST_ROUNDS, _MOST_ROUNDS, until)

        def speedup(artifact: Artifact) -> float:
            return 1.0 if artifact in race.failures else race.speedup(own, artifact).ratio

        return Outcome(speedup(early), speedup(final), len(evaluator.log.finished))

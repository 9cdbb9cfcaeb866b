"""One timed search under one variant of the tuner, with its leaders measured afresh."""

import time
from pathlib import Path
from typing import NamedTuple

import msgspec

from wt_build.errors import UserError
from wt_build.offline.paper_space import PaperSubject
from wt_build.project.settings import load_settings
from wt_build.project.variant import Variant
from wt_build.search.grpo import Hyperparameters, Learner
from wt_build.search.strategy import search
from wt_build.search.warm_start import warming_up
from wt_build.tuning.baseline import built
from wt_build.tuning.budget import Budget
from wt_build.tuning.journal import Journal
from wt_build.tuning.options import look_over
from wt_build.tuning.schedule import FEWEST_ROUNDS, Schedule
from wt_build.tuning.subject import Subject
from wt_build.tuning.trials import Trials
from wt_build.tuning.verdict import racer_for

_MOST_ROUNDS, _MEASURING_SHARE = 15, 0.06


class Variation(NamedTuple):
    checkpoint: Path | None
    settings: Hyperparameters = Hyperparameters()
    paper_flags: bool = False


class Outcome(msgspec.Struct):
    """`early` and `final` are the leaders' speedups at a quarter of the budget and at the end.

    `progress` has the search's own guesses, by seconds since the process started.
    """

    early: float
    final: float
    trials: int
    encoder_seconds: float
    progress: list[tuple[float, float]]


def run_experiment(
    folder: Path, variation: Variation, seed: int, budget: Budget, trained_on: list[str]
) -> Outcome:
    """The search ends when a real tuning's would. Nothing is cached, and nothing is shipped."""
    settings = load_settings(folder)
    with (
        built(folder, settings) as (workspace, baseline),
        warming_up(variation.checkpoint, workspace.new_folder()) as warming,
    ):
        subject = (PaperSubject if variation.paper_flags else Subject)(
            workspace, settings, baseline
        )
        if not subject.is_busy:
            raise UserError(subject.reason_for_idleness)
        if any(subject.describe(unit).facts["source"] in trained_on for unit in subject.units):
            raise UserError("the policy was trained on some of its sources")
        space, context = look_over(subject, settings)
        if isinstance(subject, PaperSubject):
            space = subject.narrowed(space)
        before = budget.spent
        warm = warming.finish(context.code, budget.seconds) if warming else None
        if warm and warm.note:
            raise UserError(warm.note)
        encoder_seconds = budget.spent - before
        journal = Journal(workspace.new_folder(), seed)
        trials = Trials(subject, baseline, journal, Schedule(budget, baseline, 0.0), seed)
        search(space, Learner(space, context.facts, seed, warm, variation.settings), trials, [], [])

        own = Variant(baseline.variant.files)
        leaders = [entrant for entrant in trials.past_leaders if not entrant.trial.rejected]
        early = [own, *(e.variant for e in leaders if e.led_from <= budget.seconds / 4)][-1]
        final = trials.best.variant if trials.best.profile else own
        race = racer_for(baseline.workload, baseline.variant, seed).series(
            list(dict.fromkeys([baseline.variant, early, final])),
            FEWEST_ROUNDS,
            _MOST_ROUNDS,
            time.monotonic() + _MEASURING_SHARE * budget.seconds,
        )

        def speedup(variant: Variant) -> float:
            return (
                1.0 if variant in race.failures else race.speedup(baseline.variant, variant).ratio
            )

        progress = [(round(e.led_from, 2), round(e.trial.speedup, 4)) for e in leaders]
        return Outcome(
            speedup(early), speedup(final), len(trials.finished), encoder_seconds, progress
        )

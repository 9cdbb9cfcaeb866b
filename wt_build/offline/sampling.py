"""Measures one batch of records on this machine."""

import itertools
import math
import random
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from wt_build.decisions import BASELINE, PROGRAM, Candidate, from_choices, kind_of
from wt_build.errors import UserError
from wt_build.project.settings import load_settings
from wt_build.search.context import digest
from wt_build.search.grpo import Learner
from wt_build.search.records import Batch, Record, Sampler
from wt_build.search.space import Space
from wt_build.search.strategy import search
from wt_build.search.trial import Trial
from wt_build.shim.options import all_options
from wt_build.toolchain import gcc
from wt_build.tuning.baseline import built
from wt_build.tuning.budget import Budget
from wt_build.tuning.journal import Journal, journal_of
from wt_build.tuning.options import look_over
from wt_build.tuning.schedule import OpenSchedule
from wt_build.tuning.subject import Subject
from wt_build.tuning.trials import Trials

_FIRST_SHARES: dict[Sampler, float] = {"tuner": 0.35, "near": 0.5, "random": 0.15}
# A first batch has the recipes to get through.
_LATER_SHARES: dict[Sampler, float] = {"tuner": 0.2, "near": 0.72, "random": 0.08}
_GROUP, _CHANGES = 32, 4


class Job(NamedTuple):
    workload: str
    number: int
    seconds: float
    seed: int


def _near(space: Space, centre: Candidate, draw: random.Random) -> Iterator[Trial]:
    """A few changes at once, with every option as likely as any other."""
    scopes = [scope for scope in space.shares if kind_of(scope) in ("unit", PROGRAM)]
    moves = {scope: found for scope in scopes if (found := space.moves(centre, scope))}
    while moves:
        (scope,) = draw.choices(list(moves), [space.shares[scope] for scope in moves])
        pairs = [(name, value) for name, values in moves[scope].items() for value in values]
        chosen = dict(draw.choices(pairs, k=1 if scope == PROGRAM else _CHANGES))
        kept = {d for d in centre if d.scope != scope or d.option not in chosen}
        yield Trial(from_choices(scope, chosen) | kept, scope=scope, centre=centre)


def _anywhere(space: Space, draw: random.Random) -> Iterator[Trial]:
    """The paper's sampling: every option of the hottest unit is drawn evenly."""
    scope, pinned = next(iter(space.shares)), space.recipe({})
    while moves := space.moves(BASELINE, scope):
        drawn = {name: draw.choice(["", *values]) for name, values in moves.items()}
        chosen = {name: value for name, value in drawn.items() if value}
        yield Trial(from_choices(scope, chosen) | pinned, scope=scope)


def _measure(trials: Trials, proposals: Iterator[Trial]) -> None:
    """Ends early in a space so small that nothing new comes up."""
    tried = {trials.leader.candidate}
    while trials.has_time():
        drawn = itertools.islice(proposals, _GROUP)
        group = {trial.candidate: trial for trial in drawn if trial.candidate not in tried}
        if not trials.measure(list(group.values())):
            return
        tried |= group.keys()


def _add(batch: Batch, sampler: Sampler, finished: list[Trial]) -> None:
    for trial in finished:
        if trial.centre not in batch.centres:
            batch.centres.append(trial.centre)
        # A recipe is compared with the project's own build, whatever led at the time.
        edge = trial.edge if trial.scope else math.log(trial.speedup or 1)
        record = Record(
            sampler,
            batch.centres.index(trial.centre),
            trial.candidate ^ trial.centre,
            trial.scope,
            round(trial.speedup, 4),
            round(edge, 4),
            round(trial.noise, 4),
            trial.rejected,
        )
        batch.records.append(record)


def measure_batch(folder: Path, job: Job) -> tuple[Batch, str]:
    """The records, and the hot code. A first batch also takes the trials of earlier tunings."""
    settings = load_settings(folder)
    draw = random.Random(repr(job))
    with built(folder, settings) as (workspace, baseline):
        subject = Subject(workspace, settings, baseline)
        if not subject.is_busy:
            raise UserError(subject.reason_for_idleness)
        space, context = look_over(subject, settings)
        options = all_options()
        batch = Batch(
            job.workload,
            job.number,
            subject.compiler,
            gcc.cpu_model(),
            sorted({subject.describe(unit).facts["source"] for unit in subject.units}),
            digest(context.code),
            context.excerpts,
            context.facts,
            {
                scope: {k: v for k, v in space.defaults(scope, {}).items() if k in options}
                for scope in context.facts
            },
        )

        def trials_for(sampler: Sampler) -> Trials:
            shares = _LATER_SHARES if job.number else _FIRST_SHARES
            budget = Budget(shares[sampler] * job.seconds, time.monotonic())
            journal = Journal(workspace.new_folder(), sampler)
            return Trials(subject, baseline, journal, OpenSchedule(budget, baseline), job.seed)

        if not job.number and (folder / ".warmtuner").is_dir():
            earlier = journal_of(subject, settings, baseline).earlier
            _add(batch, "tuner", [trial for trial in earlier if trial.noise])
        tuner = trials_for("tuner")
        search(space, Learner(space, context.facts, draw.getrandbits(32)), tuner, [], [])
        _add(batch, "tuner", tuner.finished)

        near = trials_for("near")
        recipes = [e.trial.candidate for e in tuner.past_leaders if not e.trial.scope]
        # With LTO every sample would cost a whole build.
        best = frozenset(d for d in [BASELINE, *recipes][-1] if d.option != "lto")
        near.start_from(best | space.recipe({}))
        _measure(near, _near(space, near.leader.candidate, draw))
        _add(batch, "near", near.finished)

        anywhere = trials_for("random")
        _measure(anywhere, _anywhere(space, draw))
        _add(batch, "random", anywhere.finished)
    if not batch.records:
        raise UserError(f"no trial finished within {job.seconds:g} s. Give a longer --batch-time.")
    return batch, context.code

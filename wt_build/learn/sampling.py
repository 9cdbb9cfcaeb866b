"""Measures one batch of records on this machine."""

import itertools
import math
import random
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from wt_build.core.decisions import (
    BASELINE,
    PROGRAM,
    Candidate,
    from_choices,
    having,
    kind_of,
    options_with,
    unit_of,
    unit_scope,
)
from wt_build.core.errors import UserError
from wt_build.core.options import find_option
from wt_build.learn.effects import Choice
from wt_build.learn.records import Batch, Record, Sampler
from wt_build.pipeline.profile.space import look_over
from wt_build.pipeline.profile.target import find_target
from wt_build.pipeline.record.session import record
from wt_build.pipeline.search.bench import Bench
from wt_build.pipeline.search.evaluator import Evaluator
from wt_build.pipeline.search.journal import journal_of
from wt_build.pipeline.search.run import run_strategy
from wt_build.search.context import digest
from wt_build.search.grpo import Learner
from wt_build.search.recipes import USUAL_WINNER, changed
from wt_build.search.space import Space
from wt_build.search.strategy import PolicySearch
from wt_build.search.trial import Trial
from wt_build.settings import load_settings
from wt_build.toolchain.machine import cpu_model

# Of a batch's time. A first batch has the recipes to get through.
_FIRST_TUNER_SHARE, _LATER_TUNER_SHARE, _RANDOM_SHARE = 0.3, 0.2, 0.04
# A turn that holds fewer whole builds than this goes to the samples near the best recipe.
_FEWEST_BUILDS = 4
_GROUP, _CHANGES = 32, 4
# The incumbent is profiled once for each group.
_PROFILED_GROUP, _PROFILED_CHANGES = 8, 8
_PROFILED_TURNS = 3


class Job(NamedTuple):
    workload: str
    number: int
    seconds: float
    seed: int


def _choices(space: Space, centre: Candidate, scope: str, is_profiled: bool) -> list[Choice]:
    """Where there is screening, only what the profiler cannot judge is timed."""
    moves, shifting = space.moves(centre, scope), options_with("shifts")
    if scope in space.screened:
        moves = {n: values for n, values in moves.items() if (n in shifting) != is_profiled}
    return [(name, value) for name, values in moves.items() for value in values]


def _with(centre: Candidate, scope: str, choices: list[Choice]) -> Candidate:
    chosen = dict(choices)
    kept = {d for d in centre if d.scope != scope or d.option not in chosen}
    return from_choices(scope, chosen) | kept


def _near(space: Space, centre: Candidate, draw: random.Random) -> Iterator[Trial]:
    """A few changes at once, with every option as likely as any other."""
    scopes = [scope for scope in space.shares if kind_of(scope) in ("unit", PROGRAM)]
    choices = {s: found for s in scopes if (found := _choices(space, centre, s, False))}
    while choices:
        (scope,) = draw.choices(list(choices), [space.shares[scope] for scope in choices])
        count = 1 if scope == PROGRAM else _CHANGES // (1 + (scope in space.screened))
        made = _with(centre, scope, draw.choices(choices[scope], k=count))
        yield Trial(made, scope=scope, centre=centre)


def _by_function(
    space: Space, centre: Candidate, functions: list[str], draw: random.Random
) -> Iterator[Trial]:
    """Changes to every screened unit in one build, which each of its functions is a test of."""
    units = [scope for scope in space.screened if kind_of(scope) == "unit"]
    choices = {unit: found for unit in units if (found := _choices(space, centre, unit, True))}
    scopes = (*choices, *(scope for scope in functions if unit_scope(unit_of(scope)) in choices))
    while choices:
        made = centre
        for unit, listed in choices.items():
            made = _with(made, unit, draw.choices(listed, k=_PROFILED_CHANGES))
        yield Trial(made, centre=centre, scopes=scopes)


def _anywhere(space: Space, draw: random.Random) -> Iterator[Trial]:
    """The paper's sampling: every option of the hottest unit is drawn evenly."""
    scope, pinned = next(iter(space.shares)), space.recipe({})
    while moves := space.moves(BASELINE, scope):
        drawn = {name: draw.choice(["", *values]) for name, values in moves.items()}
        chosen = {name: value for name, value in drawn.items() if value}
        yield Trial(from_choices(scope, chosen) | pinned, scope=scope)


def _measure(evaluator: Evaluator, turns: list[tuple[Iterator[Trial], int]]) -> None:
    """A group of that size from each in turn. Ends early once nothing new comes up."""
    tried, idle_turns = {evaluator.incumbent.candidate}, 0
    for proposals, size in itertools.cycle(turns):
        if not evaluator.has_time() or idle_turns == len(turns):
            return
        drawn = itertools.islice(proposals, size)
        group = {trial.candidate: trial for trial in drawn if trial.candidate not in tried}
        finished = evaluator.evaluate(list(group.values()), may_promote=False)
        idle_turns = 0 if finished else idle_turns + 1
        tried |= group.keys()


def _known(defaults: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in defaults.items() if find_option(name)}


def _add(batch: Batch, sampler: Sampler, finished: list[Trial]) -> None:
    for trial in (part for whole in finished for part in whole.by_scope()):
        if trial.centre not in batch.centres:
            batch.centres.append(trial.centre)
        # A recipe is compared with the project's own build, whatever led at the time.
        log_ratio = trial.log_ratio if trial.scope else math.log(trial.speedup or 1)
        place = batch.centres.index(trial.centre), trial.candidate ^ trial.centre, trial.scope
        figures = round(trial.speedup, 4), round(log_ratio, 4), round(trial.noise, 4)
        batch.records.append(Record(sampler, *place, *figures, trial.rejected))


def measure_batch(folder: Path, job: Job) -> tuple[Batch, str]:
    """The records, and the hot code. A first batch also takes the trials of earlier tunings."""
    draw = random.Random(repr(job))
    with record(folder, load_settings(folder)) as session:
        target = find_target(session)
        if target.reason_for_idleness:
            raise UserError(target.reason_for_idleness)
        space, context, _ = look_over(session, target)
        functions = [scope for scope in context.facts if kind_of(scope) == "function"]
        wider = [scope for scope in context.facts if scope not in functions]
        batch = Batch(
            job.workload,
            job.number,
            target.toolchain.identity,
            cpu_model(),
            target.sources,
            digest(context.code),
            context.excerpts,
            context.facts,
            {scope: _known(space.defaults(scope, {})) for scope in wider},
        )

        def evaluator_for(seconds: float) -> Evaluator:
            turn = session.with_budget(seconds, ships=False)
            return Evaluator(Bench(turn, target, job.seed), turn.schedule)

        def seconds_for(share: float) -> float:
            is_enough = share * job.seconds > _FEWEST_BUILDS * space.cost(usual, PROGRAM)
            return share * job.seconds * is_enough

        if not job.number and (folder / ".warmtuner").is_dir():
            _add(batch, "tuner", [t for t in journal_of(session, target).earlier if t.noise])
        best = usual = changed(space, BASELINE, USUAL_WINNER)
        if tuning := seconds_for(_LATER_TUNER_SHARE if job.number else _FIRST_TUNER_SHARE):
            tuner = evaluator_for(tuning)
            learner = Learner(space, context.facts, draw.getrandbits(32))
            run_strategy(PolicySearch(space, learner), tuner)
            _add(batch, "tuner", tuner.log.trials)
            *_, best = BASELINE, *(t.candidate for t in tuner.log.incumbents if not t.scope)

        if roaming := seconds_for(_RANDOM_SHARE):
            _measure(anywhere := evaluator_for(roaming), [(_anywhere(space, draw), _GROUP)])
            _add(batch, "random", anywhere.log.trials)

        near = evaluator_for(job.seconds - tuning - roaming)
        # With work across units, every sample would cost a whole build.
        near.start_from(best - having("cross-unit", best) | space.recipe({}))
        centre = near.incumbent.candidate
        profiled = _by_function(space, centre, functions, draw), _PROFILED_GROUP
        timed = _near(space, centre, draw), _PROFILED_GROUP if space.screened else _GROUP
        _measure(near, [profiled] * _PROFILED_TURNS * bool(space.screened) + [timed])
        _add(batch, "near", near.log.trials)
    if not batch.records:
        raise UserError(f"no trial finished within {job.seconds:g} s. Give a longer --batch-time.")
    return batch, context.code

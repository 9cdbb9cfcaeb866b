"""Narrows the option table to what this compiler, these units and the settings allow."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

from wt_build.build.records import compiler_seconds
from wt_build.constants import (
    FUNCTION_WEIGHT,
    LEAST_SCREENED_WORTH,
    PROGRAM_WEIGHT,
    SHORTEST_SCREENED_RUN,
    SITE_WEIGHT,
)
from wt_build.core.decisions import (
    PROGRAM,
    Candidate,
    having,
    options_with,
    unit_of,
    unit_scope,
)
from wt_build.core.errors import UserError
from wt_build.core.options import all_options
from wt_build.pipeline.profile.context import describe
from wt_build.pipeline.profile.offer import Offer
from wt_build.pipeline.profile.survey import NarrowScopes, find_narrow_scopes, survey_units
from wt_build.pipeline.profile.target import Target
from wt_build.pipeline.record.session import Session
from wt_build.processes import CORES
from wt_build.search.context import Context
from wt_build.search.space import Space, options_for
from wt_build.settings import Settings

_RUNS_OF_A_TRIAL = 3


class Outlook(NamedTuple):
    """What may be chosen, and what the policy is told."""

    space: Space
    context: Context
    notes: list[str]


def look_over(session: Session, target: Target, needs_plugin: bool = False) -> Outlook:
    """With `needs_plugin`, it is an error if the plugin cannot be had."""
    is_confined = bool(target.builder.coverage)
    problem, notes = target.plugin_problem, []
    if problem and needs_plugin:
        raise UserError(
            f"the stored profile needs the GCC plugin, and a retune without it could only "
            f"lose by that: {problem}. Or set plugin = false."
        )
    if problem:
        notes.append(
            "Tuned without the GCC plugin, so there are no CPU clones and no LTO, and flags reach "
            f"all of each hot file: {problem}."
        )
    with ThreadPoolExecutor(1) as pool:
        # Every candidate needs the training run. One that runs the project's build would change
        # the tree under the survey.
        coverage = target.builder.coverage
        is_beside = coverage and target.is_replayed and not session.settings.train
        training = pool.submit(coverage.counters_if_any, ()) if coverage and is_beside else None
        surveys = survey_units(session.workspace, target, is_confined)
    if training:
        training.result()
    narrow = find_narrow_scopes(surveys, target.spots) if is_confined else None
    return Outlook(_space(session, target, narrow), describe(target, surveys), notes)


def _denied(settings: Settings, target: Target) -> set[str]:
    denied = {*settings.deny, *([] if settings.fast_math else ["fast-math"])}
    denied |= all_options().keys() - options_for(settings.objective).keys()
    if len(target.hot) == 1 or options_with("trained") & settings.pinned.keys():
        denied |= options_with("untrained")
    if target.builder.coverage:
        denied |= options_with("early") - options_with("derived") - settings.pinned.keys()
    else:
        denied |= options_with("plugin")
        if settings.objective == "time" or not target.toolchain.has_fat_objects:
            # It would change code that never ran, or give objects that other tools cannot read.
            denied |= options_with("cross-unit") - settings.pinned.keys()
    if "unroll-loops" in (*denied, *settings.pinned):
        denied.add("unroll-all-loops")
    return denied


def _trial_seconds(session: Session, target: Target, centre: Candidate, scope: str) -> float:
    """Roughly, for a candidate that differs from `centre` at `scope`."""
    baseline = session.baseline
    if not target.is_replayed:
        return baseline.costs.build
    changed = target.builder.reached_by(centre) if scope == PROGRAM else [unit_of(scope)]
    compiled = [target.units[unit] for unit in changed] + baseline.links
    joined = target.builder.reached_by(centre) if having("cross-unit", centre) else ()
    compiled += [target.units[unit] for unit in joined]
    return compiler_seconds(compiled) / CORES + _RUNS_OF_A_TRIAL * baseline.workload.round_seconds


def _compiles_slowly(session: Session, target: Target) -> bool:
    hot = (target.units[unit] for unit in target.hot)
    return compiler_seconds(hot) > session.baseline.workload.round_seconds


def _screened(session: Session, target: Target, functions: dict[str, float]) -> dict[str, float]:
    """Empty unless the profiler's samples stand for the cost, and a compile outlasts a run."""
    settings, workload = session.settings, session.baseline.workload
    has_other_aim = settings.metric or settings.max_size_growth or settings.max_compile_growth
    is_worth_it = _compiles_slowly(session, target) and workload.usual_cost > SHORTEST_SCREENED_RUN
    if has_other_aim or not (is_worth_it and target.is_replayed and target.spots.method == "perf"):
        return {}
    worth = {unit: share / target.units[unit].seconds for unit, share in target.hot.items()}
    units = [unit for unit in worth if worth[unit] >= LEAST_SCREENED_WORTH * max(worth.values())]
    within = {scope: share for scope, share in functions.items() if unit_of(scope) in units}
    return {unit_scope(unit): target.hot[unit] for unit in units} | within


def _space(session: Session, target: Target, narrow: NarrowScopes | None) -> Space:
    """`narrow` is None where the plugin is not used."""
    settings, toolchain = session.settings, target.toolchain
    options, accepted = options_for(settings.objective), toolchain.accepted_values()
    pinned, denied, forms = settings.pinned, _denied(settings, target), toolchain.function_forms
    for name, value in pinned.items():
        if value not in accepted.get(name, ()):
            raise UserError(
                f"{toolchain.identity} does not accept the pinned {name} = {value}. Unpin it."
            )

    offer = Offer(target, [link.call for link in session.baseline.links], options, pinned, denied)
    by_unit = {unit: offer.values(unit) for unit in target.hot}
    values = {
        unit_scope(unit): {name: found[name] for name in found if not options[name].is_narrow}
        for unit, found in by_unit.items()
    }
    values[PROGRAM] = {name: listed for found in by_unit.values() for name, listed in found.items()}
    shares = {unit_scope(unit): share for unit, share in target.hot.items()}
    shares[PROGRAM] = PROGRAM_WEIGHT * sum(shares.values())
    functions = narrow.functions if narrow and forms else {}
    for scope, share in functions.items():
        values[scope] = {
            name: listed
            for name, listed in by_unit[unit_of(scope)].items()
            if options[name].form in forms and "early" not in options[name].traits
        }
        shares[scope] = FUNCTION_WEIGHT * share
    for scope, (share, choice) in narrow.sites.items() if narrow else ():
        if "inline" in by_unit[unit_of(scope)]:
            values[scope], shares[scope] = {"inline": [choice]}, SITE_WEIGHT * share
    cloned = narrow.cloned if narrow else []
    cloned = [scope for scope in cloned if options_with("cpu") & by_unit[unit_of(scope)].keys()]
    is_closed = settings.cpu != "portable" and "arch" in denied
    levels = {record.call.level for record in target.units.values()}
    instruction_sets = [] if is_closed else offer.instruction_sets(settings.cpu, cloned)
    if (counter := session.baseline.workload.counter) and counter.is_emulated:
        instruction_sets = instruction_sets[-1:]
    return Space(
        values,
        shares,
        offer.defaults,
        instruction_sets,
        pinned,
        toolchain.native_tuning(),
        has_plugin=narrow is not None,
        options=options,
        own_level=levels.pop() if len(levels) == 1 else "",
        is_open=offer.is_open,
        compiles_slowly=_compiles_slowly(session, target),
        screened=_screened(session, target, functions),
        cost=partial(_trial_seconds, session, target),
    )

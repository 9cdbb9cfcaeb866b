"""Narrows the option table to what this compiler, these units and the settings allow."""

from functools import cache, partial
from typing import NamedTuple

from wt_build.build.records import compiler_seconds
from wt_build.constants import FUNCTION_WEIGHT, PROGRAM_WEIGHT, SITE_WEIGHT
from wt_build.core.decisions import (
    PROGRAM,
    Candidate,
    guest_in,
    having,
    kind_of,
    made_at,
    options_with,
    unit_of,
    unit_scope,
)
from wt_build.core.errors import UserError
from wt_build.core.options import OWN_COMPILER, all_options
from wt_build.pipeline.profile.context import describe
from wt_build.pipeline.profile.survey import NarrowScopes, find_narrow_scopes, survey_units
from wt_build.pipeline.profile.target import Target
from wt_build.pipeline.record.session import Session
from wt_build.processes import CORES
from wt_build.search.context import Context
from wt_build.search.space import Space, options_for
from wt_build.settings import Settings
from wt_build.toolchain.probing import accepts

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
    surveys = survey_units(session.workspace, target, is_confined)
    narrow = find_narrow_scopes(surveys, target.spots) if is_confined else None
    return Outlook(_space(session, target, narrow), describe(target, surveys), notes)


def _denied(settings: Settings, target: Target) -> set[str]:
    denied = {*settings.deny, *([] if settings.fast_math else ["fast-math"])}
    denied |= all_options().keys() - options_for(settings.objective).keys()
    if len(target.hot) == 1 or options_with("trained") & settings.pinned.keys():
        denied |= options_with("untrained")
    if target.builder.coverage:
        denied |= options_with("early") - options_with("derived") - settings.pinned.keys()
    elif settings.objective == "time" or not target.toolchain.has_fat_objects:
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


def _instruction_sets(target: Target, cpu: str, cloned: list[str]) -> list[Candidate]:
    """By a name for the CPU that all the compilers know."""
    toolchains = [target.toolchain, *target.guests.values()]
    ways = [
        each.instruction_sets(cpu, cloned) for each in toolchains[: 1 if cpu != "native" else None]
    ]

    def is_known(way: list[Candidate]) -> bool:
        names = (made_at(choice, PROGRAM).get("arch") for choice in way)
        return all(accepts(t.path, [f"-march={n}"]) for n in names if n for t in toolchains)

    return next(filter(is_known, ways), [])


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

    links = [link.call for link in session.baseline.links]

    @cache
    def open_under(guest: str, unit: str) -> set[str]:
        return target.guests.get(guest, toolchain).open_options(target.units[unit].call, links)

    def guests_of(unit: str) -> list[str]:
        return [name for name, each in target.builder.guests.items() if unit in each.trainer.units]

    def open_to(unit: str) -> dict[str, list[str]]:
        """Under any of its compilers, each option with the values that all which have it take."""
        found, guests = {}, guests_of(unit)
        tables = [accepted, *(target.guests[name].accepted_values() for name in guests)]
        for name in sorted(
            {n for guest in ("", *guests) for n in open_under(guest, unit)} - denied
        ):
            listed = [table[name] for table in tables if name in table]
            wanted = (*options[name].values, pinned.get(name))
            found[name] = [
                v for v in listed[0] if v in wanted and all(v in each for each in listed)
            ]
        choosable = options_with("guest") - denied if guests else ()
        return found | {name: [OWN_COMPILER, *guests] for name in choosable}

    def guest_at(scope: str, choices: dict[str, str]) -> tuple[str, str]:
        unit, guest = unit_of(scope) or next(iter(target.hot)), guest_in(choices)
        return guest * (guest in guests_of(unit)), unit

    def defaults(scope: str, choices: dict[str, str]) -> dict[str, str]:
        guest, unit = guest_at(scope, choices)
        return target.guests.get(guest, toolchain).defaults(target.units[unit].call, choices)

    def is_open(scope: str, choices: dict[str, str], option: str) -> bool:
        guest, unit = guest_at(scope, choices)
        has_form = options[option].form in target.guests.get(guest, toolchain).function_forms
        is_spelled = scope == PROGRAM or option in open_under(guest, unit)
        return is_spelled and (has_form or kind_of(scope) != "function")

    by_unit = {unit: open_to(unit) for unit in target.hot}
    values = {
        unit_scope(unit): {name: found[name] for name in found if not options[name].is_narrow}
        for unit, found in by_unit.items()
    }
    values[PROGRAM] = {name: listed for found in by_unit.values() for name, listed in found.items()}
    shares = {unit_scope(unit): share for unit, share in target.hot.items()}
    shares[PROGRAM] = PROGRAM_WEIGHT * sum(shares.values())
    for scope, share in narrow.functions.items() if narrow and forms else ():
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
    return Space(
        values,
        shares,
        defaults,
        [] if is_closed else _instruction_sets(target, settings.cpu, cloned),
        pinned,
        toolchain.native_tuning(),
        has_plugin=narrow is not None,
        options=options,
        own_level=levels.pop() if len(levels) == 1 else "",
        is_open=is_open,
        cost=partial(_trial_seconds, session, target),
    )

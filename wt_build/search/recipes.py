"""The one table of recipes: program-wide choices that are tried whole, and in which order."""

import heapq
from typing import NamedTuple

from wt_build.constants import LATEST_RECIPE_SHARE, LIKELY_ODDS, MOST_SWAPPED_UNITS, SWAPPING_SHARE
from wt_build.core.decisions import (
    PROGRAM,
    Candidate,
    Decision,
    from_choices,
    guest_in,
    having,
    in_force,
    made_at,
)
from wt_build.core.options import OWN_COMPILER
from wt_build.search.space import UNSET, Space

type Changes = dict[str, str]
type Odds = dict[str, dict[str, float]]

# `clones` stands for newer instructions, by clones or by -march as --cpu allows.
_WIDER, _WIDTH = "clones", "prefer-vector-width"
_COMPILER = "compiler"
# How likely each value is to be in the best recipe. A pretrained policy gives its own odds.
UNTRAINED_ODDS: Odds = {
    "level": {"3": 0.7, "2": 0.15, UNSET: 0.15},
    _WIDER: {"v4": 0.4, "v3": 0.3, UNSET: 0.3},
    _WIDTH: {UNSET: 0.5, "256": 0.25, "512": 0.25},
    "unroll-loops": {UNSET: 0.6, "on": 0.4},
    "pgo": {"on": 0.7, UNSET: 0.3},
    "lto": {"on": 0.7, UNSET: 0.3},
}
# These rebuild every unit.
COSTLY = ("pgo", "lto")
_O3, _SMALL, _LTO, _PGO = {"level": "3"}, {"level": "s"}, {"lto": "on"}, {"pgo": "on"}
USUAL_WINNER = _O3 | _LTO | _PGO
# What people do by hand, which the report compares with. The most telling come first.
_BY_HAND = {
    "-O3": _O3,
    "-O3, LTO, PGO": USUAL_WINNER,
    "-O3, PGO": _O3 | _PGO,
    "-O3, LTO": _O3 | _LTO,
}
_BY_HAND_FOR_SIZE = {"-O3": _O3, "-Os": _SMALL, "-Os, LTO": _SMALL | _LTO}
_BY_HAND_FOR_THIS_CPU = {
    "-O3, -march=native (this CPU only)": _O3,
    "-O3, -march=native, LTO, PGO (this CPU only)": USUAL_WINNER,
}
# Other x86 tunings clear and copy small structures by `rep`, which is slow to start.
_PIECEWISE_TUNING = {"tune": "skylake"}


class Step(NamedTuple):
    """Changes that are each made to the incumbent, once the `due` share of the search has passed.

    With a trait in `needs`, only to an incumbent that has it.
    """

    due: float
    changes: list[Changes]
    needs: str = ""
    scope: str = PROGRAM


def by_hand(objective: str) -> dict[str, Candidate]:
    recipes = _BY_HAND_FOR_SIZE if objective == "size" else _BY_HAND
    return {name: from_choices(PROGRAM, choices) for name, choices in recipes.items()}


def by_hand_for(cpu: Candidate) -> dict[str, Candidate]:
    return {n: from_choices(PROGRAM, choices) | cpu for n, choices in _BY_HAND_FOR_THIS_CPU.items()}


def recipe_of(candidate: Candidate) -> Changes:
    choices = made_at(candidate, PROGRAM) | {d[1]: d[2] for d in candidate if d[1] == _WIDER}
    if "arch" in choices:
        choices[_WIDER] = "v3" if choices["arch"] == "x86-64-v3" else "v4"
    return {name: choices[name] for name in UNTRAINED_ODDS if name in choices}


def _with_compiler(incumbent: Candidate, scope: str, name: str) -> Candidate:
    inheriting = frozenset(d for d in incumbent if d[:2] != (scope, _COMPILER))
    is_inherited = (guest_in(in_force(inheriting, scope)) or OWN_COMPILER) == name
    return inheriting if is_inherited else inheriting | {Decision(scope, _COMPILER, name)}


def _guest_steps(space: Space, costly: Changes) -> tuple[list[Step], list[Step]]:
    """Each guest for all the hot code at once, and later each compiler for one unit at a time."""
    guests = [{_COMPILER: name} for name in space.values[PROGRAM].get(_COMPILER, [])[1:]]
    units = [
        scope for scope in space.shares if scope != PROGRAM and _COMPILER in space.values[scope]
    ]
    units = units[:MOST_SWAPPED_UNITS] * (len(units) > 1)
    later = [
        Step(
            SWAPPING_SHARE * number / len(units), [{_COMPILER: name} for name in names], scope=scope
        )
        for number, scope in enumerate(units, start=1)
        if (names := space.values[scope][_COMPILER])
    ]
    # Which is the better can change once LTO has had its turn.
    later += [Step(LATEST_RECIPE_SHARE, [{_COMPILER: UNSET}, *guests])] * bool(guests)
    return [Step(0.0, [guest | costly for guest in guests])], later


def changed(
    space: Space, incumbent: Candidate, changes: Changes, scope: str = PROGRAM
) -> Candidate:
    if scope != PROGRAM:
        return _with_compiler(incumbent, scope, changes[_COMPILER])
    kept = frozenset(d for d in incumbent if not (d.scope == PROGRAM and d.option in changes))
    if _WIDER in changes:
        kept -= having("cpu", kept)
        if space.instruction_sets and changes[_WIDER] != UNSET:
            kept |= space.instruction_sets[0 if changes[_WIDER] == "v4" else -1]
    made = kept | space.recipe({name: value for name, value in changes.items() if name != _WIDER})
    if space.has_plugin and having("cross-unit", made):  # The counts tell it which calls ran.
        made |= space.recipe(_PGO)
    if space.own_level and "level" not in space.pinned:  # Or the same code would be built twice.
        made -= {Decision(PROGRAM, "level", space.own_level)}
    if having("cpu", made):
        return made
    return frozenset(d for d in made if d.option != _WIDTH) | space.recipe({})


def steps(space: Space, odds: Odds) -> list[Step]:
    """In order. Every alternative is tried, so wrong odds cost time and not the result."""
    if "s" in space.options["level"].values:
        return [Step(0.0, [_SMALL, _SMALL | _LTO, _LTO])]
    levels = space.values[PROGRAM].get("level", ())
    odds = odds | {"level": {v: p for v, p in odds["level"].items() if v in (UNSET, *levels)}}
    likeliest = {name: max(values, key=values.__getitem__) for name, values in odds.items()}
    cheap = {name: value for name, value in likeliest.items() if name not in COSTLY}
    # -O3 alone often loses where it then wins with PGO, so the incumbent's level is no guide.
    costly = {name: likeliest[name] for name in COSTLY}
    costly |= _O3 if any(costly.values()) else {}
    alternatives = [(p, {name: v}) for name, values in odds.items() for v, p in values.items()]
    alternatives.append((min(odds[name]["on"] for name in COSTLY), _LTO | _PGO))
    alternatives.sort(key=lambda pair: -pair[0])
    likely = [change for p, change in alternatives if p >= LIKELY_ODDS]
    # Tried later, newer instructions could be masked by a sampled flag that had been harmless.
    likely.append({_WIDER: max(("v4", "v3"), key=odds[_WIDER].__getitem__)})
    with_guests, swaps = _guest_steps(space, costly)
    # With the plugin every candidate needs the training run, so few trials are best begun with the
    # usual winner. Otherwise the cheap part goes first, so that even a small budget gains.
    initial_design = [
        Step(0.0, [USUAL_WINNER] * (space.has_plugin and space.compiles_slowly)),
        Step(0.0, [cheap | change for change in [{}, *likely] if change.keys().isdisjoint(COSTLY)]),
        Step(0.0, [{"fast-math": "on"}]),
        Step(0.0, [costly, *(costly | change for change in likely if change.keys() <= {*COSTLY})]),
        *with_guests,
        Step(0.0, [{"tune": space.native_tuning}], needs="cpu"),
        Step(0.0, [_PIECEWISE_TUNING] * ("skylake" in space.values[PROGRAM].get("tune", ()))),
    ]
    # Just above 0 at the soonest, so that these take turns with the samples.
    later = [
        Step(LATEST_RECIPE_SHARE * max(0.001, 1 - p / LIKELY_ODDS), [change])
        for p, change in alternatives
        if p < LIKELY_ODDS or change.keys() <= {"level", *COSTLY}
    ]
    return initial_design + list(heapq.merge(later, swaps, key=lambda step: step.due))

"""Orders the recipes by what a pretrained policy expects of them."""

from functools import partial
from typing import NamedTuple

from wt_build.decisions import PROGRAM, Candidate, Decision, made_at
from wt_build.search.policy import UNSET
from wt_build.search.space import INSTRUCTION_SET, Space, Wave

_WIDTH = "prefer-vector-width"
# `clones` stands for wider instructions, by clones or by -march as --cpu allows.
RECIPE_OPTIONS = ("level", "clones", _WIDTH, "unroll-loops", "pgo", "lto")
# These rebuild every unit.
COSTLY = ("pgo", "lto")
# A choice this likely is tried at once, and the least likely after this part of the search.
_LIKELY, _LATEST = 0.3, 0.5
# Above 0, so that alternatives take turns with the samples.
_SOONEST = 0.001
_SPARED_SHARE = 0.1
_PIECEWISE_TUNING = "skylake"
type Odds = dict[str, dict[str, float]]


class Step(NamedTuple):
    """`due` is the part of the search's time that must have passed."""

    due: float
    wave: Wave


def recipe_of(candidate: Candidate) -> dict[str, str]:
    program = made_at(candidate, PROGRAM) | {
        d.option: d.value for d in candidate if d[1] == "clones"
    }
    if "arch" in program:
        program["clones"] = "v3" if program["arch"] == "x86-64-v3" else "v4"
    return {name: program[name] for name in RECIPE_OPTIONS if name in program}


def _changed(space: Space, leader: Candidate, changes: dict[str, str]) -> Candidate:
    kept = frozenset(d for d in leader if not (d.scope == PROGRAM and d.option in changes))
    if "clones" in changes:
        kept = frozenset(d for d in kept if d.option not in ("clones", *INSTRUCTION_SET))
        ways = [space.recipe(cpu) for cpu in space.cpus] or space.clones
        if ways and changes["clones"] != UNSET:
            kept |= ways[0 if changes["clones"] == "v4" else -1]
    changed = kept | space.recipe({name: v for name, v in changes.items() if name != "clones"})
    if space.own_level and "level" not in space.pinned:  # Or the same code would be built twice.
        changed -= {Decision(PROGRAM, "level", space.own_level)}
    if "clones" in recipe_of(changed):
        return changed
    return frozenset(d for d in changed if d.option != _WIDTH) | space.recipe({})


def warm_steps(space: Space, odds: Odds) -> list[Step]:
    """Every alternative is still tried, so a wrong expectation costs time and not the result."""
    levels = space.values[PROGRAM].get("level", ())
    odds = odds | {"level": {v: p for v, p in odds["level"].items() if v in (UNSET, *levels)}}
    likeliest = {name: max(values, key=values.__getitem__) for name, values in odds.items()}
    cheap = {name: value for name, value in likeliest.items() if name not in COSTLY}
    # -O3 alone often loses where it then wins with PGO, so the leader's level is no guide.
    costly = {name: likeliest[name] for name in COSTLY}
    costly |= {"level": "3"} if any(costly.values()) else {}
    alternatives = [(p, {name: v}) for name, values in odds.items() for v, p in values.items()]
    alternatives.append((min(odds[name]["on"] for name in COSTLY), dict.fromkeys(COSTLY, "on")))
    alternatives.sort(key=lambda pair: -pair[0])

    def wave(changes: list[dict[str, str]], leader: Candidate) -> list[Candidate]:
        return [_changed(space, leader, change) for change in changes]

    def for_this_cpu(leader: Candidate) -> list[Candidate]:
        return wave([{"tune": space.native_tuning}] * ("clones" in recipe_of(leader)), leader)

    likely = [change for p, change in alternatives if p >= _LIKELY]
    # The cheap part goes first, so that a budget too small for whole builds still gains.
    first = [cheap | change for change in [{}, *likely] if change.keys().isdisjoint(COSTLY)]
    waves: list[Wave] = [
        partial(wave, first),
        partial(wave, [{"fast-math": "on"}]),
        partial(wave, [costly, *(costly | c for c in likely if c.keys() <= set(COSTLY))]),
        for_this_cpu,
    ]
    later = [
        Step(_LATEST * max(_SOONEST, 1 - p / _LIKELY), partial(wave, [change]))
        for p, change in alternatives
        if p < _LIKELY or change.keys() <= {"level", *COSTLY}
    ]
    return [*(Step(0.0, made) for made in waves), *later]


def retuning_step(space: Space) -> Step:
    """Most tunings clear and copy small structures by `rep`, which is slow to start."""

    def wave(leader: Candidate) -> list[Candidate]:
        is_open = _PIECEWISE_TUNING in space.moves(leader, PROGRAM).get("tune", ())
        return [_changed(space, leader, {"tune": _PIECEWISE_TUNING})] * is_open

    return Step(0.0, wave)


def sparing_steps(space: Space) -> list[Step]:
    """PGO often helps one unit and harms another. Earlier recipes have compiled both ways."""

    def wave(leader: Candidate) -> list[Candidate]:
        trained = leader | space.recipe({"pgo": "on"})
        return [
            trained | {Decision(scope, "without-pgo", "on")}
            for scope, share in space.shares.items()
            if share >= _SPARED_SHARE and "without-pgo" in space.moves(trained, scope)
        ]

    return [Step(0.1, wave), Step(0.3, wave)]

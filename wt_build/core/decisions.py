"""The one form that the policy, the trial records and the lock share."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from wt_build.core.options import OWN_COMPILER, all_options
from wt_build.core.plan import needs_plugin

PROGRAM = "program"


class Decision(NamedTuple):
    """`option` and `value` come from the option table.

    `scope` is `program`, `unit:UNIT`, `function:UNIT:NAME` or `site:UNIT:CALLER:CALLEE:N`.
    """

    scope: str
    option: str
    value: str


Candidate = frozenset[Decision]
BASELINE: Candidate = frozenset()


def unit_scope(unit: str) -> str:
    return f"unit:{unit}"


def function_scope(unit: str, function: str) -> str:
    return f"function:{unit}:{function}"


def site_scope(unit: str, caller: str, callee: str, number: str) -> str:
    return f"site:{unit}:{caller}:{callee}:{number}"


def kind_of(scope: str) -> str:
    return scope.partition(":")[0]


def place_of(scope: str) -> list[str]:
    """The unit, then the function or the call within it."""
    kind, _, rest = scope.partition(":")
    return rest.rsplit(":", {"function": 1, "site": 3}.get(kind, 0))


def unit_of(scope: str) -> str:
    return place_of(scope)[0]


def needing_plugin(candidate: Candidate) -> Candidate:
    return frozenset(d for d in candidate if needs_plugin(d.scope))


def made_at(candidate: Candidate, scope: str) -> dict[str, str]:
    return {d.option: d.value for d in sorted(candidate) if d.scope == scope}


def in_force(candidate: Candidate, scope: str) -> dict[str, str]:
    """A narrower scope overrides the program's."""
    unit = made_at(candidate, unit_scope(unit_of(scope)))
    return made_at(candidate, PROGRAM) | unit | made_at(candidate, scope)


def from_choices(scope: str, choices: dict[str, str]) -> Candidate:
    return frozenset(Decision(scope, option, value) for option, value in choices.items())


@cache
def options_with(trait: str) -> frozenset[str]:
    return frozenset(name for name, option in all_options().items() if trait in option.traits)


def having(trait: str, decisions: Iterable[Decision]) -> Candidate:
    return frozenset(decision for decision in decisions if decision.option in options_with(trait))


def is_trained(choices: dict[str, str]) -> bool:
    """Whether a unit with these choices in force is built with evidence."""
    is_spared = not options_with("untrained").isdisjoint(choices)
    return not (is_spared or options_with("trained").isdisjoint(choices))


def guest_in(choices: dict[str, str]) -> str:
    """Empty for the project's own compiler."""
    chosen = (choices[name] for name in options_with("guest") if name in choices)
    return next((name for name in chosen if name != OWN_COMPILER), "")


def sampled_part(candidate: Candidate) -> Candidate:
    """What no recipe put there."""
    return frozenset(d for d in candidate if d.scope != PROGRAM) - having("cpu", candidate)

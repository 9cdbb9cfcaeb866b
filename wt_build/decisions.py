"""The one form that the policy, the trial records and the lock share."""

from typing import NamedTuple

PROGRAM = "program"
_UNIT = "unit:"


class Decision(NamedTuple):
    """`scope` is `program` or `unit:NAME`. `option` and `value` come from the option table."""

    scope: str
    option: str
    value: str


Candidate = frozenset[Decision]
BASELINE: Candidate = frozenset()


def unit_scope(unit: str) -> str:
    return _UNIT + unit


def unit_of(scope: str) -> str:
    return scope.removeprefix(_UNIT)


def made_at(candidate: Candidate, scope: str) -> dict[str, str]:
    return {d.option: d.value for d in sorted(candidate) if d.scope == scope}


def in_force(candidate: Candidate, scope: str) -> dict[str, str]:
    """A narrower scope overrides the program's."""
    return made_at(candidate, PROGRAM) | made_at(candidate, scope)


def from_choices(scope: str, choices: dict[str, str]) -> Candidate:
    return frozenset(Decision(scope, option, value) for option, value in choices.items())

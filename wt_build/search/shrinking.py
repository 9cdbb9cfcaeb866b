"""Rids the search's winner of the decisions that do not matter."""

from typing import Protocol

from wt_build.core.decisions import BASELINE, PROGRAM, Candidate
from wt_build.search.space import Space, separable_parts
from wt_build.search.trial import Trial


class Simplifier(Protocol):
    @property
    def incumbent(self) -> Trial: ...

    def has_time(self) -> bool: ...

    def no_slower(self, candidates: list[Candidate]) -> list[Candidate]: ...

    def settle_for(self, candidate: Candidate) -> bool: ...


def _blocks(parts: list[Candidate]) -> list[Candidate]:
    """Each crowded scope's flags as a whole, then by halves and by quarters."""
    by_scope: dict[str, list[Candidate]] = {}
    for part in (part for part in parts if len(part) == 1):
        by_scope.setdefault(min(part).scope, []).append(part)
    return [
        BASELINE.union(*own[piece::pieces])
        for pieces in (1, 2, 4)
        for scope, own in by_scope.items()
        if scope != PROGRAM and len(own) >= max(3, 2 * pieces)
        for piece in range(pieces)
    ]


def _drop(parts: list[Candidate], evaluator: Simplifier) -> None:
    winner = evaluator.incumbent.candidate
    harmless = evaluator.no_slower([winner - part for part in parts]) if parts else []
    # Two flags may each be needless only while the other stays, so back off by halves.
    while harmless and evaluator.has_time():
        if evaluator.settle_for(frozenset.intersection(*harmless)):
            return
        harmless = harmless[: len(harmless) // 2]


def shrink(space: Space, evaluator: Simplifier) -> None:
    """Drop the incumbent's decisions that do not matter, for as long as there is time.

    Blocks go first, since a sample brings many idle flags and each removal costs a build.
    """
    _drop(_blocks(separable_parts(evaluator.incumbent.candidate, space.pinned)), evaluator)
    if evaluator.has_time():
        _drop(separable_parts(evaluator.incumbent.candidate, space.pinned), evaluator)

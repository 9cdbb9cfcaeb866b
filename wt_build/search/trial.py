"""What the search asks of whoever builds and times candidates, and what it gets back."""

from contextlib import AbstractContextManager
from typing import Protocol

import msgspec

from wt_build.decisions import BASELINE, Candidate


class Trial(msgspec.Struct):
    """`speedup` is over the baseline. It is a guide for the search, never a figure to report."""

    candidate: Candidate
    speedup: float = 0.0
    rejected: str = ""
    code: str = ""
    runs: int = 0
    # Its share of the wall time that its group took to build and race.
    seconds: float = 0.0
    # Set where the policy sampled it: at which scope, around what, and in which group.
    scope: str = ""
    centre: Candidate = BASELINE
    group: int = 0
    # The log of its speed over the leader's at the time, and the standard error of that.
    edge: float = 0.0
    noise: float = 0.0


class Evaluator(Protocol):
    @property
    def leader(self) -> Trial:
        """The fastest so far; at first, the baseline."""

    def evaluate(self, trials: list[Trial]) -> list[Trial]:
        """Fill in the trials that there is time for, and return those. The leader may change."""

    def detour(self, candidate: Candidate) -> AbstractContextManager[None]:
        """In here `candidate` leads, if it works. Afterwards the faster line of the two does."""

    def has_time(self) -> bool: ...

    def time_left(self) -> float: ...


class Simplifier(Evaluator, Protocol):
    def simplify(self, candidates: list[Candidate]) -> list[Candidate]:
        """Those of `candidates` that seem no slower than the leader, the likeliest first."""

    def settle_for(self, candidate: Candidate) -> bool:
        """Make `candidate` the leader, unless fresh runs show it to be slower."""

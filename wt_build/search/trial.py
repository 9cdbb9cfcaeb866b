"""A candidate, and what came of it."""

import math

import msgspec

from wt_build.constants import RECORDED_FUNCTION_SHARE
from wt_build.core.decisions import BASELINE, Candidate, unit_of, unit_scope


class Credit(msgspec.Struct, frozen=True, array_like=True):
    """One scope's share of the incumbent's time, and its own log speedup with that's error."""

    scope: str
    share: float
    log_ratio: float
    noise: float


class Trial(msgspec.Struct, frozen=True):
    """`speedup` is over the baseline. It is a guide for the search, never a figure to report."""

    candidate: Candidate
    speedup: float = 0.0
    rejected: str = ""
    # A hash of what was built. Trials with the same code share one timing, and one has its `runs`.
    code: str = ""
    runs: int = 0
    # How much of the budget was spent by then.
    ended: float = 0.0
    # Set where the policy sampled it: at which scope, around what, and in which group.
    scope: str = ""
    centre: Candidate = BASELINE
    group: int = 0
    # The log of its speed over the incumbent's at the time, and the standard error of that.
    log_ratio: float = 0.0
    noise: float = 0.0
    # For a screening trial, all the scopes that it changes, and what the profiler credits to each.
    scopes: tuple[str, ...] = ()
    credits: tuple[Credit, ...] = ()

    @property
    def is_sampled(self) -> bool:
        return bool(self.scope or self.scopes)

    def by_scope(self) -> list[Trial]:
        """A screening trial, as the samples that it stands for."""
        if not self.scopes:
            return [self]
        whole = self.speedup / math.exp(self.log_ratio)

        def part(credit: Credit) -> Trial:
            around = credit.scope, unit_scope(unit_of(credit.scope))
            own = (d for d in self.candidate ^ self.centre if d.scope in around)
            gain = credit.share * credit.log_ratio
            return Trial(
                self.centre.symmetric_difference(own),
                whole * math.exp(gain),
                ended=self.ended,
                scope=credit.scope,
                centre=self.centre,
                group=self.group,
                log_ratio=credit.log_ratio,
                noise=credit.noise,
            )

        # A function that has been inlined has no samples to judge it by.
        return [part(credit) for credit in self.credits if credit.share >= RECORDED_FUNCTION_SHARE]

"""A candidate, and what came of it."""

import msgspec

from wt_build.core.decisions import BASELINE, Candidate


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

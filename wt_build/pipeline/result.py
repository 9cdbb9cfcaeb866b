"""What a tuning found."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from wt_build.build.artifact import Artifact
from wt_build.core.profile import Profile

if TYPE_CHECKING:
    from wt_build.measure.confirmation import Confirmation
    from wt_build.search.shares import Share


@dataclass(frozen=True)
class Verdict:
    """`confirmed` has the winner's ordinary build, then that of its fallback.

    Where it is empty, the build stays as it was and `reason` says why.
    """

    reason: str = ""
    confirmed: list[tuple[Artifact, Confirmation]] = field(default_factory=list)
    # The winner's, even if it was turned down.
    confirmation: Confirmation | None = None
    # The command that builds it.
    command: str = ""
    is_stored: bool = False
    notes: list[str] = field(default_factory=list)
    # Whether each program and library is `measured`, only `changed`, or `unchanged`.
    changes: dict[str, str] = field(default_factory=dict)
    # Empty for a winner that no search has built up.
    shares: list[Share] = field(default_factory=list)

    @property
    def profile(self) -> Profile | None:
        return self.confirmed[0][0].profile if self.confirmed else None

    @property
    def fallback(self) -> Confirmation | None:
        return self.confirmed[1][1] if self.confirmed[1:] else None


@dataclass(frozen=True)
class Tally:
    """Of a search's trials. `rejected` counts this run's failures by their reason."""

    trials: int = 0
    resumed: int = 0
    remote: int = 0
    rejected: dict[str, int] = field(default_factory=dict)
    # A screening trial gives one for each scope that it changes.
    observations: int = 0


@dataclass(frozen=True)
class TuningResult:
    verdict: Verdict
    tally: Tally
    hot: dict[str, float]
    profiler: str
    isolation: str
    interrupted: bool
    notes: list[str]
    seconds: dict[str, float]


class Progress:
    """Shows nothing. The terminal has its own."""

    def stage(self, description: str) -> None:
        pass

    def searched(self, trials: int, best: float) -> None:
        pass

"""What a tuning found."""

from dataclasses import dataclass, field
from typing import Literal, Protocol

from wt_build.measure.statistics import Speedup
from wt_build.project.profile import Profile
from wt_build.tuning.verdict import Confirmation


@dataclass
class TuningResult:
    """With "no-gain" the build stays as it was, and `reason` says why."""

    outcome: Literal["tuned", "no-gain"] = "no-gain"
    reason: str = ""
    confirmation: Confirmation | None = None
    fallback: Speedup | None = None
    profile: Profile | None = None
    kept_previous: bool = False
    rebuild: str = ""
    trials: int = 0
    resumed_trials: int = 0
    remote_trials: int = 0
    rejected: dict[str, int] = field(default_factory=dict)
    hot: dict[str, float] = field(default_factory=dict)
    profiler: str = ""
    isolation: str = ""
    interrupted: bool = False
    notes: list[str] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)


class Progress(Protocol):
    def stage(self, description: str) -> None: ...

    def searched(self, trials: int, best: float) -> None: ...

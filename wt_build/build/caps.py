"""The limits that the user puts on a candidate's size and compile time."""

from typing import NamedTuple

from wt_build.build.artifact import Artifact, TrialError
from wt_build.settings import Settings, growth_limit

TOO_LARGE, TOO_SLOW_TO_COMPILE = "code over the size cap", "a build over the compile-time cap"


class Caps(NamedTuple):
    """`size` and `compiler_seconds` are the baseline's."""

    settings: Settings
    size: int
    compiler_seconds: float

    def size_ratio(self, artifact: Artifact) -> float:
        return artifact.size / self.size

    def compile_ratio(self, artifact: Artifact) -> float:
        """Of the compiler's time in a clean build. Only a trial build knows what it adds."""
        return max(0.05, 1 + artifact.added_work / self.compiler_seconds)

    def require_within(self, artifact: Artifact) -> Artifact:
        for cap, ratio, reason in (
            (self.settings.max_size_growth, self.size_ratio, TOO_LARGE),
            (self.settings.max_compile_growth, self.compile_ratio, TOO_SLOW_TO_COMPILE),
        ):
            if cap and ratio(artifact) > growth_limit(cap):
                raise TrialError(reason, f" ({ratio(artifact) - 1:+.0%}, against {cap})")
        return artifact

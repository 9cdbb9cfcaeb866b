"""The limits that the user puts on a candidate's size and compile time."""

from wt_build.project.records import compiler_seconds
from wt_build.project.settings import Settings, growth_limit
from wt_build.project.variant import TrialError, Variant
from wt_build.tuning.baseline import Baseline

TOO_LARGE, TOO_SLOW_TO_COMPILE = "code over the size cap", "a build over the compile-time cap"


def size_ratio(baseline: Baseline, variant: Variant) -> float:
    return variant.size / baseline.variant.size


def compile_ratio(baseline: Baseline, variant: Variant) -> float:
    """Of the compiler's time in a clean build. Only a trial build knows what it adds."""
    return max(0.05, 1 + variant.added_work / compiler_seconds(baseline.records))


def require_within_caps(settings: Settings, baseline: Baseline, variant: Variant) -> None:
    for cap, ratio, reason in (
        (settings.max_size_growth, size_ratio, TOO_LARGE),
        (settings.max_compile_growth, compile_ratio, TOO_SLOW_TO_COMPILE),
    ):
        if cap and ratio(baseline, variant) > growth_limit(cap):
            raise TrialError(reason, f" ({ratio(baseline, variant) - 1:+.0%}, against {cap})")

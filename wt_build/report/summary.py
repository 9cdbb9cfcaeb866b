"""The result of a tuning, for people and as JSON."""

from typing import TYPE_CHECKING, Any

from wt_build.decisions import PROGRAM
from wt_build.report.explain import decision_lines
from wt_build.shim.units import LOCK_FILE, PGO_FOLDER, SETTINGS_FILE

if TYPE_CHECKING:
    from wt_build.measure.statistics import Speedup
    from wt_build.tuning.result import TuningResult


def _figure(speedup: "Speedup") -> str:
    return (
        f"{speedup.ratio:.3f}x (95% interval {speedup.low:.3f} to {speedup.high:.3f}, "
        f"{speedup.pairs} fresh paired runs)"
    )


def summary_lines(result: "TuningResult") -> list[str]:
    rejected = ", ".join(f"{count} {reason}" for reason, count in result.rejected.items())
    trials = f"{result.trials} trials"
    trials += f", {result.resumed_trials} of them from earlier runs" * bool(result.resumed_trials)
    trials += f"; rejected: {rejected}" * bool(rejected) + "; stopped early" * result.interrupted
    if result.profile is None:
        verdict = f"No gain: {result.reason}"
        return [
            verdict + "." * ("\n" not in verdict),
            f"{trials}. The build stays as it was.",
            *result.notes,
        ]
    lines = [f"Tuned: {_figure(result.speedup)} over the project's own build, same output."]
    if result.holdout:
        lines.append(f"Holdout: {_figure(result.holdout)}.")
    if result.fallback:
        lines.append(f"Where the GCC plugin cannot be built: {_figure(result.fallback)}.")
    lines += [f"{trials}.", *decision_lines(result.profile), *result.notes]
    if result.kept_previous:
        lines.append("Nothing beat the earlier profile, so it stays.")
    else:
        data = f", {PGO_FOLDER}/" * ((PROGRAM, "pgo", "on") in result.profile.decisions)
        lines.append(f"Commit {SETTINGS_FILE}, {LOCK_FILE}{data}.")
    return [*lines, "Build it with:", f"  {result.rebuild}"]


def _measurement(speedup: "Speedup | None") -> dict[str, Any] | None:
    if speedup is None:
        return None
    return {
        "speedup": speedup.ratio,
        "interval": [speedup.low, speedup.high],
        "runs": speedup.pairs,
    }


def summary_object(result: "TuningResult") -> dict[str, Any]:
    """With "no-gain" the build is unchanged, so its speedup is 1 and `declined` has the figure."""
    tuned = result.outcome == "tuned"
    measured = _measurement(result.speedup) if result.speedup.pairs else None
    return {
        "outcome": result.outcome,
        **(measured if tuned and measured else {"speedup": 1.0, "interval": [1.0, 1.0], "runs": 0}),
        "trials": result.trials,
        "resumed_trials": result.resumed_trials,
        "rejected": result.rejected,
        "reason": result.reason or None,
        "declined": None if tuned else measured,
        "control": _measurement(result.control),
        "holdout": _measurement(result.holdout),
        "fallback": _measurement(result.fallback),
        "decisions": sorted(result.profile.decisions) if result.profile else [],
        "kept_previous": result.kept_previous,
        "rebuild": result.rebuild or None,
        "hot": result.hot,
        "profiler": result.profiler,
        "isolation": result.isolation,
        "interrupted": result.interrupted,
        "notes": result.notes,
        "seconds": {name: round(seconds, 2) for name, seconds in result.seconds.items()},
    }

"""The result of a tuning, for people and as JSON."""

from typing import TYPE_CHECKING, Any

from wt_build.report.explain import decision_lines
from wt_build.shim.units import LOCK_FILE, PGO_FOLDER, SETTINGS_FILE

if TYPE_CHECKING:
    from wt_build.measure.statistics import Speedup
    from wt_build.tuning.result import TuningResult


def figure(speedup: Speedup) -> str:
    return (
        f"{speedup.ratio:.3f}x (95% interval {speedup.low:.3f} to {speedup.high:.3f}, "
        f"{speedup.pairs} fresh paired runs)"
    )


def headline(result: TuningResult) -> str:
    if not (result.profile and (found := result.confirmation)):
        return f"No gain: {result.reason}" + "." * ("\n" not in result.reason)
    if found.by_size:
        return (
            f"Tuned: {1 - found.size:.1%} smaller than the project's own build, same output. "
            f"Its speed is {figure(found.speedup)}."
        )
    return f"Tuned: {figure(found.speedup)} over the project's own build, same output."


def summary_lines(result: TuningResult) -> list[str]:
    rejected = ", ".join(f"{count} {reason}" for reason, count in result.rejected.items())
    trials = f"{result.trials} trials"
    trials += f", {result.resumed_trials} of them from earlier runs" * bool(result.resumed_trials)
    trials += f"; rejected: {rejected}" * bool(rejected) + "; stopped early" * result.interrupted
    if not (result.profile and (found := result.confirmation)):
        return [headline(result), f"{trials}. The build stays as it was.", *result.notes]
    lines = [headline(result), *(f"`{run}`: {figure(s)}." for run, s in found.by_command.items())]
    if found.holdout:
        lines.append(f"Holdout: {figure(found.holdout)}.")
    if result.fallback:
        lines.append(f"Where the GCC plugin cannot be built: {figure(result.fallback)}.")
    lines += [f"{trials}.", *decision_lines(result.profile), *result.notes]
    if result.kept_previous:
        lines.append("Nothing beat the earlier profile, so it stays.")
    else:
        data = f", {PGO_FOLDER}/" * any(u.pgo_data for u in result.profile.units.values())
        lines.append(f"Commit {SETTINGS_FILE}, {LOCK_FILE}{data}.")
    return [*lines, "Build it with:", f"  {result.rebuild}"]


def measurement(speedup: Speedup | None) -> dict[str, Any] | None:
    if speedup is None:
        return None
    return {
        "speedup": speedup.ratio,
        "interval": [speedup.low, speedup.high],
        "runs": speedup.pairs,
    }


def summary_object(result: TuningResult) -> dict[str, Any]:
    """With "no-gain" the build is unchanged, so its speedup is 1 and `declined` has the figure."""
    tuned = result.outcome == "tuned"
    found = result.confirmation
    measured = measurement(found.speedup if found else None)
    return {
        "outcome": result.outcome,
        **(measured if tuned and measured else {"speedup": 1.0, "interval": [1.0, 1.0], "runs": 0}),
        "trials": result.trials,
        "resumed_trials": result.resumed_trials,
        "remote_trials": result.remote_trials,
        "rejected": result.rejected,
        "reason": result.reason or None,
        "declined": None if tuned else measured,
        "control": measurement(found.control if found else None),
        "holdout": measurement(found.holdout if found else None),
        "commands": {run: measurement(s) for run, s in found.by_command.items()} if found else {},
        "size": found.size if found and tuned else 1.0,
        "fallback": measurement(result.fallback),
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

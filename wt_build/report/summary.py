"""The result of a tuning, for people and as JSON."""

import os
from typing import TYPE_CHECKING, Any

from wt_build.build.changes import CHANGED, MEASURED, UNCHANGED
from wt_build.core.home import home_of
from wt_build.report.explain import decision_lines

if TYPE_CHECKING:
    from wt_build.core.profile import Profile
    from wt_build.measure.statistics import Speedup
    from wt_build.pipeline.result import TuningResult, Verdict
    from wt_build.search.shares import Share

_CHANGE_HEADINGS = {
    MEASURED: "Changed and measured",
    CHANGED: "Changed, since they hold tuned functions",
    UNCHANGED: "Unchanged",
}
_MOST_NAMES = 8


def figure(speedup: Speedup) -> str:
    return (
        f"{speedup.ratio:.3f}x (95% interval {speedup.low:.3f} to {speedup.high:.3f}, "
        f"{speedup.pairs} fresh paired runs)"
    )


def headline(verdict: Verdict) -> str:
    if not (verdict.profile and (found := verdict.confirmation)):
        return f"No gain: {verdict.reason}" + "." * ("\n" not in verdict.reason)
    if found.by_size:
        return (
            f"Tuned: {1 - found.size:.1%} smaller than the project's own build, same output. "
            f"Its speed is {figure(found.speedup)}."
        )
    basis = f" That goes by {found.basis}." * bool(found.basis)
    return f"Tuned: {figure(found.speedup)} over the project's own build, same output.{basis}"


def _winner_lines(profile: Profile, shares: list[Share]) -> list[str]:
    if len(shares) < 2:
        return [f"  {line}" for line in decision_lines(profile, profile.decisions)]
    lines = ["The decisions, with about their share of the gain:"]
    for decisions, share in shares:
        first, *others = decision_lines(profile, decisions)
        lines += [f"  {share:4.0%}  {first}", *(f"{'':8}{line}" for line in others)]
    return lines


def _change_lines(verdict: Verdict) -> list[str]:
    lines = []
    for state, heading in _CHANGE_HEADINGS.items():
        if names := [name for name, found in verdict.changes.items() if found == state]:
            more = f" and {len(names) - _MOST_NAMES} more" * (len(names) > _MOST_NAMES)
            lines.append(f"{heading}: {', '.join(names[:_MOST_NAMES])}{more}.")
    return lines


def _what_to_commit(verdict: Verdict) -> str:
    home = home_of(os.getcwd())
    units = verdict.profile.units.values() if verdict.profile else []
    data = f", {os.path.relpath(home.evidence)}/" * any(unit.evidence for unit in units)
    return f"Commit {os.path.relpath(home.settings)}, {os.path.relpath(home.lock)}{data}."


def summary_lines(result: TuningResult) -> list[str]:
    verdict, tally = result.verdict, result.tally
    rejected = ", ".join(f"{count} {reason}" for reason, count in tally.rejected.items())
    trials = f"{tally.trials} trials"
    trials += f", {tally.resumed} of them from earlier runs" * bool(tally.resumed)
    trials += f"; rejected: {rejected}" * bool(rejected) + "; stopped early" * result.interrupted
    if not (verdict.profile and (found := verdict.confirmation)):
        return [headline(verdict), f"{trials}. The build stays as it was.", *result.notes]
    lines = [headline(verdict), *(f"`{run}`: {figure(s)}." for run, s in found.by_command.items())]
    lines += [f"Guard `{guard}`, times as low: {figure(s)}." for guard, s in found.by_guard.items()]
    if found.holdout:
        lines.append(f"Holdout: {figure(found.holdout)}.")
    if verdict.fallback:
        lacking = " or ".join(verdict.profile.guests) or "the GCC plugin"
        lines.append(f"On a machine without {lacking}: {figure(verdict.fallback.speedup)}.")
    lines += [
        f"{trials}.",
        *_winner_lines(verdict.profile, verdict.shares),
        *_change_lines(verdict),
        *result.notes,
    ]
    if verdict.is_stored:
        lines.append("Nothing beat the earlier profile, so it stays.")
    else:
        lines.append(_what_to_commit(verdict))
    return [*lines, "Build it with:", f"  {verdict.command}"]


def renewal_lines(verdict: Verdict) -> list[str]:
    if verdict.is_stored:
        return ["The profile is up to date."]
    if not verdict.profile:
        return [headline(verdict), "The old profile is kept. `warmtuner tune` searches anew."]
    return [headline(verdict), *_change_lines(verdict), *verdict.notes, _what_to_commit(verdict)]


def renewal_object(verdict: Verdict) -> dict[str, Any]:
    found = verdict.confirmation
    return {
        "outcome": "up-to-date" if verdict.is_stored else "renewed" if verdict.profile else "kept",
        **(measurement(found.speedup if found else None) or {}),
        "reason": verdict.reason or None,
        "decisions": sorted(verdict.profile.decisions) if verdict.profile else [],
        "rebuild": verdict.command or None,
        "notes": verdict.notes,
    }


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
    verdict, tally = result.verdict, result.tally
    tuned, found = bool(verdict.profile), verdict.confirmation
    measured = measurement(found.speedup if found else None)
    return {
        "outcome": "tuned" if tuned else "no-gain",
        **(measured if tuned and measured else {"speedup": 1.0, "interval": [1.0, 1.0], "runs": 0}),
        "trials": tally.trials,
        "observations": tally.observations,
        "resumed_trials": tally.resumed,
        "remote_trials": tally.remote,
        "rejected": tally.rejected,
        "reason": verdict.reason or None,
        "declined": None if tuned else measured,
        "control": measurement(found.control if found else None),
        "holdout": measurement(found.holdout if found else None),
        "commands": {run: measurement(s) for run, s in found.by_command.items()} if found else {},
        "guards": {guard: measurement(s) for guard, s in found.by_guard.items()} if found else {},
        "size": found.size if found and tuned else 1.0,
        "fallback": measurement(verdict.fallback.speedup if verdict.fallback else None),
        "decisions": sorted(verdict.profile.decisions) if verdict.profile else [],
        "shares": [{"decisions": sorted(made), "share": share} for made, share in verdict.shares],
        "products": verdict.changes,
        "kept_previous": verdict.is_stored and tuned,
        "rebuild": verdict.command or None,
        "hot": result.hot,
        "profiler": result.profiler,
        "isolation": result.isolation,
        "interrupted": result.interrupted,
        "notes": result.notes,
        "seconds": {name: round(seconds, 2) for name, seconds in result.seconds.items()},
    }

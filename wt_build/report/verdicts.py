"""The result of a check, for people, as Markdown and as JSON."""

from typing import Any

from wt_build.pipeline.check import Check, Status
from wt_build.report.markdown import literal, table
from wt_build.report.summary import figure, measurement

_HEADLINES = {
    Status.HOLDS: "The profile holds",
    Status.STALE: "The profile is stale",
    Status.NO_LONGER_FASTER: "The profile no longer gains",
    Status.WRONG_OUTPUT: "The tuned build gives wrong output",
}
_OTHER_CODE = "The code differs from what was measured when tuning, as after an edit elsewhere."


def _remarks(check: Check) -> list[str]:
    problems = [t if s == Status.STALE else t[0].upper() + t[1:] for s, t in check.problems]
    advice = ["Run `warmtuner tune`, and commit the result."] * bool(problems)
    return [*problems, *advice] or [_OTHER_CODE] * (check.same_code is False)


def check_lines(check: Check) -> list[str]:
    headline = f"{_HEADLINES[check.status]}."
    if found := check.confirmation:
        headline += f" Speed over the project's own build, same output: {figure(found.speedup)}."
        headline += f" Size: {found.size - 1:+.1%}."
    return [headline, *(f"  {remark}" for remark in _remarks(check))]


def check_markdown(check: Check) -> str:
    parts = [f"### WarmTuner: {_HEADLINES[check.status].lower()}"]
    if (found := check.confirmation) and check.profile:
        row = {
            "speedup when tuned": check.profile.facts.get("speedup", ""),
            "now (95% interval)": list(found.speedup[:3]),
            "control": list(found.control[:3]),
            "paired runs": found.speedup.pairs,
            "size": f"{found.size - 1:+.1%}",
        }
        parts.append(table([row]))
    parts.append("\n".join(f"- {literal(remark)}" for remark in _remarks(check)))
    return "\n\n".join(filter(None, parts)) + "\n"


def check_object(check: Check) -> dict[str, Any]:
    found = check.confirmation
    measured = measurement(found.speedup if found else None)
    return {
        "status": check.status.name.lower().replace("_", "-"),
        **(measured or dict.fromkeys(("speedup", "interval", "runs"))),
        "control": measurement(found.control if found else None),
        "holdout": measurement(found.holdout if found else None),
        "size": found.size if found else None,
        "same_code": check.same_code,
        "problems": [text for _, text in check.problems],
    }

"""What `warmtuner init` found, as a commented warmtuner.toml."""

import math

import tomlkit

from wt_build.constants import FEWEST_RUNS
from wt_build.pipeline.init.trying import Finding, Findings

_BUILDS_IN_A_BUDGET, _USUAL_MINUTES = 12, 5


def described(found: Finding) -> str:
    facts = [f"{found.seconds:.2f} s"] * bool(found.seconds)
    facts += [] if found.coverage is None else [f"runs {found.coverage:.0%} of the functions"]
    facts += [] if found.noise is None else [f"varies by {found.noise:.1%}"]
    text = f"{found.guess.command}: {', '.join(filter(None, [*facts, found.remark]))}"
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def _merit(found: Finding) -> tuple[bool, float, bool, float]:
    is_compared = "check" not in found.settings
    return not found.guess.is_test, round(found.coverage or 0, 1), is_compared, -(found.noise or 0)


def choose(findings: Findings) -> tuple[Finding | None, Finding | None]:
    """The workload, and the suite that the winner must pass."""
    suite = next((f for f in findings.workloads if f.guess.is_suite and f.seconds), None)

    def is_checked(found: Finding) -> bool:
        """Or a wrong result would go unseen."""
        return bool(suite or found.guess.is_test or found.settings.keys() == {"run"})

    fit = [f for f in findings.workloads if f.settings and f.coverage != 0 and is_checked(f)]
    return max(fit, key=_merit, default=None), suite


def settings_text(findings: Findings) -> str:
    (workload, suite), document = choose(findings), tomlkit.document()

    def add(comments: list[str], values: dict[str, str], is_active: bool = True) -> None:
        for line in [*comments, *([] if is_active else tomlkit.dumps(values).splitlines())]:
            document.add(tomlkit.comment(line))
        document.update(values if is_active else {})
        document.add(tomlkit.nl())

    add(["Written by `warmtuner init`. Commands start in this folder."], {"build": findings.build})
    tried = [f"  {described(found)}" for found in findings.workloads]
    comments = [
        "What to make faster. A command that is like real use is best.",
        *["Tried:"] * bool(tried),
        *tried,
    ]
    chosen = workload.settings if workload else {"run": "./program input"}
    add(comments, {name: chosen[name] for name in chosen if name != "check"}, bool(workload))
    if "check" in chosen:
        add(
            ["This leaves the output unchecked. Remove it if you change `run`."],
            {"check": chosen["check"]},
        )
    if suite:
        add(["The winner must pass this."], {"test": suite.guess.command})
        add(
            ["With this, all that the tests run in the hot files is tuned too."],
            {"train": suite.guess.command},
            False,
        )
    least = _BUILDS_IN_A_BUDGET * (findings.build_seconds + (suite.seconds if suite else 0))
    least += 3 * FEWEST_RUNS * (workload.seconds if workload else 0)
    add(
        ["For the whole of `warmtuner tune`."],
        {"budget": f"{max(_USUAL_MINUTES, math.ceil(least / 60))}m"},
    )
    return tomlkit.dumps(document).rstrip() + "\n"

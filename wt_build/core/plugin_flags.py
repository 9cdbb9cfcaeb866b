"""Spells the decisions that the GCC plugin applies, and reads its report."""

import os

from wt_build.core import own_flags
from wt_build.core.call import Call
from wt_build.core.lock import unescape
from wt_build.core.options import find_option
from wt_build.core.units import checksum

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

REPORT_PREFIX = b"warmtuner-plugin "
ARGUMENT = "-fplugin-arg-warmtuner-"
SURVEY_FLAG = ARGUMENT + "survey"
_CLONE_LEVELS = {"v3": "v3", "v4": "v3,v4"}


def is_symbol(name: str) -> bool:
    return name.isascii() and name.translate(str.maketrans("_.$", "aaa")).isalnum()


def place_in_unit(scope: str) -> list[str]:
    return scope.rsplit(":", 3 if scope.startswith("site:") else 1)[1:]


def argument_for(scope: str, name: str, value: str) -> str:
    """For `function:UNIT:NAME` or `site:UNIT:CALLER:CALLEE:N`. Raises ValueError for others."""
    kind, place, option = scope.partition(":")[0], place_in_unit(scope), find_option(name)
    if option and option.allows(value) and place and all(map(is_symbol, place)):
        match kind, option.form:
            case "site", "site":
                return f"inline={':'.join(place)}:{value}"
            case "function", "clones":
                return f"clones={place[0]}:{_CLONE_LEVELS[value]}"
            case "function", "switch" | "param" | "action" if option.weight:
                return f"option={place[0]}:{name}:{value}"
    raise ValueError(f"{name} = {value} for {scope} is not in WarmTuner's table of options")


def open_decisions(
    call: Call, choices: dict[str, str], decisions: "Sequence[Sequence[str]]"
) -> "list[Sequence[str]]":
    """`choices` are the unit's own, and `decisions` those of its functions and calls."""
    return [
        (scope, name, value)
        for scope, name, value in decisions
        if argument_for(scope, name, value) and own_flags.applicable(call, {name: value})
        # With fast-math, sums would round differently at each vector width.
        if not (name == "clones" and "fast-math" in choices)
    ]


def for_narrow_scopes(
    call: Call, choices: dict[str, str], decisions: "Sequence[Sequence[str]]"
) -> list[str]:
    return [ARGUMENT + argument_for(*made) for made in open_decisions(call, choices, decisions)]


def outlines_in(facts: dict[str, str]) -> dict[str, str]:
    """The functions that ran, each with the plugin's checksums of it once the profile is final."""
    listed = (each.partition(":") for each in facts.get("ran", "").split(",") if each)
    return {name: outline for name, _, outline in listed}


def reported_outlines(report: list[list[str]]) -> dict[str, str]:
    return {unescape(row[1]): row[2] for row in report if row[0] == "outline"}


def branches_of(outline: str) -> str:
    return outline[:8] if is_symbol(outline) else ""


def _suits_any_code(call: Call, name: str, value: str) -> bool:
    """To turn off a pass that the project has on could make a changed function slower than that."""
    is_lower = (name, value, call.level) == ("level", "2", "3")
    return not is_lower and (value != "off" or name in ("unroll-loops", "tracer"))


def confining(call: Call, choices: dict[str, str], facts: dict[str, str]) -> list[str]:
    """A unit's choices, for only those of its functions that ran."""
    ran = (
        f"{checksum(os.fsencode(name))}:{branches_of(tuned)}"
        for name, tuned in outlines_in(facts).items()
    )
    arguments = ["ran=" + ",".join(ran), *["with-callees"] * ("sampled" in facts)]
    target, own = [], {name: value for name, value in choices.items() if name != "lto"}
    lasting = own_flags.flags_for(
        call, {n: v for n, v in own.items() if _suits_any_code(call, n, v)}
    )
    # GCC cuts a plugin's argument short if it has a second `=`.
    for flag in own_flags.flags_for(call, own):
        if flag == "-ffp-contract=off":
            arguments.append("fma")
        elif flag.startswith("-m") and not flag.startswith("-mbranch-cost"):
            target.append(flag[2:].replace("=", ":"))
        elif flag.startswith(("-O", "-f", "--param")):
            key = "flag" if flag in lasting else "fragile"
            arguments.append(f"{key}={flag.replace('=', ':')}")
    arguments += ["target=" + ",".join(target)] if target else []
    for name, value in own_flags.applicable(call, own).items():
        if (option := find_option(name)) and option.form == "action":
            arguments.append(f"action={name}:{value}")
    return [ARGUMENT + argument for argument in arguments]


def reaching(args: list[str], functions: set[str]) -> list[str]:
    """`args`, less the decisions that are for other tuned functions than these."""

    def is_idle(word: str) -> bool:
        key, _, value = word.removeprefix(ARGUMENT).partition("=")
        is_for_all = key in ("flag", "fragile", "target", "action")
        return (
            not functions
            if is_for_all
            else key == "option" and value.split(":")[0] not in functions
        )

    return [word for word in args if not (word.startswith(ARGUMENT) and is_idle(word))]


def split_report(diagnostics: bytes) -> tuple[bytes, list[list[str]]]:
    """GCC's own lines, and the words of the plugin's."""
    lines = diagnostics.splitlines(keepends=True)
    report = [os.fsdecode(line).split()[1:] for line in lines if line.startswith(REPORT_PREFIX)]
    return b"".join(line for line in lines if not line.startswith(REPORT_PREFIX)), report

"""Spells the decisions that the GCC plugin applies, and reads its report."""

import os

from wt_build.core import gcc_flags
from wt_build.core.call import Call
from wt_build.core.options import find_option

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

REPORT_PREFIX = b"warmtuner-plugin "
_ARGUMENT = "-fplugin-arg-warmtuner-"
SURVEY_FLAG = _ARGUMENT + "survey"
_CLONE_LEVELS = {"v3": "v3", "v4": "v3,v4"}


def is_symbol(name: str) -> bool:
    return name.isascii() and name.translate(str.maketrans("_.$", "aaa")).isalnum()


def argument_for(scope: str, name: str, value: str) -> str:
    """For `function:UNIT:NAME` or `site:UNIT:CALLER:CALLEE:N`. Raises ValueError for others."""
    kind = scope.partition(":")[0]
    place = scope.rsplit(":", 3 if kind == "site" else 1)[1:]
    option = find_option(name)
    if option and option.allows(value) and place and all(map(is_symbol, place)):
        match kind, option.form:
            case "site", "site":
                return f"inline={':'.join(place)}:{value}"
            case "function", "clones":
                return f"clones={place[0]}:{_CLONE_LEVELS[value]}"
            case "function", "switch" | "param" if option.weight:
                return f"option={place[0]}:{name}:{value}"
    raise ValueError(f"{name} = {value} for {scope} is not in WarmTuner's table of options")


def flags_for(
    call: Call, choices: dict[str, str], decisions: "Sequence[Sequence[str]]", plugin: str
) -> list[str]:
    """`choices` are the unit's own, and `decisions` those of its functions and calls."""
    flags = []
    for scope, name, value in decisions:
        argument = argument_for(scope, name, value)
        # With fast-math, sums would round differently at each vector width.
        if gcc_flags.applicable(call, {name: value}) and not (
            name == "clones" and "fast-math" in choices
        ):
            flags.append(_ARGUMENT + argument)
    if any(flag.startswith(_ARGUMENT + "clones") for flag in flags):
        flags.append("-ffp-contract=off")
    return [f"-fplugin={plugin}", *flags] if flags else []


def split_report(diagnostics: bytes) -> tuple[bytes, list[list[str]]]:
    """GCC's own lines, and the words of the plugin's."""
    lines = diagnostics.splitlines(keepends=True)
    report = [os.fsdecode(line).split()[1:] for line in lines if line.startswith(REPORT_PREFIX)]
    return b"".join(line for line in lines if not line.startswith(REPORT_PREFIX)), report

"""Tables and plain text as Markdown."""

import re
from typing import Any


def literal(text: str) -> str:
    """So that a file's name or a command's output stays text."""
    return re.sub(r"[\\`*_\[\]<>|&~#@$!]", r"\\\g<0>", " ".join(text.split()))


def _cell(value: Any) -> str:
    """A list is a figure, with the ends of its interval if it has one."""
    if isinstance(value, list):
        return ("{:.3f} ({:.3f} to {:.3f})" if len(value) > 1 else "{:.3f}").format(*value)
    return literal(str(value))


def table(rows: list[dict[str, Any]]) -> str:
    keys = list(dict.fromkeys(key for row in rows for key in row))
    lines = [[key.capitalize() for key in keys], ["---"] * len(keys)]
    lines += [[_cell(row.get(key, "")) for key in keys] for row in rows]
    return "\n".join("| " + " | ".join(line) + " |" for line in lines)

"""Reads the remarks that `-fsave-optimization-record` saves."""

from collections.abc import Iterator
from contextlib import suppress

import yaml


def as_printed(saved: str) -> Iterator[str]:
    """Inlining remarks as `-Rpass` prints them, up to where a killed compiler cut the file off."""
    with suppress(yaml.YAMLError):
        for record in yaml.load_all(saved, yaml.CBaseLoader):  # That loader makes only plain text.
            match record:
                case {
                    "Pass": "inline",
                    "DebugLoc": {"File": file, "Line": line, "Column": column},
                    "Args": [*args],
                }:
                    said = (text for arg in args for key, text in arg.items() if key != "DebugLoc")
                    yield f"{file}:{line}:{column}: remark: {''.join(said)}"

"""Reads the remarks that `-fsave-optimization-record` saves."""

from collections.abc import Iterator

import yaml


def as_printed(saved: str) -> Iterator[str]:
    """Inlining remarks as `-Rpass` prints them. Their arguments are the pieces of the message."""
    for record in yaml.load_all(saved, yaml.CBaseLoader):  # That loader makes only plain text.
        if record.get("Pass") == "inline" and (place := record.get("DebugLoc")):
            pieces = (
                text for arg in record["Args"] for key, text in arg.items() if key != "DebugLoc"
            )
            yield f"{place['File']}:{place['Line']}:{place['Column']}: remark: {''.join(pieces)}"

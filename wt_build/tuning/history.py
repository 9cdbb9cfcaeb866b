"""The course of the last tuning, kept for the report."""

import contextlib
from pathlib import Path

import msgspec

from wt_build.shim import state
from wt_build.shim.units import STATE_FOLDER

_FILE = "last-tuning.json"


class History(msgspec.Struct):
    """`trials` and `leaders` pair the seconds spent with the search's guess at the gain."""

    seconds: float = 0.0
    trials: list[tuple[float, float]] = []
    leaders: list[tuple[float, float]] = []
    rejected: dict[str, int] = {}


def save_history(root: Path, history: History) -> None:
    state.write_whole(f"{state.folder(str(root))}/{_FILE}", msgspec.json.encode(history))


def load_history(root: Path) -> History | None:
    """None in a fresh checkout."""
    with contextlib.suppress(FileNotFoundError, msgspec.DecodeError):
        return msgspec.json.decode((root / STATE_FOLDER / _FILE).read_bytes(), type=History)
    return None

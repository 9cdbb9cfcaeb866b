"""The course of the last tuning, kept for the report."""

import contextlib
import json
from pathlib import Path

import msgspec

from wt_build.decisions import Candidate
from wt_build.shim import state
from wt_build.shim.units import STATE_FOLDER

_FILE = "last-tuning.json"


class History(msgspec.Struct):
    """`trials` and `leaders` pair the seconds spent with the search's guess at the gain."""

    seconds: float = 0.0
    trials: list[tuple[float, float]] = []
    leaders: list[tuple[float, float]] = []
    rejected: dict[str, int] = {}
    # Those of each leader.
    decisions: list[Candidate] = []


def save_history(root: Path, history: History) -> None:
    # The standard encoder, because a file's name need not be UTF-8.
    text = json.dumps(msgspec.to_builtins(history))
    state.write_whole(f"{state.folder(str(root))}/{_FILE}", text.encode())


def load_history(root: Path) -> History | None:
    """None in a fresh checkout."""
    with contextlib.suppress(FileNotFoundError, ValueError, msgspec.MsgspecError):
        return msgspec.convert(json.loads((root / STATE_FOLDER / _FILE).read_bytes()), History)
    return None

"""The course of the last tuning, kept for the report."""

import contextlib
import json
from pathlib import Path

import msgspec

from wt_build.core import files
from wt_build.core.decisions import Candidate
from wt_build.core.units import STATE_FOLDER
from wt_build.search.log import TrialLog

_FILE = "last-tuning.json"


class History(msgspec.Struct):
    """`trials` and `incumbents` pair the seconds spent with the search's guess at the gain."""

    seconds: float
    trials: list[tuple[float, float]]
    incumbents: list[tuple[float, float]]
    rejected: dict[str, int]
    # Those of each incumbent.
    decisions: list[Candidate]


def save_history(root: Path, log: TrialLog, seconds: float) -> None:
    trials = [(trial.ended, trial.speedup) for trial in log.trials if not trial.rejected]
    incumbents = [(trial.ended, trial.speedup) for trial in log.incumbents]
    decisions = [trial.candidate for trial in log.incumbents]
    history = History(seconds, trials, incumbents, log.rejected, decisions)
    # The standard encoder, because a file's name need not be UTF-8.
    text = json.dumps(msgspec.to_builtins(history))
    files.write_whole(f"{files.folder(str(root))}/{_FILE}", text.encode())


def load_history(root: Path) -> History | None:
    """None in a fresh checkout."""
    with contextlib.suppress(FileNotFoundError, ValueError, msgspec.MsgspecError):
        return msgspec.convert(json.loads((root / STATE_FOLDER / _FILE).read_bytes()), History)
    return None

"""Finished trials, written as they end so that the next run can resume."""

import contextlib
import hashlib
import json
from pathlib import Path

import msgspec

from wt_build.decisions import Candidate
from wt_build.project.settings import Settings
from wt_build.search.trial import Trial
from wt_build.shim import state
from wt_build.tuning.baseline import Baseline
from wt_build.tuning.subject import Subject


class _Entry(msgspec.Struct):
    trial: Trial | None = None
    leader: Candidate | None = None


class Journal:
    """Trials hold only for the same code, compiler, workload and limits: the `conditions`."""

    def __init__(self, folder: Path, conditions: object) -> None:
        name = hashlib.sha256(repr(conditions).encode()).hexdigest()[:16]
        self._path = folder / "trials" / f"{name}.jsonl"
        self._path.parent.mkdir(exist_ok=True)
        self._path.touch()
        self.earlier: list[Trial] = []
        self.leaders: list[Candidate] = []
        for line in self._path.read_bytes().splitlines():
            with contextlib.suppress(ValueError, msgspec.MsgspecError):  # A kill cut it short.
                entry = msgspec.convert(json.loads(line), _Entry)
                self.earlier += [entry.trial] if entry.trial else []
                self.leaders += [entry.leader] if entry.leader else []
        self._append("")

    def _append(self, line: str) -> None:
        with self._path.open("a") as file:
            file.write(line + "\n")

    def add(self, trial: Trial | None = None, leader: Candidate | None = None) -> None:
        # The standard encoder, because a file's name need not be UTF-8.
        self._append(json.dumps(msgspec.to_builtins(_Entry(trial, leader))))


def journal_of(subject: Subject, settings: Settings, baseline: Baseline) -> Journal:
    conditions = (
        subject.compiler,
        baseline.variant.code,
        sorted((unit, subject.describe(unit).facts["source"]) for unit in subject.units),
        sorted(baseline.workload.expected.items()),
        (
            settings.run,
            settings.check,
            settings.cpu,
            settings.fast_math,
            settings.hot,
            settings.plugin,
        ),
        (sorted(settings.deny), sorted(settings.pinned.items())),
    )
    return Journal(Path(state.folder(str(subject.workspace.root))), conditions)

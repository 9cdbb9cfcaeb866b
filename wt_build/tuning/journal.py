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

# Every edit under `watch` starts a journal.
_MOST_KEPT, _MOST_RECALLED = 200, 300
_JUDGING = (
    "weight", "setup", "metric", "higher_is_better", "objective", "max_size_growth",
    "max_compile_growth", "tolerance", "absolute_tolerance",
)  # fmt: skip


class _Entry(msgspec.Struct):
    trial: Trial | None = None
    leader: Candidate | None = None


def _read(path: Path) -> tuple[list[Trial], list[Candidate]]:
    entries = []
    for line in path.read_bytes().splitlines():
        with contextlib.suppress(ValueError, msgspec.MsgspecError):  # A kill cut it short.
            entries.append(msgspec.convert(json.loads(line), _Entry))
    return [e.trial for e in entries if e.trial], [e.leader for e in entries if e.leader]


class Journal:
    """Trials hold only for the same code, compiler, workload and limits: the `conditions`."""

    def __init__(self, folder: Path, conditions: object) -> None:
        name = hashlib.sha256(repr(conditions).encode()).hexdigest()[:16]
        self._path = folder / "trials" / f"{name}.jsonl"
        self._path.parent.mkdir(exist_ok=True)
        self._path.touch()
        self.earlier, self.leaders = _read(self._path)
        self._append("")
        others = set(self._path.parent.glob("*.jsonl")) - {self._path}
        self._others = sorted(others, key=lambda path: -path.stat().st_mtime_ns)
        for path in self._others[_MOST_KEPT:]:
            path.unlink()

    def history(self) -> list[Trial]:
        """Sampled trials from the latest other conditions, as before an edit, the oldest first."""
        sampled: list[Trial] = []
        for path in self._others[:_MOST_KEPT]:
            if len(sampled) < _MOST_RECALLED:
                sampled[:0] = (trial for trial in _read(path)[0] if trial.scope)
        return sampled[-_MOST_RECALLED:]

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
        sorted(baseline.workload.expected.digests.items()),
        (
            settings.run,
            settings.check,
            settings.cpu,
            settings.fast_math,
            settings.hot,
            settings.plugin,
        ),
        (sorted(settings.deny), sorted(settings.pinned.items())),
        *(
            (name, value)
            for name in _JUDGING
            if (value := getattr(settings, name)) != getattr(Settings(), name)
        ),
    )
    return Journal(Path(state.folder(str(subject.workspace.root))), conditions)

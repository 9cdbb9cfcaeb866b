"""Finished trials, written as they end so that the next run can resume."""

import contextlib
import hashlib
import json
from pathlib import Path

import msgspec

from wt_build.build.artifact import SHORTAGE, is_build_failure
from wt_build.build.inputs import facts_of
from wt_build.build.training import NO_DATA
from wt_build.core import files
from wt_build.core.decisions import Candidate
from wt_build.measure.workload import RAN_TOO_LONG
from wt_build.pipeline.profile.target import Target
from wt_build.pipeline.record.session import Session
from wt_build.search.trial import Trial

# Every edit under `watch` starts a journal.
_MOST_KEPT, _MOST_RECALLED = 200, 300
_MAY_PASS = (SHORTAGE, RAN_TOO_LONG, NO_DATA)
# These do not change what a trial gives.
_NEUTRAL = {"build", "clean", "test", "holdout", "budget", "policy", "seed", "isolation"}
_NEUTRAL |= {"harvest", "strict", "ccache"}


class _Entry(msgspec.Struct):
    trial: Trial | None = None
    incumbent: Candidate | None = None


def _read(path: Path) -> tuple[list[Trial], list[Candidate]]:
    entries = []
    for line in path.read_bytes().splitlines():
        with contextlib.suppress(ValueError, msgspec.MsgspecError):  # A kill cut it short.
            entries.append(msgspec.convert(json.loads(line), _Entry))
    return [e.trial for e in entries if e.trial], [e.incumbent for e in entries if e.incumbent]


class Journal:
    """Without a `path`, nothing is kept."""

    def __init__(self, path: Path | None = None) -> None:
        self._path = path
        self._append("")  # A kill may have cut the last line short.
        self.earlier, self._incumbents = _read(path) if path else ([], [])
        self.timings = {
            trial.code: trial for trial in self.earlier if trial.code and not trial.scopes
        }
        others = set(path.parent.glob("*.jsonl")) - {path} if path else set()
        self._others = sorted(others, key=lambda other: -other.stat().st_mtime_ns)
        for other in self._others[_MOST_KEPT:]:
            other.unlink()

    def seeds(self) -> list[Candidate]:
        """The last incumbent, and the best trial, which may not have had its duel."""
        timed = sorted(
            (t for t in self.earlier if not (t.rejected or t.scopes)), key=lambda t: t.speedup
        )
        return [*self._incumbents[-1:], *(trial.candidate for trial in timed[-1:])]

    def history(self) -> list[Trial]:
        """Sampled trials from the latest other conditions, as before an edit, the oldest first."""
        sampled: list[Trial] = []
        for path in self._others[:_MOST_KEPT]:
            if len(sampled) < _MOST_RECALLED:
                sampled[:0] = (trial for trial in _read(path)[0] if trial.is_sampled)
        return sampled[-_MOST_RECALLED:]

    def _append(self, entry: _Entry | str) -> None:
        if self._path:
            with self._path.open("a") as file:
                # The standard encoder, because a file's name need not be UTF-8.
                file.write(f"{entry and json.dumps(msgspec.to_builtins(entry))}\n")

    def add_trials(self, trials: list[Trial]) -> None:
        for trial in trials:
            # These may have been the machine's doing, so the next run tries them again.
            if not (trial.rejected in _MAY_PASS or is_build_failure(trial.rejected)):
                self._append(_Entry(trial))

    def add_incumbent(self, candidate: Candidate) -> None:
        self._append(_Entry(incumbent=candidate))


def journal_of(session: Session, target: Target) -> Journal:
    """Trials hold only for the same code, compiler, workload and limits."""
    workspace, settings, baseline = session.workspace, session.settings, session.baseline
    conditions = (
        target.toolchain.identity,
        baseline.artifact.code,
        sorted((unit, facts_of(workspace, r)["source"]) for unit, r in target.units.items()),
        sorted(baseline.workload.expected.digests.items()),
        [pair for pair in msgspec.structs.asdict(settings).items() if pair[0] not in _NEUTRAL],
    )
    folder = Path(files.folder(str(workspace.root)), "trials")
    folder.mkdir(exist_ok=True)
    return Journal(folder / f"{hashlib.sha256(repr(conditions).encode()).hexdigest()[:16]}.jsonl")

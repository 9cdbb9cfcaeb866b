"""Checked measurements for pretraining. A folder holds them in batches, one file each."""

import gzip
import json
import zlib
from pathlib import Path
from typing import Literal

import msgspec

from wt_build.core.decisions import BASELINE, Candidate
from wt_build.core.errors import UserError
from wt_build.core.files import write_whole
from wt_build.search.context import Excerpt, digest

FORMAT_VERSION = 1
MAX_BATCH_BYTES = 256 << 20
_DAMAGE = (OSError, EOFError, zlib.error, ValueError, KeyError, TypeError, RecursionError)
# The paper's sampling of every option, a few changes to a good recipe, and the tuner's own trials.
type Sampler = Literal["random", "near", "tuner"]


class Record(msgspec.Struct, array_like=True):
    """`speedup` is over the project's own build, and `log_ratio` over the centre.

    `noise` is the standard error of `log_ratio`, and 0 for code that equals the incumbent's.
    """

    sampler: Sampler
    centre: int
    # The decisions that are in the configuration or in its centre, but not in both.
    changes: Candidate
    # Where it was sampled; empty for a recipe.
    scope: str
    speedup: float
    log_ratio: float
    noise: float
    rejected: str = ""


class Batch(msgspec.Struct):
    """One workload's records from one machine. `sources` are its units' checksums."""

    workload: str
    number: int
    compiler: str
    cpu: str
    sources: list[str]
    code_digest: str
    excerpts: list[Excerpt]
    facts: dict[str, dict[str, float]]
    defaults: dict[str, dict[str, str]]
    centres: list[Candidate] = msgspec.field(default_factory=lambda: [BASELINE])
    records: list[Record] = []
    version: int = FORMAT_VERSION

    def configuration(self, record: Record) -> Candidate:
        return self.centres[record.centre] ^ record.changes


def project_of(workload: str) -> str:
    return workload.partition("/")[0]


def group_by_project(batches: list[Batch]) -> dict[str, list[Batch]]:
    """Folders that compile a source in common are one project, whatever they are called."""
    groups: list[tuple[set[str], list[Batch]]] = []
    for batch in batches:
        marks, members = {f"folder {project_of(batch.workload)}", *batch.sources}, [batch]
        for group in [group for group in groups if group[0] & marks]:
            groups.remove(group)
            marks, members = marks | group[0], group[1] + members
        groups.append((marks, members))
    return {min(project_of(batch.workload) for batch in members): members for _, members in groups}


def _read(path: Path) -> Batch:
    try:
        with gzip.open(path) as file:
            data = json.loads(file.read(MAX_BATCH_BYTES))
        if data["version"] > FORMAT_VERSION:
            raise UserError(f"{path} was written by a newer release. Upgrade WarmTuner.")
        batch = msgspec.convert(data, Batch)
        if not all(0 <= record.centre < len(batch.centres) for record in batch.records):
            raise ValueError("a record has no centre")
    except _DAMAGE as error:
        raise UserError(f"{path} is damaged ({error}). Delete it, and collect again.") from error
    return batch


class RecordFolder:
    """The hot code lies beside the batches, for embedding, and keeps itself out of git."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.embeddings = path / "embeddings"
        self._code = path / "code"

    def batches(self) -> list[Batch]:
        return [_read(path) for path in sorted(self.path.glob("*.json.gz"))]

    def add(self, batch: Batch) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        label = batch.workload.replace("/", ".")[-100:]
        path = self.path / f"{label}.{digest(batch.workload)[:6]}.{batch.number}.json.gz"
        text = json.dumps(msgspec.to_builtins(batch, order="deterministic"), separators=(",", ":"))
        write_whole(str(path), gzip.compress(text.encode(), mtime=0), str(self.path))

    def code(self, code_digest: str) -> str | None:
        path = self._code / f"{code_digest}.txt"
        return path.read_text(encoding="utf-8") if code_digest.isalnum() and path.exists() else None

    def keep_code(self, code: str) -> None:
        self._code.mkdir(parents=True, exist_ok=True)
        (self._code / ".gitignore").write_text("*\n")
        (self._code / f"{digest(code)}.txt").write_text(code, encoding="utf-8")

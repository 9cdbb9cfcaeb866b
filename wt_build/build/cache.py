"""What trials have compiled, kept by its contents for the project's later tunings and reports."""

import contextlib
import hashlib
import itertools
import json
import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from wt_build import core
from wt_build.build.inputs import facts_of, included_files
from wt_build.build.records import Record
from wt_build.core.files import write_whole
from wt_build.core.units import STATE_FOLDER
from wt_build.sandbox.workspace import Workspace

MAX_CACHE_BYTES = 512 << 20
_ENTRIES_BETWEEN_TRIMS = 16


class Made(NamedTuple):
    """`skipped` are the plugin's idle arguments. `key` is empty for what is not kept."""

    path: Path
    seconds: float
    skipped: tuple[str, ...] = ()
    key: str = ""


@cache
def _own_version() -> int:
    """Part of each tuned compile is our own code."""
    return max(path.stat().st_mtime_ns for path in Path(core.__file__).parent.rglob("*.py"))


class BuildCache:
    """It only guides the search: what ships is always built afresh."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._folder = workspace.root / STATE_FOLDER / "builds"
        self._scratch_path = re.compile(re.escape(str(workspace.scratch)) + r"(?:/\d+)?")
        self._added = itertools.count()
        self._inputs_of = cache(self._read_inputs)

    def _read_inputs(self, record: Record) -> object:
        """The project's own output stands for the system's headers and libraries."""
        with open(record.kept_output or "", "rb") as file:
            made = hashlib.file_digest(file, "sha256").hexdigest()
        if not record.source:
            return made
        return made, facts_of(self._workspace, record), included_files(self._workspace, record)

    def key(self, record: Record, how: object) -> str:
        """Empty in a project that has never been tuned, or cannot be written."""
        if not os.access(self._folder.parent, os.W_OK):
            return ""
        text = repr((_own_version(), record.cwd, self._inputs_of(record), how))
        return hashlib.sha256(os.fsencode(self._scratch_path.sub("", text))).hexdigest()

    def through(self, key: str, output: Path, make: Callable[[], Made]) -> Made:
        if not key:
            return make()
        entry = self._folder / key
        with contextlib.suppress(OSError, ValueError, TypeError):  # It is missing or damaged.
            heading, _, contents = entry.read_bytes().partition(b"\n")
            seconds, skipped, digest = json.loads(heading)
            if hashlib.sha256(contents).hexdigest() == digest:
                output.write_bytes(contents)
                entry.touch()
                return Made(output, float(seconds), tuple(skipped), key)
        made = make()
        contents = made.path.read_bytes()
        noted = json.dumps([made.seconds, made.skipped, hashlib.sha256(contents).hexdigest()])
        with contextlib.suppress(OSError):  # The search goes on without it.
            self._folder.mkdir(exist_ok=True)
            write_whole(str(entry), b"\n".join([noted.encode(), contents]))
            if not next(self._added) % _ENTRIES_BETWEEN_TRIMS:
                self._trim()
        return made._replace(key=key)

    def _trim(self) -> None:
        entries = sorted(os.scandir(self._folder), key=lambda entry: -entry.stat().st_mtime_ns)
        sizes = itertools.accumulate(entry.stat().st_size for entry in entries)
        for entry, size in zip(entries, sizes, strict=True):
            if size > MAX_CACHE_BYTES:
                os.unlink(entry)

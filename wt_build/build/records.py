"""Reads the calls that the shim recorded."""

import contextlib
import marshal
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from wt_build.core.call import Call
from wt_build.core.errors import UserError
from wt_build.core.files import write_whole
from wt_build.shim.record import RECORD_SUFFIX


@dataclass(eq=False)
class Record:
    """One compile of one source, or one link. `remarks` is None where none were harvested."""

    kind: str
    cwd: str
    compiler: str
    invoked_as: str
    args: list[str]
    injected: list[str]
    environment: dict[str, str]
    unit: str
    source: str | None
    output: str
    kept_output: str | None
    remarks: str | None
    seconds: float
    # The plugin's checksums of the tuned functions.
    outlines: dict[str, str] = field(default_factory=dict)

    @cached_property
    def call(self) -> Call:
        return Call(self.args, self.cwd)


def compiler_seconds(records: Iterable[Record]) -> float:
    return sum(record.seconds for record in records)


def load_records(folder: Path, drop_deleted: bool = True) -> list[Record]:
    """In the order they were made, by default without those whose source has been deleted."""
    records = []
    for path in sorted(folder.glob("*" + RECORD_SUFFIX), key=lambda p: (p.stat().st_mtime_ns, p)):
        try:
            record = Record(**marshal.loads(path.read_bytes()))
        except (EOFError, ValueError, TypeError) as error:
            raise UserError(f"{path} is not a recorded call. Delete it and build again.") from error
        if not (drop_deleted and record.source and not os.path.exists(record.source)):
            records.append(record)
    return records


def replace_remarks(folder: Path, fresh: list[Record]) -> None:
    """Brings the calls that ordinary builds harvested up to date with a build made elsewhere."""
    by_unit = {each.unit: each for each in fresh if each.unit and each.remarks is not None}
    for path in folder.glob("*" + RECORD_SUFFIX) if by_unit else ():
        with contextlib.suppress(EOFError, ValueError, TypeError, KeyError):  # Or it is no unit's.
            stored = marshal.loads(path.read_bytes())
            record = by_unit[stored["unit"]]
            if stored["remarks"] != record.remarks:
                renewed = stored | {"remarks": record.remarks, "injected": record.injected}
                write_whole(str(path), marshal.dumps(renewed))

"""How a command ended, and whether the machine is to blame."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wt_build.core.errors import MachineError
from wt_build.sandbox.runner import KEPT_BYTES

_LEAST_FREE_BYTES, _LEAST_FREE_FILES = 1 << 20, 20
_DISK_FAULT = re.compile(r"No space left on device|Disk quota exceeded|Input/output error")
_SHORTAGE = re.compile(
    r"Cannot allocate memory|out of memory|memory exhausted|Killed signal terminated program"
    r"|Resource temporarily unavailable|Too many open files|[Cc]annot fork"
)


@dataclass(frozen=True)
class Result:
    """The middle of a very long `stdout` or `stderr` is left out."""

    status: int
    seconds: float
    timed_out: bool
    stdout: bytes
    stderr: str

    @classmethod
    def of(cls, reply: dict[str, Any], logs: list[Path]) -> Result:
        """From a runner's reply, and the files that got the two streams."""
        if "error" in reply:
            return cls(127, 0.0, False, b"", reply["error"])
        printed, errors = (_read_log(log) if log.exists() else b"" for log in logs)
        return cls(
            reply["status"],
            reply["seconds"],
            reply["ended"] == "timeout",
            printed,
            errors.decode(errors="replace"),
        )

    @property
    def ok(self) -> bool:
        return self.status == 0 and not self.timed_out

    @property
    def tail(self) -> str:
        """The end of what it printed, indented for an error message.

        Both streams, since Ninja reports errors on stdout after another step has used stderr.
        """
        ends = (self.stdout[-8192:].decode(errors="replace"), self.stderr[-8192:])
        lines = (line for end in ends for line in end.strip().splitlines()[-10:])
        return "".join(f"\n  | {line[:300]}" for line in lines)

    @property
    def shortage(self) -> str:
        """What the machine ran out of, if that is why it failed."""
        found = None if self.ok else _SHORTAGE.search(self.tail)
        return found[0] if found else ""


def _read_log(path: Path) -> bytes:
    with path.open("rb") as file:
        start = file.read(KEPT_BYTES)
        file.seek(max(len(start), os.fstat(file.fileno()).st_size - KEPT_BYTES))
        return start + file.read(KEPT_BYTES)


def disk_error(scratch: Path, cause: str) -> MachineError:
    return MachineError(
        f"tuning cannot write in {scratch.parent}: {cause}. Free some space there, or set TMPDIR "
        "to a folder on another disk. Finished trials are kept."
    )


def require_working_disk(scratch: Path, result: Result) -> None:
    """Even after a success: many programs do not notice that their output was cut short."""
    disk = os.statvfs(scratch)
    has_no_files = disk.f_files and disk.f_favail < _LEAST_FREE_FILES
    if has_no_files or (disk.f_blocks and disk.f_bavail * disk.f_frsize < _LEAST_FREE_BYTES):
        raise disk_error(scratch, "no space is left on its disk")
    if not result.ok and (fault := _DISK_FAULT.search(result.tail)):
        raise MachineError(f"{disk_error(scratch, fault[0])}{result.tail}")

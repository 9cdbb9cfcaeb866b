"""What building a candidate gives: linked programs and libraries that can be put in place."""

import hashlib
import shutil
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from wt_build.core.profile import Profile
from wt_build.sandbox.result import Result
from wt_build.toolchain.elf import code_hash, loaded_size

SHORTAGE = "the machine ran short of memory or processes"

_CRASHES = ("internal compiler error", "PLEASE submit a bug report")


class TrialError(Exception):
    """Costs one trial. `reason` is a short phrase, by which rejections are counted."""

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(f"{reason}{detail}")
        self.reason = reason
        self.detail = detail


class StaleDataError(TrialError):
    """The flags change what a unit's PGO data counts, so it needs training with those flags."""

    def __init__(self, units: set[str]) -> None:
        super().__init__("PGO data did not fit")
        self.units = units


def require_built(result: Result, step: str) -> None:
    if result.shortage:
        raise TrialError(SHORTAGE, result.tail)
    if not result.ok:
        crashed = any(sign in result.stderr for sign in _CRASHES) or result.status < 0
        reason = "took too long" if result.timed_out else "crashed" if crashed else "failed"
        raise TrialError(f"{step} {reason}", result.tail)


def is_build_failure(reason: str) -> bool:
    return reason.startswith(("compiling", "archiving", "linking", "the build "))


@dataclass(frozen=True, eq=False)
class Artifact:
    """`files` maps a product's place in the workspace to this build of it.

    `added_work` is how much more compiler time a clean build of it takes than the baseline's.
    """

    files: dict[Path, Path]
    added_work: float = 0.0
    # None for the baseline.
    profile: Profile | None = None
    # What the plugin reported that it could not apply: the unit, and its argument.
    skipped: frozenset[tuple[str, str]] = frozenset()

    @cached_property
    def product_code(self) -> dict[Path, str]:
        return {place: code_hash(file) for place, file in self.files.items()}

    @cached_property
    def code(self) -> str:
        joined = "".join(code for _, code in sorted(self.product_code.items()))
        return hashlib.sha256(joined.encode()).hexdigest()[:16]

    @cached_property
    def size(self) -> int:
        return sum(map(loaded_size, self.files.values()))

    def install(self) -> None:
        """A fresh copy each time, so that no artifact keeps lucky or unlucky pages of memory."""
        for place, file in self.files.items():
            unfinished = file.with_name(file.name + ".installing")
            shutil.copyfile(file, unfinished)
            unfinished.chmod(0o755)
            unfinished.replace(place)

    def copied_to(self, folder: Path) -> Artifact:
        files = {place: folder / str(number) for number, place in enumerate(self.files)}
        for place, file in files.items():
            shutil.copyfile(self.files[place], file)
        return replace(self, files=files)

    @classmethod
    def collect(cls, places: list[Path], folder: Path) -> Artifact:
        """Set aside the products that are in place now."""
        return cls({place: place for place in places}).copied_to(folder)

"""What a run printed and wrote, in a form that can be compared."""

import hashlib
import math
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

STDOUT = "standard output"
_EMPTY = hashlib.sha256().hexdigest()
# Anything larger is compared exactly.
MAX_TOLERANT_BYTES = 64 << 20
_MOST_KEPT, _KEPT_BYTES = 50, 1 << 20
NUMBER = re.compile(rb"(?<![\w.])([-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?)(?!\w|\.\d)")


@dataclass(frozen=True)
class Tolerance:
    relative: float = 0.0
    absolute: float = 0.0

    def __bool__(self) -> bool:
        return bool(self.relative or self.absolute)

    def accepts(self, first: bytes, second: bytes) -> bool:
        """Whole numbers are counts and checksums, which rounding does not excuse."""
        if first == second:
            return True
        a, b = float(first), float(second)
        if all(n.lstrip(b"+-").isdigit() for n in (first, second)):
            return a == b == 0
        return math.isfinite(a) and math.isclose(a, b, rel_tol=self.relative, abs_tol=self.absolute)


@dataclass
class Outputs:
    """Under a tolerance, a text's digest leaves out its `numbers`."""

    tolerance: Tolerance = field(default_factory=Tolerance)
    digests: dict[str, str] = field(default_factory=dict)
    numbers: dict[str, list[bytes]] = field(default_factory=dict)
    # The start of each of the first few, to show where two runs differ.
    starts: dict[str, bytes] = field(default_factory=dict)

    def add_data(self, name: str, data: bytes) -> None:
        if len(self.starts) < _MOST_KEPT:
            self.starts[name] = data[:_KEPT_BYTES]
        if self.tolerance and len(data) <= MAX_TOLERANT_BYTES and b"\0" not in data:
            pieces = NUMBER.split(data)
            # Columns are padded to fit a sign or another digit.
            data = b"\0".join(piece.rstrip(b" ") for piece in pieces[::2])
            self.numbers[name] = pieces[1::2]
        self.digests[name] = hashlib.sha256(data).hexdigest()

    def add_file(self, name: str, path: Path) -> None:
        if path.is_symlink():
            self.digests[name] = f"link to {os.readlink(path)}"
        elif not path.is_file():
            self.digests[name] = "folder" if path.is_dir() else "absent"
        elif self.tolerance and path.stat().st_size <= MAX_TOLERANT_BYTES:
            self.add_data(name, path.read_bytes())
        else:
            with path.open("rb") as file:
                if len(self.starts) < _MOST_KEPT:
                    self.starts[name] = file.read(_KEPT_BYTES)
                    file.seek(0)
                self.digests[name] = hashlib.file_digest(file, "sha256").hexdigest()

    @property
    def is_empty(self) -> bool:
        return set(self.digests.values()) <= {_EMPTY, "folder", "absent"}

    def differences(self, other: Outputs) -> list[str]:
        def agree(name: str) -> bool:
            ours, theirs = self.numbers.get(name, ()), other.numbers.get(name, ())
            same_text = self.digests.get(name) == other.digests.get(name)
            same_shape = same_text and len(ours) == len(theirs)
            return same_shape and all(map(self.tolerance.accepts, ours, theirs, strict=True))

        return sorted(name for name in self.digests | other.digests if not agree(name))

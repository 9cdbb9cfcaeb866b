"""Reads `warmtuner.lock`, whose format docs/profile.md gives.

A compile needs one unit's lines out of thousands, so they are found by searching the bytes and
only those lines are split.
"""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

# Format 2 only adds lines, so format 1 is read as it is.
FORMAT_VERSION = 2
MAX_LOCK_BYTES = 256 << 20
_ESCAPES = {code: f"%{code:02X}" for code in (*range(0x21), ord("%"), 0x7F)}

# Facts that say what a profile needs. A fallback has the value ABSENT for one of them.
PLUGIN, GUESTS, ABSENT = "plugin", "guests", "absent"


class LockError(ValueError):
    pass


class NewerLockError(LockError):
    pass


def escape(field: str) -> str:
    return field.translate(_ESCAPES) or "%"


def unescape(field: str) -> str:
    first, *rest = field.split("%")
    return first + "".join(chr(int(part[:2], 16)) + part[2:] for part in rest if part)


def rows(block: bytes) -> list[list[str]]:
    lines = (line.split() for line in block.split(b"\n") if not line.startswith(b"#"))
    return [[unescape(os.fsdecode(field)) for field in line] for line in lines if line]


def facts_in(unit_row: list[str]) -> dict[str, str]:
    return dict(field.split("=", 1) for field in unit_row[2:])


def parse_ranges(text: str) -> list[int]:
    """`0-2,7` is 0, 1, 2 and 7."""
    numbers: list[int] = []
    for part in text.split(",") if text else ():
        first, _, last = part.partition("-")
        if int(last or first) > MAX_LOCK_BYTES >> 8:
            raise LockError(f"header number {part} is out of range")
        numbers += range(int(first), int(last or first) + 1)
    return numbers


class Section:
    """One profile. Its own lines come first, then its headers, then its units."""

    def __init__(self, data: bytes, start: int, end: int) -> None:
        self.data, self.start, self.end = data, start, end
        self._units_start = self._find(b"\nunit ", start)
        self._headers_start = self._find(b"\nheader ", start, self._units_start)
        self.head = rows(data[start : self._headers_start])
        if len(self.head[0]) != 5:
            raise LockError("a profile line lacks its compiler, version, target or name")
        self.compiler = " ".join(self.head[0][1:4])
        self.name = self.head[0][4]
        if not (self.name.isascii() and self.name.isalnum()):
            raise LockError(f"{self.name} is not a profile name")

    def _find(self, needle: bytes, start: int, end: int = 0) -> int:
        found = self.data.find(needle, start, end or self.end)
        return found if found >= 0 else end or self.end

    def values(self, keyword: str) -> list[list[str]]:
        return [row[1:] for row in self.head if row[0] == keyword]

    def fact(self, name: str) -> str:
        return next((row[1] for row in self.values("fact") if row[0] == name), "")

    def unit(self, prefix: str, whole: bool = True) -> list[list[str]]:
        """The `unit` line whose name is, or starts with, `prefix`, and the lines under it."""
        needle = b"\nunit " + os.fsencode(escape(prefix) if prefix else "") + b" " * whole
        start = self._find(needle, self._units_start)
        return rows(self.data[start : self._find(b"\nunit ", start + 1)])

    def units(self, prefix: str) -> "Iterator[tuple[str, dict[str, str]]]":
        """The name and facts of each unit whose name starts with `prefix`."""
        needle = b"\nunit " + os.fsencode(escape(prefix) if prefix else "")
        start = self._units_start - 1
        while (start := self._find(needle, start + 1)) < self.end:
            (row,) = rows(self.data[start : self._find(b"\n", start + 1)])
            yield row[1], facts_in(row)

    def headers(self, numbers: list[int]) -> list[list[str]]:
        lines = self.data[self._headers_start : self._units_start].split(b"\nheader ")[1:]
        return rows(b"\n".join(lines[number] for number in numbers))


def read_sections(path: str) -> list[Section]:
    """No sections where there is no lock. Raises LockError for a damaged one."""
    try:
        with open(path, "rb") as file:
            if os.fstat(file.fileno()).st_size > MAX_LOCK_BYTES:
                raise LockError(f"it is larger than {MAX_LOCK_BYTES >> 20} MB")
            data = file.read().removeprefix(b"\xef\xbb\xbf")
    except FileNotFoundError:
        return []
    starts = [data.find(b"\nprofile ")]
    version = rows(data[: starts[0] if starts[0] >= 0 else 4096])[:1]
    if not version or version[0][0] != "warmtuner-lock" or len(version[0]) != 2:
        raise LockError("it does not begin with `warmtuner-lock` and a format number")
    if not 1 <= int(version[0][1]) <= FORMAT_VERSION:
        raise NewerLockError(f"it has format {version[0][1]}, which needs a newer WarmTuner")
    end = data.rfind(b"\nend")
    if end < 0 or data[end + 4 :].strip():
        raise LockError("it is cut short (its last line is not `end`)")
    if b"\n<<<<<<<" in data:
        raise LockError("it holds a merge conflict")
    while starts[-1] >= 0:
        starts.append(data.find(b"\nprofile ", starts[-1] + 1))
    starts[-1] = end
    return [Section(data, starts[i], starts[i + 1]) for i in range(len(starts) - 1)]

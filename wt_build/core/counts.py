"""Turns a unit's evidence, which is stored as text, into the file that the compile reads.

docs/profile.md gives the text's format.
"""

import struct

from wt_build.core.clang_flags import is_clang

FUNCTION, FIRST_COUNTER, SUMMARY = 0x01000000, 0x01A10000, 0xA1000000
# By GCC's number for them. Its other counters hold sizes and addresses from the run.
KINDS = {0: "arcs", 1: "quotients", 2: "powers", 3: "blank", 4: "callees", 7: "order"}
_TAGS = {name.encode(): FIRST_COUNTER + (number << 17) for number, name in KINDS.items()}
_MAGIC = 0x67636461


def unit_of_length(version: int) -> int:
    """GCC 12 went from words to bytes, and added a checksum to the header."""
    tens, ones = version.to_bytes(4)[:2]  # "B22*" is 12.2.
    return 1 if (tens - ord("A")) * 10 + ones - ord("0") >= 12 else 4


def _records(rows: list[list[bytes]]) -> list[tuple[int, bytearray]]:
    records: list[tuple[int, bytearray]] = []
    for keyword, *fields in rows:
        if keyword == b"runs":
            tag, body = SUMMARY, struct.pack("=2I", *map(int, fields))
        elif keyword == b"function":
            tag, body = FUNCTION, struct.pack("=3I", *(int(field, 16) for field in fields[1:]))
        else:
            tag, body = _TAGS[keyword], struct.pack(f"={len(fields)}q", *map(int, fields))
        if keyword not in _TAGS or records[-1][0] != tag:  # Otherwise a long row goes on.
            records.append((tag, bytearray()))
        records[-1][1].extend(body)
    return records


def as_gcda(text: bytes) -> bytes:
    """Raises ValueError for what is no such text."""
    lines = text.removeprefix(b"\xef\xbb\xbf").splitlines()
    try:
        (keyword, written), *rows = (row for line in lines if (row := line.split()))
        unit = unit_of_length(version := {b"gcc": int(written, 16)}[keyword])
        parts = [struct.pack("=3I", _MAGIC, version, 0), bytes(4 * (unit == 1))]
        for tag, body in _records(rows):
            parts += [struct.pack("=2I", tag, len(body) // unit), bytes(body)]
    except (LookupError, OverflowError, struct.error) as error:
        raise ValueError("it is not a list of counts") from error
    return b"".join([*parts, bytes(4)])


def for_compiler(text: bytes, compiler: str) -> bytes:
    """Raises ValueError for what is no such text."""
    if not is_clang(compiler):
        return as_gcda(text)
    from wt_build.core.llvm.weights import Counts

    Counts(text)
    return text

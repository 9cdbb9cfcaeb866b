"""Reads GCC's run-time counters (.gcda) and the notes that name their functions (.gcno)."""

import os
import struct
from collections.abc import Iterator

_FUNCTION, _ARCS = 0x01000000, 0x01A10000


def _unit_of_length(data: bytes) -> int:
    """GCC 12 went from words to bytes, and added a checksum to the header."""
    _, minor, tens = data[5:8]  # "B22*", read backwards, is 12.2.
    return 1 if (tens - ord("A")) * 10 + minor - ord("0") >= 12 else 4


def _records(data: bytes, offset: int) -> Iterator[tuple[int, bytes]]:
    unit = _unit_of_length(data)
    while offset + 8 <= len(data):
        tag, length = struct.unpack_from("=Ii", data, offset)
        size = max(length, 0) * unit  # A negative length stands for counters that are all zero.
        yield tag, data[offset + 8 : offset + 8 + size]
        offset += 8 + size


def _header_size(data: bytes) -> int:
    return 16 if _unit_of_length(data) == 1 else 12


def branch_counts(gcda: bytes) -> dict[int, int]:
    """How many counted branches each function took, by its number."""
    counts: dict[int, int] = {}
    function = 0
    for tag, body in _records(gcda, _header_size(gcda)):
        if tag == _FUNCTION and body:
            (function,) = struct.unpack_from("=I", body)
        elif tag == _ARCS:
            counts[function] = sum(count for (count,) in struct.iter_unpack("=q", body))
    return counts


def function_names(gcno: bytes) -> dict[int, str]:
    unit, offset = _unit_of_length(gcno), _header_size(gcno)
    (folder_length,) = struct.unpack_from("=I", gcno, offset)
    names = {}
    for tag, body in _records(gcno, offset + 4 + folder_length * unit + 4):
        if tag == _FUNCTION:
            number, _, _, length = struct.unpack_from("=4I", body)
            names[number] = os.fsdecode(body[16 : 16 + length * unit].rstrip(b"\0"))
    return names

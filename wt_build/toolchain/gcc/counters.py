"""Reads GCC's run-time counters (.gcda) and the notes that name their functions (.gcno)."""

import itertools
import os
import struct
from collections.abc import Iterator
from typing import NamedTuple

from wt_build.core.counts import FIRST_COUNTER, FUNCTION, KINDS, SUMMARY, unit_of_length
from wt_build.core.lock import escape

_COUNTS_ON_A_LINE = 10


class Function(NamedTuple):
    """`place` is a checksum of its file and line, and `flow` one of its flow graph."""

    name: str
    number: int
    place: int
    flow: int
    counters: dict[str, list[int]]


def _version(data: bytes) -> int:
    return int(struct.unpack_from("=I", data, 4)[0])


def _records(data: bytes, offset: int = 0) -> Iterator[tuple[int, bytes]]:
    unit, offset = unit_of_length(_version(data)), offset or _header_size(data)
    while offset + 8 <= len(data):
        tag, length = struct.unpack_from("=Ii", data, offset)
        size = max(length, 0) * unit  # A negative length stands for counters that are all zero.
        yield tag, data[offset + 8 : offset + 8 + size] or bytes(abs(length) * unit)
        offset += 8 + size


def _header_size(data: bytes) -> int:
    return 16 if unit_of_length(_version(data)) == 1 else 12


def _function_names(gcno: bytes) -> dict[int, str]:
    unit, offset = unit_of_length(_version(gcno)), _header_size(gcno)
    (folder_length,) = struct.unpack_from("=I", gcno, offset)
    names = {}
    for tag, body in _records(gcno, offset + 4 + folder_length * unit + 4):
        if tag == FUNCTION:
            number, _, _, length = struct.unpack_from("=4I", body)
            names[number] = os.fsdecode(body[16 : 16 + length * unit].rstrip(b"\0"))
    return names


def _without_values(counts: list[int]) -> list[int]:
    """Each division and copy has a total, a length, and that many values with their counts."""
    at, places = 0, 0
    while at < len(counts):
        at, places = at + 2 + 2 * counts[at + 1], places + 1
    return [0, 0] * places


def functions_that_ran(gcda: bytes, gcno: bytes) -> list[Function]:
    names, functions = _function_names(gcno), []
    for tag, body in _records(gcda):
        if tag == FUNCTION and body:
            number, place, flow = struct.unpack("=3I", body)
            functions.append(Function(names.get(number, "?"), number, place, flow, {}))
        elif kind := KINDS.get((tag - FIRST_COUNTER) >> 17):
            counts = [count for (count,) in struct.iter_unpack("=q", body)]
            # GCC takes the others for zero if they are missing, but crashes on these.
            if any(counts) or kind in ("blank", "callees"):
                functions[-1].counters[kind] = (
                    _without_values(counts) if kind == "blank" else counts
                )
    return sorted(function for function in functions if "arcs" in function.counters)


def as_text(gcda: bytes, functions: list[Function], with_places: bool) -> bytes:
    runs, largest = struct.unpack("=2I", dict(_records(gcda))[SUMMARY])
    lines = [f"gcc {_version(gcda):08x}", f"runs {runs} {largest}"]
    for name, number, place, flow, counters in functions:
        lines += ["", f"function {escape(name)} {number:x} {place * with_places:x} {flow:x}"]
        for kind, counts in counters.items():
            rows = itertools.batched(map(str, counts), _COUNTS_ON_A_LINE, strict=False)
            lines += [" ".join((kind, *row)) for row in rows]
    return os.fsencode("\n".join([*lines, ""]))

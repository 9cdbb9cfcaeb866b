"""Symbols and archive members, as binutils lists them."""

import os
import subprocess
from pathlib import Path


def binutils(*argv: str | Path) -> list[str]:
    # In a session of its own, so that Ctrl-C cannot cut its answer short.
    english = {**os.environ, "LC_ALL": "C"}
    done = subprocess.run(argv, capture_output=True, env=english, start_new_session=True)
    return os.fsdecode(done.stdout).splitlines()


def exported_symbols(path: Path, is_library: bool) -> frozenset[str]:
    """What other code can rely on. Weak symbols, such as inline functions, come and go, and so do
    a program's copies of its libraries' data, such as stdout.
    """
    rows = (line.split() for line in binutils("nm", "-DP", "--defined-only", path))
    kinds = "TiDBR" if is_library else "Ti"
    return frozenset(row[0] for row in rows if len(row) > 1 and row[1] in kinds)


def defined_functions(objects: list[Path]) -> dict[Path, dict[str, int]]:
    """Each with its size."""
    functions: dict[Path, dict[str, int]] = {path: {} for path in objects}
    for start in range(0, len(objects), 1000):
        for line in binutils("nm", "-AP", "--defined-only", *objects[start : start + 1000]):
            path, _, row = line.rpartition(": ")
            name, kind, *numbers = row.split()
            if kind in "TtWwi":
                functions[Path(path)][name] = int(numbers[1], 16) if numbers[1:] else 0
    return functions


def sized_symbols(path: Path) -> set[tuple[str, int]]:
    """Namesakes may differ in size, so each is there."""
    rows = (line.split() for line in binutils("nm", "-P", "--defined-only", path))
    return {(row[0], int(row[3], 16)) for row in rows if len(row) == 4}


def demangled(names: list[str]) -> list[str]:
    return binutils("c++filt", "-p", *names) if names else []


def archive_members(archive: Path) -> list[bytes | str]:
    """Each member's contents or, for a thin archive, its path from the archive's folder."""
    data = archive.read_bytes()
    if data.startswith(b"!<thin>"):
        names = binutils("ar", "t", archive)
        return [name.removeprefix(f"{archive.parent}/") for name in names]
    rows = (line.split() for line in binutils("ar", "tvO", archive))
    spans = ((int(row[-1], 16), int(row[2])) for row in rows)
    return [data[offset : offset + size] for offset, size in spans]

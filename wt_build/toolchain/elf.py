"""What is in objects, archives and linked programs."""

import hashlib
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from elftools.common.exceptions import ELFError
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

# The rest is the loader's bookkeeping (build id, RPATH), which varies with the build directory.
_CODE_AND_DATA = ("SHT_PROGBITS", "SHT_INIT_ARRAY", "SHT_FINI_ARRAY", "SHT_RELA", "SHT_REL")


def is_elf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def _loaded_sections(path: Path) -> Iterator[Any]:
    with path.open("rb") as file:
        for section in ELFFile(file).iter_sections():
            if section["sh_flags"] & SH_FLAGS.SHF_ALLOC:
                yield section


def code_hash(path: Path) -> str:
    """Equal for the same linked code and data, stripped or not. Empty if `path` is not ELF."""
    digest = hashlib.sha256()
    try:
        for section in _loaded_sections(path):
            digest.update(section.name.encode() if section["sh_type"] in _CODE_AND_DATA else b"")
            if section["sh_type"] in _CODE_AND_DATA:
                digest.update(section.data())
            elif section["sh_type"] == "SHT_NOBITS":
                digest.update(b"%d" % section["sh_size"])
    except ELFError:
        return ""
    return digest.hexdigest()[:32]


def loads_text(path: Path, texts: list[bytes]) -> bool:
    """Whether any of `texts` is in memory when it runs, as an RPATH is and debug paths are not."""
    try:
        loaded = (s.data() for s in _loaded_sections(path) if s["sh_type"] != "SHT_NOBITS")
        return any(text in data for data in loaded for text in texts)
    except ELFError:
        return False


def _binutils(*argv: str | Path) -> list[str]:
    printed = subprocess.run(argv, capture_output=True, env={**os.environ, "LC_ALL": "C"}).stdout
    return os.fsdecode(printed).splitlines()


def exported_symbols(path: Path, is_library: bool) -> frozenset[str]:
    """What other code can rely on. Weak symbols, such as inline functions, come and go, and so do
    a program's copies of its libraries' data, such as stdout.
    """
    rows = (line.split() for line in _binutils("nm", "-DP", "--defined-only", path))
    kinds = "TiDBR" if is_library else "Ti"
    return frozenset(row[0] for row in rows if len(row) > 1 and row[1] in kinds)


def defined_functions(objects: list[Path]) -> dict[Path, set[str]]:
    functions: dict[Path, set[str]] = {path: set() for path in objects}
    for start in range(0, len(objects), 1000):
        for line in _binutils("nm", "-AP", "--defined-only", *objects[start : start + 1000]):
            path, _, row = line.rpartition(": ")
            name, kind, *_ = row.split()
            if kind in "TtWwi":
                functions[Path(path)].add(name)
    return functions


def demangled(names: list[str]) -> list[str]:
    return _binutils("c++filt", "-p", *names) if names else []


def archive_members(archive: Path) -> list[bytes | str]:
    """Each member's contents or, for a thin archive, its path from the archive's folder."""
    data = archive.read_bytes()
    if data.startswith(b"!<thin>"):
        names = _binutils("ar", "t", archive)
        return [name.removeprefix(f"{archive.parent}/") for name in names]
    rows = (line.split() for line in _binutils("ar", "tvO", archive))
    spans = ((int(row[-1], 16), int(row[2])) for row in rows)
    return [data[offset : offset + size] for offset, size in spans]

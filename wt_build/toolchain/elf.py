"""The code and data that a linked file loads."""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from elftools.common.exceptions import ELFError
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

# The rest is the loader's bookkeeping (build id, RPATH), which varies with the build directory.
CODE_AND_DATA = ("SHT_PROGBITS", "SHT_INIT_ARRAY", "SHT_FINI_ARRAY", "SHT_RELA", "SHT_REL")
# What __DATE__ and __TIME__ expand to.
_BUILD_TIME = re.compile(rb"[A-Z][a-z]{2} [ \d]\d \d{4}|\d\d:\d\d:\d\d")


def is_elf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def is_archive(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(7) in (b"!<arch>", b"!<thin>")


def is_loaded(section: Any) -> bool:
    return bool(section["sh_flags"] & SH_FLAGS.SHF_ALLOC)


def _loaded_sections(path: Path) -> Iterator[Any]:
    with path.open("rb") as file:
        yield from filter(is_loaded, ELFFile(file).iter_sections())


def contents(section_name: str, data: bytes) -> bytes:
    """Less the time of the build."""
    return _BUILD_TIME.sub(b"", data) if section_name.startswith(".rodata") else data


def code_hash(path: Path) -> str:
    """Equal for the same linked code and data, stripped or not. Empty if `path` is not ELF."""
    digest = hashlib.sha256()
    try:
        for section in _loaded_sections(path):
            digest.update(section.name.encode() if section["sh_type"] in CODE_AND_DATA else b"")
            if section["sh_type"] in CODE_AND_DATA:
                digest.update(contents(section.name, section.data()))
            elif section["sh_type"] == "SHT_NOBITS":
                digest.update(b"%d" % section["sh_size"])
    except ELFError:
        return ""
    return digest.hexdigest()[:32]


def loaded_size(path: Path) -> int:
    """Bytes of code and data, stripped or not, less the zeros that the file does not hold."""
    return sum(s["sh_size"] for s in _loaded_sections(path) if s["sh_type"] != "SHT_NOBITS")


def loads_text(path: Path, texts: list[bytes]) -> bool:
    """Whether any of `texts` is in memory when it runs, as an RPATH is and debug paths are not."""
    try:
        loaded = (s.data() for s in _loaded_sections(path) if s["sh_type"] != "SHT_NOBITS")
        return any(text in data for data in loaded for text in texts)
    except ELFError:
        return False

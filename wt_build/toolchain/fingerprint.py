"""A hash of linked code and data that does not depend on where the linker put each section.

A longer RPATH pushes the sections behind it along, by default under gold and on AArch64. That
changes every address in the code, so addresses are left out or counted from their section's start.
"""

import bisect
import hashlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import capstone
import numpy as np
from elftools.common.exceptions import ELFError
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from numpy.typing import NDArray

from wt_build.toolchain.elf import CODE_AND_DATA, contents, is_loaded

MAX_CODE_BYTES = 32 << 20
# These hold little but addresses, and follow from the code.
_DERIVED = (".got", ".plt", ".iplt", ".rel", ".eh_frame", ".sframe", ".gcc_except_table")
_NUMBER = re.compile(r"0x[0-9a-f]+")
_RIP_RELATIVE = re.compile(r"\[rip(?: ([-+]) (\w+))?\]")
_LONGEST_INSTRUCTION, _CHUNK = 15, 1024
_GAPS_BETWEEN_SEGMENTS = 8 << 20
_RELA = np.dtype([("offset", "<u8"), ("info", "<u8"), ("addend", "<i8")])


class _Image:
    def __init__(self, elf: Any) -> None:
        self.sections = sorted(filter(is_loaded, elf.iter_sections()), key=lambda s: s["sh_addr"])
        self.own = [
            section
            for section in self.sections
            if section["sh_type"] in CODE_AND_DATA and not section.name.startswith(_DERIVED)
        ]
        placed = [s for s in self.sections if s["sh_size"] and s.name != ".tbss"]
        self._starts, self._names = [s["sh_addr"] for s in placed], [s.name for s in placed]
        self.size = sum(section["sh_size"] for section in self.own)
        zeros = sum(s["sh_size"] for s in self.sections if s["sh_type"] == "SHT_NOBITS")
        first = min(segment["p_vaddr"] for segment in elf.iter_segments("PT_LOAD"))
        # Numbers that may be addresses, in a program that is loaded at a fixed place.
        span = (self.size + zeros + _GAPS_BETWEEN_SEGMENTS) * (elf["e_type"] == "ET_EXEC")
        self.addresses = range(first, first + span)

    def place(self, address: int) -> str:
        number = bisect.bisect_right(self._starts, address) - 1
        return f"{self._names[number]}+{address - self._starts[number]}"

    def relocated(self) -> NDArray[np.uint64]:
        """The addresses of the pointers that the loader fills in."""
        found = [np.zeros(0, np.uint64)]
        for section in self.sections:
            if section["sh_type"] == "SHT_RELA":
                found.append(np.frombuffer(section.data(), _RELA)["offset"])
            elif section["sh_type"] == "SHT_RELR":
                offsets = [relocation["r_offset"] for relocation in section.iter_relocations()]
                found.append(np.array(offsets, np.uint64))
        return np.concatenate(found)


def _x86_instructions(code: bytes, start: int) -> Iterator[tuple[int, int, str, str]]:
    """A piece at a time, since the decoder holds all that it is given in memory."""
    decoder = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)
    decoder.skipdata = True
    at, follows_jump = 0, True
    while at < len(code):
        end = at + _CHUNK
        for decoded in decoder.disasm_lite(code[at : end + _LONGEST_INSTRUCTION], start + at):
            if (
                follows_jump and not code[at]
            ):  # Gold pads with zeros, which would put us out of step.
                at += 1
                break
            yield decoded
            follows_jump = decoded[2].endswith(("ret", "jmp", "hlt", "ud2", "call", "nop"))
            if (at := at + decoded[1]) >= end:
                break


def _x86_code(image: _Image, section: Any) -> bytes:
    code, start, lines = section.data(), section["sh_addr"], []
    for address, size, name, operands in _x86_instructions(code, start):
        if relative := "rip" in operands and _RIP_RELATIVE.search(operands):
            target = address + size + int(f"{relative[1] or ''}{relative[2] or 0}", 0)
            # An address that is only computed may lie outside its object, in another section.
            operands = operands.replace(relative[0], "" if name == "lea" else image.place(target))
        elif _NUMBER.fullmatch(operands) and name.split()[-1].startswith(("j", "call", "loop")):
            operands = image.place(int(operands, 16))
        if image.addresses:
            operands = _NUMBER.sub(
                lambda n: n[0] * (int(n[0], 16) not in image.addresses), operands
            )
        lines.append(f"{name} {operands}")
    return "\n".join(lines).encode()


def _aarch64_code(_: _Image, section: Any) -> bytes:
    """An address is a page and then an offset, which any later add, load or store may carry."""
    words = np.frombuffer(section.data(), "<u4", section["sh_size"] // 4).copy()
    is_page = words & 0x1F000000 == 0x10000000
    words[is_page] &= 0x1F00001F
    can_carry = (words & 0x7FC00000 == 0x11000000) | (words & 0x3B000000 == 0x39000000)
    words[can_carry & (words >> 5 & 31 != 31)] &= 0xFFC003FF  # Offsets from sp are no addresses.
    branches = np.flatnonzero(words & 0x7C000000 == 0x14000000)
    targets = branches + ((words[branches] << 6).view("<i4") >> 6)
    words[branches[(targets < 0) | (targets >= len(words))]] &= 0xFC000000
    return words.tobytes()


def _data(image: _Image, section: Any, relocated: NDArray[np.uint64]) -> bytes:
    data, start = bytearray(section.data()), section["sh_addr"]
    octets = np.frombuffer(data, np.uint8)
    inside = relocated[(relocated >= start) & (relocated + 8 <= start + len(data))] - start
    octets[inside.astype(np.int64)[:, None] + np.arange(8)] = 0
    if section["sh_addralign"] >= 8:
        words = np.frombuffer(data, "<u8", len(data) // 8)
        words[(words >= image.addresses.start) & (words < image.addresses.stop)] = 0
    if section.name == ".rodata" and section["sh_addralign"] >= 4:
        # A jump table holds distances back to the code.
        distances = np.frombuffer(data, "<i4", len(data) // 4)
        distances[(distances < 0) & (distances > -image.size - 4096)] = 0
    return contents(section.name, bytes(data))


def fingerprint(path: Path) -> str:
    """Empty for other targets than x86-64 and AArch64, and for very large programs."""
    readers = {"EM_X86_64": _x86_code, "EM_AARCH64": _aarch64_code}
    digest = hashlib.sha256()
    with path.open("rb") as file:
        try:
            elf = ELFFile(file)
            read_code = readers.get(elf["e_machine"])
            if not (read_code and elf.elfclass == 64 and elf.little_endian and elf.num_segments()):
                return ""
            image = _Image(elf)
            if image.size > MAX_CODE_BYTES or not image.own:
                return ""
            relocated = image.relocated()
            for section in sorted(image.own, key=lambda section: section.name):
                is_code = section["sh_flags"] & SH_FLAGS.SHF_EXECINSTR
                digest.update(section.name.encode())
                digest.update(
                    read_code(image, section) if is_code else _data(image, section, relocated)
                )
            for section in image.sections:
                if section["sh_type"] == "SHT_NOBITS":
                    digest.update(b"%d" % section["sh_size"])
                elif section["sh_type"] == "SHT_DYNSYM":
                    digest.update(
                        " ".join(symbol.name for symbol in section.iter_symbols()).encode()
                    )
        except ELFError:
            return ""
    return digest.hexdigest()[:32]

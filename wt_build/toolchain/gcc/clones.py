"""Checks on code for other x86 CPUs: running every clone, and finding fused arithmetic."""

import shutil
import struct
from pathlib import Path

from elftools.elf.elffile import ELFFile

from wt_build.toolchain.symbols import binutils

# Bits of libgcc's __cpu_model, whose layout is fixed by the programs that already read it.
_X86_64 = 0b11011
_V3 = 0b11_0100_0111_1111_1111
FEATURES = {"x86-64": _X86_64, "x86-64-v3": _V3}
_FEATURES_OFFSET = 12


def pretend_cpu(binary: Path, copy: Path, cpu: str) -> bool:
    """Copy `binary` so that it believes it runs on `cpu`, and so takes that CPU's clones.

    Only libgcc's detection is overwritten. False if it is not there, or has no symbols.
    """
    shutil.copyfile(binary, copy)
    with copy.open("r+b") as file:
        elf = ELFFile(file)
        symbols = elf.get_section_by_name(".symtab")
        names = ("__cpu_indicator_init", "__cpu_model")
        found = [symbols and symbols.get_symbol_by_name(name) for name in names]
        if not all(found):
            return False
        detect, model = (matches[0]["st_value"] for matches in found)
        # endbr64; mov dword [rip + distance], features; xor eax, eax; ret
        distance = model + _FEATURES_OFFSET - (detect + 14)
        code = b"\xf3\x0f\x1e\xfa\xc7\x05" + struct.pack("<iI", distance, FEATURES[cpu])
        file.seek(next(elf.address_offsets(detect)))
        file.write(code + b"\x31\xc0\xc3")
    return True


def fuses_complex_arithmetic(binary: Path) -> bool:
    """GCC 11 and 12.2 vectorise complex products with FMA even under -ffp-contract=off."""
    code = binutils("objdump", "-d", "--no-show-raw-insn", binary)
    return any("\tvfmaddsub" in line or "\tvfmsubadd" in line for line in code)

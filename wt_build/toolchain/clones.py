"""Checks on code for other x86 CPUs: running every clone, and finding fused arithmetic."""

import re
from pathlib import Path

from wt_build.toolchain.symbols import binutils

# The last instructions of the plugin's question to the CPU, which mask the answer.
_MASKING = b"\xb8%cTTW\x21\xf0\x5e\x5a\x59\x5b"
_MASKS = {"x86-64": 1, "x86-64-v3": 3}
_FUNCTION = re.compile(r"[0-9a-f]+ <([^.>]+)")


def pretend_cpu(binary: Path, copy: Path, cpu: str) -> None:
    """Copy `binary` so that it believes it runs on `cpu`, and so takes that CPU's clones."""
    copy.write_bytes(binary.read_bytes().replace(_MASKING % 7, _MASKING % _MASKS[cpu]))


def fusing_functions(binary: Path) -> set[str]:
    """GCC 12 vectorises complex products with FMA even under -ffp-contract=off."""
    found, function = set(), ""
    for line in binutils("objdump", "-d", "--no-show-raw-insn", binary):
        if start := _FUNCTION.match(line):
            function = start[1]
        elif "\tvfmaddsub" in line or "\tvfmsubadd" in line:
            found.add(function)
    return found

"""Has a unit count how often each block runs.

The counters are a file that the program maps, so they need no library, and outlast `_exit`, a
signal and a fork.
"""

import os

from wt_build.core import files
from wt_build.core.llvm.flow import Flow
from wt_build.core.llvm.module import Function, Module
from wt_build.core.llvm.syntax import opcode, symbol

COUNTERS, NOTES = ".counters", ".blocks"
_PAGE = os.sysconf("SC_PAGE_SIZE")
# The flags are O_RDWR | O_CREAT, and MAP_SHARED | MAP_FIXED.
_MAPPING = """
@wt.counts = internal global {array} zeroinitializer, align {page}
@wt.path = private constant [{length} x i8] c"{path}"
@wt.start.{tag} = weak hidden global {procedure} @wt.map, section ".init_array.0"
declare i32 @"\\01open"({word}, i32, ...)
declare i32 @"\\01ftruncate"(i32, {word})
declare {word} @"\\01mmap"({word}, {word}, i32, i32, i32, {word})
declare i32 @"\\01close"(i32)
define internal void @wt.map() {{
  %path = ptrtoint {text} @wt.path to {word}
  %counts = ptrtoint {counters} @wt.counts to {word}
  %file = call i32 ({word}, i32, ...) @"\\01open"({word} %path, i32 66, i32 420)
  %grown = call i32 @"\\01ftruncate"(i32 %file, {word} {size})
  %at = call {word} @"\\01mmap"({word} %counts, {word} {size}, i32 3, i32 17, i32 %file, {word} 0)
  %closed = call i32 @"\\01close"(i32 %file)
  ret void
}}
"""


def _count_blocks(module: Module, function: Function, flow: Flow, first: int, array: str) -> None:
    body, counter = [], module.pointer("i64")
    for number, block in enumerate(flow.blocks, first):
        lines = function.body[block.start : block.stop]
        at = next(n for n, x in enumerate(lines) if opcode(x) not in ("", "phi", "landingpad"))
        place = f"{array}, {module.pointer(array)} @wt.counts, i64 0, i64 {number}"
        counting = [
            f"  %wt.at{number} = getelementptr inbounds {place}",
            f"  %wt.old{number} = load i64, {counter} %wt.at{number}",
            f"  %wt.new{number} = add i64 %wt.old{number}, 1",
            f"  store i64 %wt.new{number}, {counter} %wt.at{number}",
        ]
        body += [*lines[:at], *counting, *lines[at:]]
    function.body = body


def instrument(module: Module, stem: str) -> None:
    """The program writes `stem.counters`, and `stem.blocks` says whose each counter is."""
    flows = {f: Flow(f) for f in module.definitions if not module.has_attribute(f, "naked")}
    size = (8 * sum(len(flow.blocks) for flow in flows.values()) // _PAGE + 1) * _PAGE
    array, first, notes = f"[{size // 8} x i64]", 0, []
    for function, flow in flows.items():
        notes.append(f"{flow.branches} {len(flow.blocks)} {symbol(function.name)}\n")
        _count_blocks(module, function, flow, first, array)
        first += len(flow.blocks)
    files.write_whole(stem + NOTES, "".join(notes).encode("latin-1"))
    path = os.fsencode(stem + COUNTERS) + b"\0"
    mapping = _MAPPING.format(
        array=array,
        counters=module.pointer(array),
        length=len(path),
        page=_PAGE,
        path="".join(f"\\{byte:02X}" for byte in path),
        procedure=module.pointer("void ()"),
        size=size,
        tag=os.path.basename(stem),
        text=module.pointer(f"[{len(path)} x i8]"),
        word="i32" if any("-p:32:32" in line for line in module.preamble) else "i64",
    )
    added = Module(mapping)
    module.variables |= added.variables
    module.functions |= added.functions

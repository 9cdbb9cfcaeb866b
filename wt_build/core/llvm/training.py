"""Has a unit count how often each block runs, and where its calls through pointers go.

The counters are a file that the program maps, so they need no library, and outlast `_exit`, a
signal and a fork.
"""

import os
from collections import Counter

from wt_build.core import files
from wt_build.core.llvm.flow import Flow
from wt_build.core.llvm.module import Function, Module
from wt_build.core.llvm.syntax import IndirectCall, opcode, signature, symbol

COUNTERS, NOTES = ".counters", ".blocks"
_PAGE = os.sysconf("SC_PAGE_SIZE")
# A call through a pointer has eight pairs of a target and its count. Where two targets share a
# pair, the likelier wears the other down.
SLOT = 16
# The flags are O_RDWR | O_CREAT, and MAP_SHARED | MAP_FIXED.
_RUNTIME = """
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
  %base = ptrtoint {counters} @wt.counts to i64
{listing}
  ret void
}}
define internal void @wt.note({counter} %slot, i64 %address) noinline nounwind {{
  %base = ptrtoint {counters} @wt.counts to i64
  %target = sub i64 %address, %base
  %mixed = mul i64 %target, -7046029254386353131
  %pair = lshr i64 %mixed, 61
  %index = shl i64 %pair, 1
  %key = getelementptr i64, {counter} %slot, i64 %index
  %value = getelementptr i64, {counter} %key, i64 1
  %holder = load i64, {counter} %key
  %count = load i64, {counter} %value
  %same = icmp eq i64 %holder, %target
  %free = icmp sle i64 %count, 0
  %ours = or i1 %same, %free
  %kept = select i1 %ours, i64 %target, i64 %holder
  %step = select i1 %ours, i64 1, i64 -1
  %counted = add i64 %count, %step
  store i64 %kept, {counter} %key
  store i64 %counted, {counter} %value
  ret void
}}
"""


def _place(module: Module, array: str, number: int) -> str:
    return (
        f"getelementptr inbounds {array}, {module.pointer(array)} @wt.counts, i64 0, i64 {number}"
    )


def _noting(module: Module, call: IndirectCall, array: str, slot: int) -> list[str]:
    pointer = module.pointer(signature(call.result, call.arguments))
    return [
        f"  %wt.slot{slot} = {_place(module, array, slot)}",
        f"  %wt.to{slot} = ptrtoint {pointer} {call.pointer} to i64",
        f"  call void @wt.note({module.pointer('i64')} %wt.slot{slot}, i64 %wt.to{slot})",
    ]


def _count(module: Module, function: Function, flow: Flow, first: int, array: str) -> None:
    """Its blocks' counters come first, and then the slots of its calls through pointers."""
    body, counter, slot = [], module.pointer("i64"), first + len(flow.blocks)
    for number, block in enumerate(flow.blocks, first):
        counting = [
            f"  %wt.at{number} = {_place(module, array, number)}",
            f"  %wt.old{number} = load i64, {counter} %wt.at{number}",
            f"  %wt.new{number} = add i64 %wt.old{number}, 1",
            f"  store i64 %wt.new{number}, {counter} %wt.at{number}",
        ]
        for at in block:
            if counting and opcode(function.body[at]) not in ("", "phi", "landingpad"):
                body += counting
                counting = []
            if call := flow.indirect_calls.get(at):
                body += _noting(module, call, array, slot) if call.is_plain else []
                slot += SLOT
            body.append(function.body[at])
    function.body = body


def _listing(module: Module, targets: list[Function], array: str) -> str:
    """Stores each one's place in the program, by which a slot's target can be named."""
    lines = []
    for number, target in enumerate(targets):
        pointer = module.pointer_to(target)
        lines += [
            f"  %at{number} = {_place(module, array, number)}",
            f"  %whole{number} = ptrtoint {pointer} @{target.name} to i64",
            f"  %offset{number} = sub i64 %whole{number}, %base",
            f"  store i64 %offset{number}, {module.pointer('i64')} %at{number}",
        ]
    return "\n".join(lines)


def _possible_targets(module: Module) -> list[Function]:
    named = Counter(name for used in module.references().values() for name in used)
    named.subtract(call.callee for function in module.definitions for call in function.calls())
    return [
        f for f in module.definitions if named[f.name] > 0 and not f.has("available_externally")
    ]


def instrument(module: Module, stem: str) -> None:
    """The program writes `stem.counters`, and `stem.blocks` says whose each counter is."""
    flows = {f: Flow(f) for f in module.definitions if not module.has_attribute(f, "naked")}
    lengths = {f: len(flow.blocks) + SLOT * len(flow.indirect_calls) for f, flow in flows.items()}
    targets = _possible_targets(module)
    size = (8 * (sum(lengths.values()) + len(targets)) // _PAGE + 1) * _PAGE
    array, first = f"[{size // 8} x i64]", len(targets)
    notes = [f"target {symbol(target.name)}" for target in targets]
    for function, flow in flows.items():
        sizes = f"{len(flow.blocks)} {len(flow.indirect_calls)}"
        notes.append(f"function {flow.branches} {sizes} {symbol(function.name)}")
        _count(module, function, flow, first, array)
        first += lengths[function]
    files.write_whole(stem + NOTES, "\n".join(notes).encode("latin-1"))
    path = os.fsencode(stem + COUNTERS) + b"\0"
    runtime = _RUNTIME.format(
        array=array,
        counter=module.pointer("i64"),
        counters=module.pointer(array),
        length=len(path),
        listing=_listing(module, targets, array),
        page=_PAGE,
        path="".join(f"\\{byte:02X}" for byte in path),
        procedure=module.pointer("void ()"),
        size=size,
        tag=os.path.basename(stem),
        text=module.pointer(f"[{len(path)} x i8]"),
        word="i32" if any("-p:32:32" in line for line in module.preamble) else "i64",
    )
    added = Module(runtime)
    module.variables |= added.variables
    module.functions |= added.functions

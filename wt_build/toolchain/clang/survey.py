"""Lists a unit's functions and calls, in the rows that the GCC plugin reports."""

import re
from collections import Counter

from wt_build.core.llvm.flow import Flow
from wt_build.core.llvm.module import Module
from wt_build.core.llvm.syntax import direct_call
from wt_build.core.llvm.targets import can_clone

_FEW_BLOCKS = 12


def _place(module: Module, line: str) -> list[str]:
    node = module.nodes[found[1]] if (found := re.search(r"!dbg !(\d+)", line)) else ""
    fields = dict(re.findall(r"(line|column): (\d+)", node))
    return [fields.get("line", "0"), fields.get("column", "0")]


def functions_and_calls(module: Module, assembly: str) -> list[list[str]]:
    """One that is not in the `assembly` was inlined everywhere, and needs no clone."""
    emitted, rows = set(re.findall(r"\.type\t([^\s,]+),[@%]function", assembly)), []
    for function in module.definitions:
        flow, seen = Flow(function), Counter[str]()
        # Its callers would get the test of the CPU in place of its code.
        is_small = len(flow.blocks) <= _FEW_BLOCKS and not any(flow.loop_depths())
        is_inlined = function.name not in emitted or (is_small and module.can_inline(function))
        is_fit = not is_inlined and can_clone(module, function)
        rows.append(["function", function.name, *["unfit"] * (not is_fit)])
        for block, depth in zip(flow.blocks, flow.loop_depths(), strict=False):
            for call in filter(None, (direct_call(function.body[at]) for at in block)):
                seen[call.callee] += 1
                if (callee := module.functions.get(call.callee)) and callee.body:
                    site = f"{function.name}:{call.callee}:{seen[call.callee]}"
                    rows.append(["call", site, *_place(module, call.line), str(depth)])
    return rows

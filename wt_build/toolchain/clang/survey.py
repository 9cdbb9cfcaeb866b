"""Lists a unit's functions and calls, in the rows that the GCC plugin reports."""

import re
from collections import Counter

from wt_build.core.llvm.flow import Flow
from wt_build.core.llvm.module import Module
from wt_build.core.llvm.syntax import direct_call
from wt_build.core.llvm.targets import can_clone


def _place(module: Module, line: str) -> list[str]:
    node = module.nodes[found[1]] if (found := re.search(r"!dbg !(\d+)", line)) else ""
    fields = dict(re.findall(r"(line|column): (\d+)", node))
    return [fields.get("line", "0"), fields.get("column", "0")]


def functions_and_calls(module: Module, assembly: str) -> list[list[str]]:
    """One that is not in the `assembly` was inlined everywhere, and needs no clone."""
    emitted, rows = set(re.findall(r"\.type\t([^\s,]+),[@%]function", assembly)), []
    for function in module.definitions:
        is_fit = function.name in emitted and can_clone(module, function)
        rows.append(["function", function.name, *["unfit"] * (not is_fit)])
        flow, seen = Flow(function), Counter[str]()
        for block, depth in zip(flow.blocks, flow.loop_depths(), strict=False):
            for call in filter(None, (direct_call(function.body[at]) for at in block)):
                seen[call.callee] += 1
                if (callee := module.functions.get(call.callee)) and callee.body:
                    site = f"{function.name}:{call.callee}:{seen[call.callee]}"
                    rows.append(["call", site, *_place(module, call.line), str(depth)])
    return rows

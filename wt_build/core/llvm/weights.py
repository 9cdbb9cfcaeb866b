"""Gives the optimiser a unit's evidence. docs/profile.md has its format."""

import re
from collections import Counter

from wt_build.core.llvm.flow import Flow
from wt_build.core.llvm.module import Function, Module
from wt_build.core.llvm.syntax import direct_call, opcode
from wt_build.core.lock import unescape

# Modules can be linked only if their summaries are equal. So the summary is fixed, and counts are
# scaled to it. Nothing is cold, since LLVM would build that for size.
_HOT, _MOST = 1 << 32, 1 << 62
_SUMMARY = (
    '!{i32 1, !"ProfileSummary", !{!{!"ProfileFormat", !"InstrProf"}, '
    + "".join(
        f'!{{!"{key}", i64 {_MOST}}}, '
        for key in ("TotalCount", "MaxCount", "MaxInternalCount", "MaxFunctionCount")
    )
    + '!{!"NumCounts", i64 1}, !{!"NumFunctions", i64 1}, !{!"DetailedSummary", '
    + f"!{{!{{i32 990000, i64 {_HOT}, i32 1}}, !{{i32 999999, i64 0, i32 1}}}}}}}}}}"
)
_HEAVIEST = 1 << 30


class Counts:
    """Raises ValueError for what is no such text."""

    def __init__(self, text: bytes) -> None:
        lines = text.decode("utf-8-sig").splitlines()
        self._functions: dict[tuple[str, str], list[int]] = {}
        # By function, and then by the number of its call through a pointer.
        self.callees: dict[str, dict[int, dict[str, int]]] = {}
        self._hot, blocks, calls = 0, [], dict[int, dict[str, int]]()
        for row in filter(None, map(str.split, lines)):
            match row:
                case ["clang", "1"]:
                    pass
                case ["hot", count] if count.isdigit():
                    self._hot = int(count)
                case ["function", name, branches]:
                    blocks = self._functions[unescape(name), branches] = []
                    calls = self.callees[unescape(name)] = {}
                case ["callee", number, name, count]:
                    calls.setdefault(int(number), {})[unescape(name)] = int(count)
                case ["blocks", *counts] if all(map(str.isdigit, counts)):
                    blocks += map(int, counts)
                case _:
                    raise ValueError("it is not a list of counts")
        if not self._hot:
            raise ValueError("it is not a list of counts")

    def of(self, name: str, flow: Flow) -> list[int] | None:
        counts = self._functions.get((name, flow.branches))
        return counts if counts and len(counts) == len(flow.blocks) else None

    def apply(self, module: Module, function: Function, flow: Flow, counts: list[int]) -> None:
        if not module.flag("ProfileSummary"):
            module.set_flag("ProfileSummary", _SUMMARY)
        entries = min(max(counts[0], 1) * _HOT // self._hot + 1, _MOST)
        function.suffix += f' !prof !{{!"function_entry_count", i64 {entries}}}'
        edges, body = flow.edge_counts(counts), function.body
        for number, (block, targets) in enumerate(zip(flow.blocks, flow.successors, strict=True)):
            if not counts[number]:
                continue
            for at in (at for at in block if "@llvm.expect" in body[at]):
                body[at] = _without_hint(body[at])
            if len(targets) > 1 and opcode(body[block[-1]]) in ("br", "switch", "indirectbr"):
                shared, scale = Counter(targets), counts[number] // _HEAVIEST + 1
                # One more, so that a branch which never ran is rare and not impossible.
                weights = (edges[number, to] // shared[to] // scale + 1 for to in targets)
                listed = ", ".join(f"i32 {weight}" for weight in weights)
                branch = re.sub(r", !prof !\d+", "", body[block[-1]])
                body[block[-1]] = f'{branch}, !prof !{{!"branch_weights", {listed}}}'


def _without_hint(line: str) -> str:
    """`__builtin_expect` would overrule the counts."""
    if not ((call := direct_call(line)) and call.callee.startswith("llvm.expect.")):
        return line
    return f"{line.partition(' = ')[0]} = add {call.arguments[0]}, 0"

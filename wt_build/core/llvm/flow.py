"""A function's flow graph as the front end makes it, which no tuned flag changes."""

import itertools
import re

from wt_build.core.llvm.module import Function
from wt_build.core.llvm.syntax import NAME, direct_call, indirect_call, opcode
from wt_build.core.units import checksum

_LABEL = re.compile(rf"({NAME}):")
_TARGET = re.compile(rf"label %({NAME})")
_COMPUTES = frozenset(
    """add sub mul udiv sdiv urem srem shl lshr ashr and or xor icmp fadd fsub fmul fdiv frem fcmp
    switch""".split()  # noqa: SIM905
)
_INCIDENTAL = re.compile(rf"[%@](?:{NAME})|, !.*")


class Flow:
    """`blocks` are ranges of the body's lines. `successors` repeat as their branch does."""

    def __init__(self, function: Function) -> None:
        self._body = body = function.body
        labels = {found[1]: at for at, line in enumerate(body) if (found := _LABEL.match(line))}
        starts = sorted({0, *labels.values()})
        numbers = {start: number for number, start in enumerate(starts)}
        self.blocks = [range(*pair) for pair in itertools.pairwise([*starts, len(body)])]
        self.successors = [
            [numbers[labels[label]] for label in _TARGET.findall(body[block[-1]])]
            for block in self.blocks
        ]
        calls = ((at, indirect_call(line)) for at, line in enumerate(body))
        self.indirect_calls = {at: call for at, call in calls if call}

    @property
    def branches(self) -> str:
        return checksum(repr(self.successors).encode())

    @property
    def outline(self) -> str:
        """Checksums of its branches and statements, less numbers that are only passed or stored."""
        words = []
        for line in self._body:
            if call := direct_call(line):
                words += [call.callee] * (not call.callee.startswith("llvm.dbg."))
            elif operation := opcode(line):
                words.append(_INCIDENTAL.sub("", line) if operation in _COMPUTES else operation)
        return self.branches + checksum("\n".join(words).encode("latin-1"))

    def loop_depths(self) -> list[int]:
        """Clang puts a loop's blocks between its head and the branch back to that."""
        changes = [0] * (len(self.blocks) + 1)
        ends = {head: n for n, heads in enumerate(self.successors) for head in heads if head <= n}
        for head, end in ends.items():
            changes[head] += 1
            changes[end + 1] -= 1
        return list(itertools.accumulate(changes))

    def edge_counts(self, counts: list[int]) -> dict[tuple[int, int], int]:
        """From the blocks' counts. Where those leave a choice, an edge gets the most it can."""
        edges = dict.fromkeys((a, b) for a, targets in enumerate(self.successors) for b in targets)
        found = {(a, b): 0 for a, b in edges if not (counts[a] and counts[b])}
        # For the two ends of an edge: each block's unknown edges, and what is left for them.
        unknown: list[list[set[tuple[int, int]]]] = [[set() for _ in counts] for _ in range(2)]
        left = [list(counts), list(counts)]
        for edge, end in itertools.product(edges.keys() - found.keys(), range(2)):
            unknown[end][edge[end]].add(edge)
        waiting = [edge for edge in edges if edge not in found]
        certain = [edge for edge in waiting if any(len(unknown[e][edge[e]]) == 1 for e in range(2))]
        while certain or waiting:
            if (edge := (certain or waiting).pop()) in found:
                continue
            found[edge] = min(left[0][edge[0]], left[1][edge[1]])
            for end, block in enumerate(edge):
                left[end][block] -= found[edge]
                unknown[end][block].remove(edge)
                certain += unknown[end][block] if len(unknown[end][block]) == 1 else ()
        return found

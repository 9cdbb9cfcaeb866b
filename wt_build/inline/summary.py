"""Counts what is in one function, from its AST and from its IR."""

import functools
import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from wt_build.inline.arithmetic import Constant
from wt_build.inline.ir import Instruction, Label, Lowered, Op, Temporary, lower
from wt_build.inline.lexing import TOKEN, is_name
from wt_build.inline.snippet import parse_snippet
from wt_build.inline.syntax import Function, Kind, Node, normalise
from wt_build.inline.unit import UnreadableCode

# Code size of each operation, after GCC's `estimate_num_insns`.
_FREE = (Op.FDECL, Op.FEND, Op.LABEL, Op.JUMP, Op.TRAP, Op.TERM)
_SIZE = dict.fromkeys(Op, 1) | dict.fromkeys(_FREE, 0) | {Op.FCALL: 2, Op.ICALL: 4, Op.CASE: 2}
_CALLS = (Op.FCALL, Op.SCALL, Op.ICALL)
_UNINLINABLE_BUILTINS = frozenset({"va_start", "alloca", "goto", "setjmp", "longjmp"})
_RETURNS_TWICE = frozenset({"setjmp", "sigsetjmp", "vfork", "getcontext"})
_LARGEST_SPECIALISED = 400
NO_SPLIT = 999


class Text(NamedTuple):
    tokens: list[str]
    names: frozenset[str]


class AstCounts(NamedTuple):
    param_count: int = 0
    pointer_params: int = 0
    returns_void: int = 0
    node_count: int = 0
    max_depth: int = 0
    call_count: int = 0
    is_leaf: int = 0
    branch_count: int = 0
    loop_count: int = 0
    case_count: int = 0
    return_count: int = 0
    return_expr_nodes: int = 0
    assignment_count: int = 0
    unary_op_count: int = 0
    binary_op_count: int = 0
    local_count: int = 0
    array_count: int = 0
    has_side_effects: int = 0
    resists_inlining: int = 0


class IrCounts(NamedTuple):
    length: int = 0
    bb_count: int = 0
    compare_ops: int = 0
    arithmetic_ops: int = 0
    logic_ops: int = 0
    memory_ops: int = 0
    calls: int = 0
    size: int = 0
    shortest_path: int = 0
    split_header: int = 0


@dataclass(eq=False)
class Summary:
    function: Function
    noreturn: frozenset[str]
    lowered: Lowered
    ast: AstCounts
    ir: IrCounts


@functools.lru_cache(maxsize=20_000)
def tokenise(text: str) -> Text:
    tokens = TOKEN.findall(text)
    return Text(tokens, frozenset(filter(is_name, set(tokens))))


@functools.lru_cache(maxsize=8_000)
def summarise(
    text: str, typedefs: frozenset[str], variables: frozenset[str], noreturn: frozenset[str]
) -> Summary | UnreadableCode:
    """Depends on nothing but its arguments, so a header's function is parsed once for all units."""
    try:
        parsed = parse_snippet(tokenise(text).tokens, typedefs)
        if not (parsed and hasattr(getattr(parsed[-1], "decl", None), "type")):
            return UnreadableCode("not a function definition")
        function = normalise(parsed[-1], variables)
        lowered = lower(function, noreturn)
        return Summary(function, noreturn, lowered, _count_ast(function), _count_ir(lowered))
    except UnreadableCode as error:
        return error
    except RecursionError:
        return UnreadableCode("nested too deeply")


@functools.lru_cache(maxsize=20_000)
def specialise(summary: Summary, arguments: tuple[Constant | None, ...]) -> tuple[Lowered, int]:
    """The body and its size once constant arguments are folded in."""
    if summary.ir.size > _LARGEST_SPECIALISED or arguments.count(None) == len(arguments):
        return summary.lowered, summary.ir.size
    lowered = lower(summary.function, summary.noreturn, arguments)
    return lowered, _size(lowered.instructions)


def _levels(nodes: Sequence[Node]) -> Iterator[Sequence[Node]]:
    while nodes:
        yield nodes
        nodes = [child for node in nodes for child in node.children]


def node_count(nodes: Sequence[Node]) -> int:
    return sum(map(len, _levels(nodes)))


def _count_ast(function: Function) -> AstCounts:
    levels = list(_levels([function.body]))
    nodes = [node for level in levels for node in level]
    kinds = Counter([node.kind for node in nodes])
    calls = kinds[Kind.CALL] + kinds[Kind.INDIRECT_CALL]
    builtins = {node.value for node in nodes if node.kind is Kind.BUILTIN}
    stores = (n for n in nodes if n.kind is Kind.ASSIGN and n.children[0].kind is not Kind.LOCAL)
    return AstCounts(
        param_count=len(function.parameters),
        pointer_params=sum(parameter.is_pointer for parameter in function.parameters),
        returns_void=function.returns_void,
        node_count=len(nodes),
        max_depth=len(levels),
        call_count=calls,
        is_leaf=calls == 0,
        branch_count=kinds[Kind.IF] + kinds[Kind.LOGICAL] + kinds[Kind.SWITCH],
        loop_count=sum(
            node.children[0].value != 0 or node.children[0].kind is not Kind.CONSTANT
            for node in nodes
            if node.kind is Kind.LOOP
        ),
        case_count=kinds[Kind.CASE],
        return_count=kinds[Kind.RETURN],
        return_expr_nodes=sum(node_count(n.children) for n in nodes if n.kind is Kind.RETURN),
        assignment_count=kinds[Kind.ASSIGN],
        unary_op_count=kinds[Kind.UNARY] + kinds[Kind.DEREFERENCE] + kinds[Kind.ADDRESS],
        binary_op_count=kinds[Kind.BINARY],
        local_count=len(function.locals),
        array_count=sum(variable.is_array for variable in function.locals),
        has_side_effects=bool(calls or "asm" in builtins or any(stores)),
        resists_inlining=bool(builtins & _UNINLINABLE_BUILTINS)
        or any(call.callee.strip("_") in _RETURNS_TWICE for call in function.calls),
    )


def _count_ir(lowered: Lowered) -> IrCounts:
    instructions = lowered.instructions
    ops = Counter([instruction[0] for instruction in instructions])
    return IrCounts(
        length=len(instructions),
        bb_count=1 + ops[Op.LABEL] + ops[Op.BRANCH],
        compare_ops=ops[Op.COMPARE],
        arithmetic_ops=ops[Op.ARITHMETIC],
        logic_ops=ops[Op.LOGIC],
        memory_ops=ops[Op.LOAD] + ops[Op.STORE],
        calls=sum(ops[op] for op in _CALLS),
        size=_size(instructions),
        shortest_path=_shortest_path(instructions),
        split_header=_split_header(instructions),
    )


def _size(instructions: list[Instruction]) -> int:
    """Half the accesses through a parameter are expected to vanish on inlining."""
    through_parameter = sum(
        type(base) is Temporary and base.is_parameter
        for op, base, _ in instructions
        if op is Op.LOAD or op is Op.STORE
    )
    return sum([_SIZE[instruction[0]] for instruction in instructions]) - through_parameter // 2


def _shortest_path(instructions: list[Instruction]) -> int:
    """The size of the cheapest way from the entry to a return."""
    best = here = NO_SPLIT
    at_label: dict[Label, int] = {}
    for op, _, target in instructions:
        here += _SIZE[op]
        if op is Op.FDECL:
            here = 0
        elif op is Op.LABEL:
            here = min(here, at_label.get(target, here))
        elif op is Op.JUMP or op is Op.BRANCH:
            at_label[target] = min(here, at_label.get(target, here))
        elif op is Op.TERM:
            best = min(best, here)
        if op is Op.JUMP or op is Op.TERM or op is Op.TRAP:
            here = NO_SPLIT
    return best


def _split_header(instructions: list[Instruction]) -> int:
    """What stays behind if the largest region that could be a function of its own is moved out.

    Such a region has one entry, leaves only by returning, and needs only the parameters.
    Compilers inline the header and call the rest.
    """
    starts = [
        position + (op is Op.BRANCH)
        for position, (op, _, _) in enumerate(instructions)
        if op is Op.BRANCH or op is Op.LABEL
    ]
    sizes = [0, *itertools.accumulate(_SIZE[op] for op, _, _ in instructions)]
    places = {target: at for at, (op, _, target) in enumerate(instructions) if op is Op.LABEL}
    best = NO_SPLIT
    for start in starts[:8]:
        end = _region_end(instructions, places, start)
        if end and any(op is Op.BRANCH for op, _, _ in instructions[:start]):
            best = min(best, sizes[-1] - (sizes[end] - sizes[start]))
    return best


def _region_end(instructions: list[Instruction], places: dict[Label, int], start: int) -> int:
    """Where the region from `start` ends, or 0 if it cannot be moved out."""
    joins = [places.get(to, 0) for _, _, to in instructions[:start] if type(to) is Label]
    end = min((place for place in joins if place > start), default=len(instructions) - 1)

    def returns_at(position: int) -> bool:
        while instructions[position][0] is Op.LABEL:
            position += 1
        return instructions[position][0] in (Op.TERM, Op.FEND)

    for op, left, right in instructions[start:end]:
        for operand in (left, right):
            if type(operand) is Temporary and 0 < operand.position < start:
                return 0
        if op is Op.JUMP or op is Op.BRANCH:
            place = places.get(right, 0)
            if not (start <= place < end or returns_at(place)):
                return 0
    return end if instructions[end - 1][0] in (Op.TERM, Op.TRAP, Op.JUMP) or returns_at(end) else 0

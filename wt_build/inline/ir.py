"""Lowers the normalised AST to the structural IR: a flat stream with labels and jumps.

Lowering folds constants, reuses values and drops unreachable code, as a compiler does before it
weighs a function, so that the stream's length follows the code that would be generated.
"""

import enum
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from wt_build.inline.arithmetic import COMPARISONS, Constant, fold
from wt_build.inline.syntax import NOTHING, Call, Function, Kind, Node, Variable


class Op(enum.IntEnum):
    FDECL = enum.auto()
    FEND = enum.auto()
    ARG = enum.auto()
    FCALL = enum.auto()  # a call whose result is used
    SCALL = enum.auto()  # a call as a statement
    ICALL = enum.auto()  # a call through a pointer
    TERM = enum.auto()
    TRAP = enum.auto()  # control stops, as after abort()
    LABEL = enum.auto()
    JUMP = enum.auto()
    BRANCH = enum.auto()
    CASE = enum.auto()
    LOAD = enum.auto()
    STORE = enum.auto()
    ARITHMETIC = enum.auto()
    LOGIC = enum.auto()
    COMPARE = enum.auto()
    BUILTIN = enum.auto()


class Temporary:
    """A value known only at run time."""

    __slots__ = ("is_parameter", "position")

    def __init__(self, position: int, is_parameter: bool = False) -> None:
        self.position, self.is_parameter = position, is_parameter


class Place(NamedTuple):
    """An address: a base, and the path of members and subscripts from it."""

    base: Any
    path: tuple[Any, ...] = ()


type Value = Constant | Temporary | Place
# What is known at one point: each variable's value, and the results that can be reused.
type Facts = tuple[dict[Variable, Value], dict[Any, Value]]


@dataclass(eq=False, slots=True)
class Label:
    arrivals: list[Facts] = field(default_factory=list)


# An operation and two operands; the result is the Temporary with the instruction's position.
type Instruction = tuple[Op, Any, Any]


class Lowered(NamedTuple):
    instructions: list[Instruction]
    # The reachable calls, each with its position and its arguments' constant values.
    calls: dict[Call, tuple[int, tuple[Constant | None, ...]]]


@dataclass
class _Switch:
    subject: Value
    entry: Facts | None
    matched: bool = False


_FREE_BUILTINS = frozenset({"expect", "expect_with_probability", "assume_aligned"})
_STOPPING_BUILTINS = frozenset({"unreachable", "trap", "abort", "longjmp"})
_BITWISE = frozenset({"&", "|", "^", "<<", ">>", "~"})
_IDENTITY = {"+": 0, "-": 0, "|": 0, "^": 0, "<<": 0, ">>": 0, "*": 1, "/": 1}
_CONSTANT = (int, str)


def lower(
    function: Function, noreturn: frozenset[str], arguments: Sequence[Constant | None] = ()
) -> Lowered:
    """`noreturn` names callees that never return. Constant `arguments` specialise the body."""
    lowering = _Lowering(noreturn)
    for index, parameter in enumerate(function.parameters):
        given = arguments[index] if index < len(arguments) else None
        lowering.values[parameter] = Temporary(-1, True) if given is None else given
    lowering.emit(Op.FDECL)
    lowering.value(function.body)
    lowering.emit(Op.TERM)
    lowering.instructions.append((Op.FEND, None, None))
    return Lowered(lowering.instructions, lowering.calls)


class _Lowering:
    def __init__(self, noreturn: frozenset[str]) -> None:
        self.noreturn = noreturn
        self.instructions: list[Instruction] = []
        self.calls: dict[Call, tuple[int, tuple[Constant | None, ...]]] = {}
        self.reachable = True
        self.values: dict[Variable, Value] = {}
        self.reusable: dict[Any, Value] = {}
        self.labels: dict[str, Label] = {}
        self.switches: list[_Switch] = []

    def emit(self, op: Op, left: Any = None, right: Any = None) -> Temporary:
        if self.reachable:
            self.instructions.append((op, left, right))
        return Temporary(len(self.instructions) - 1)

    def compute(self, op: Op, symbol: str, left: Value, right: Value = 0) -> Value:
        key = (symbol, left, right)
        if key not in self.reusable:
            self.reusable[key] = self.emit(op, left, right)
        return self.reusable[key]

    def value(self, node: Node) -> Value:
        return _METHODS[node.kind](self, node)

    # Control flow

    def facts(self) -> Facts:
        return self.values.copy(), self.reusable.copy()

    def jump(self, label: Label, op: Op = Op.JUMP, condition: Value | None = None) -> None:
        if self.reachable:
            self.emit(op, condition, label)
            label.arrivals.append(self.facts())
            self.reachable = op is not Op.JUMP

    def place(self, label: Label) -> None:
        """Continue at `label`, knowing only what holds on every way in."""
        if not label.arrivals:
            return
        if not self.reachable:
            self.values, self.reusable = label.arrivals.pop()
            self.reachable = True
        for values, reusable in label.arrivals:
            self.values = dict(self.values.items() & values.items())
            self.reusable = dict(self.reusable.items() & reusable.items())
        label.arrivals.clear()
        self.emit(Op.LABEL, None, label)

    def place_loop_head(self, label: Label) -> None:
        """As `place`, for a label that later code may jump back to."""
        self.place(label)
        self.values = {name: value for name, value in self.values.items() if name.assignments < 2}
        self.reusable = {}
        if self.instructions[-1][2] is not label:
            self.emit(Op.LABEL, None, label)

    def jump_if(self, node: Node, wanted: bool, label: Label) -> None:
        if node.kind is Kind.UNARY and node.value == "!":
            self.jump_if(node.children[0], not wanted, label)
        elif _is_as_true_as_its_operand(node):
            self.jump_if(node.children[0], wanted, label)
        elif node.kind is Kind.LOGICAL:
            decided_by, after = node.value == "||", Label()
            self.jump_if(node.children[0], decided_by, label if decided_by == wanted else after)
            self.jump_if(node.children[1], wanted, label)
            self.place(after)
        elif not isinstance(condition := self.value(node), Temporary):
            if bool(condition) == wanted:
                self.jump(label)
        else:
            if node.kind is not Kind.BINARY or node.value not in COMPARISONS:
                condition = self.emit(Op.COMPARE, condition, 0)
            self.jump(label, Op.BRANCH, condition)

    def on_if(self, node: Node) -> Value:
        condition, then, otherwise = node.children
        skip, after = Label(), Label()
        self.jump_if(condition, False, skip)
        then_runs, else_runs = self.reachable, bool(skip.arrivals)
        first = self.value(then)
        if otherwise is not NOTHING and else_runs:
            self.jump(after)
        self.place(skip)
        second = self.value(otherwise) if else_runs else 0
        self.place(after)
        if then_runs and else_runs:
            return Temporary(len(self.instructions) - 1)
        return first if then_runs else second

    def on_loop(self, node: Node) -> Value:
        condition, body, step = node.children
        head, next_turn, after = Label(), Label(), Label()
        outer = {word: self.labels.get(word) or Label() for word in ("break", "continue")}
        self.labels.update({"break": after, "continue": next_turn})
        if not _is_zero(condition):
            self.place_loop_head(head)
        if node.value:
            self.jump_if(condition, False, after)
        self.value(body)
        self.place(next_turn)
        self.value(step)
        if node.value:
            self.jump(head)
        else:
            self.jump_if(condition, True, head)
        self.place(after)
        self.labels.update(outer)
        return 0

    def on_switch(self, node: Node) -> Value:
        subject = self.value(node.children[0])
        switch = _Switch(subject, self.facts() if self.reachable else None)
        outer, after = self.labels.get("break") or Label(), Label()
        self.labels["break"] = after
        self.switches.append(switch)
        self.reachable = False
        self.value(node.children[1])
        self.switches.pop()
        if switch.entry and not switch.matched:
            after.arrivals.append(switch.entry)
        self.place(after)
        self.labels["break"] = outer
        return 0

    def on_case(self, node: Node) -> Value:
        switch = self.switches[-1] if self.switches else None
        if not switch or not switch.entry:
            return 0
        if isinstance(switch.subject, _CONSTANT):
            if switch.matched or node.value not in (switch.subject, None):
                return 0
            switch.matched = True
        else:
            switch.matched |= node.value is None
            # Cases that share their code are one range to the compiler.
            if self.instructions[-1][0] is Op.CASE:
                return 0
        self.place(Label([(switch.entry[0].copy(), switch.entry[1].copy())]))
        if not isinstance(switch.subject, _CONSTANT):
            self.emit(Op.CASE, switch.subject)
        return 0

    def on_label(self, node: Node) -> Value:
        self.place_loop_head(self.labels.setdefault(node.value, Label()))
        self.reachable = True  # A later goto may lead here.
        return 0

    def on_goto(self, node: Node) -> Value:
        self.jump(self.labels.setdefault(node.value, Label()))
        return 0

    def on_return(self, node: Node) -> Value:
        self.emit(Op.TERM, self.on_block(node))
        self.reachable = False
        return 0

    def on_block(self, node: Node) -> Value:
        result: Value = 0
        for child in node.children:
            result = self.value(child)
        return result

    # Memory

    def locate(self, node: Node) -> Place:
        if node.kind is Kind.LOCAL or node.kind is Kind.GLOBAL:
            return Place(node.value)
        if node.kind is Kind.MEMBER:
            base, path = self.locate(node.children[0])
            return Place(base, (*path, node.value))
        if node.kind is Kind.INDEX:
            array, subscript = node.children[0], self.value(node.children[1])
            if array.kind is Kind.GLOBAL or (array.kind is Kind.LOCAL and array.value.is_array):
                return Place(array.value, (subscript,))
            pointer = self.value(array)
            if isinstance(subscript, _CONSTANT):
                return Place(pointer, (subscript,))
            if array.kind is Kind.LOCAL:
                subscript = self.compute(Op.ARITHMETIC, "scale", subscript)
            return Place(self.compute(Op.ARITHMETIC, "+", pointer, subscript))
        pointer = self.value(node.children[0] if node.kind is Kind.DEREFERENCE else node)
        return pointer if isinstance(pointer, Place) else Place(pointer)

    def on_load(self, node: Node) -> Value:
        return self.load(self.locate(node))

    def load(self, place: Place) -> Value:
        if place not in self.reusable:
            self.reusable[place] = self.emit(Op.LOAD, place.base)
        return self.reusable[place]

    def on_local(self, node: Node) -> Value:
        variable = node.value
        if variable.is_array:
            return Place(variable)
        if variable.address_taken:
            return self.load(Place(variable))
        if variable not in self.values:
            self.values[variable] = Temporary(len(self.instructions) - 1)
        return self.values[variable]

    def on_address(self, node: Node) -> Value:
        return self.locate(node.children[0])

    def on_assign(self, node: Node) -> Value:
        target, source = node.children
        result = self.value(source)
        if target.kind is Kind.LOCAL and not (target.value.address_taken or target.value.is_array):
            if node.value:
                result = self.operate(node.value, self.on_local(target), result)
            self.values[target.value] = result
            return result
        place = self.locate(target)
        if node.value:
            result = self.operate(node.value, self.load(place), result)
        self.emit(Op.STORE, place.base, result)
        # Only the same member can be the same memory; a bare pointer can be anything.
        member = place.path[-1:]
        self.reusable = {
            key: value
            for key, value in self.reusable.items()
            if type(key) is not Place or (member and key.path[-1:] != member)
        }
        self.reusable[place] = result
        return result

    def on_aggregate(self, node: Node) -> Value:
        for element in node.children:
            if value := self.value(element):
                self.emit(Op.STORE, None, value)
        return Temporary(len(self.instructions) - 1)

    # Operations and calls

    def on_constant(self, node: Node) -> Value:
        constant: Constant = node.value
        return constant

    def on_unary(self, node: Node) -> Value:
        operand = self.value(node.children[0])
        if node.value == "-":
            return self.operate("-", 0, operand)
        if node.value == "!":
            return int(not operand) if isinstance(operand, str) else self.operate("==", operand, 0)
        return self.operate("^", operand, -1)

    def on_binary(self, node: Node) -> Value:
        return self.operate(node.value, self.value(node.children[0]), self.value(node.children[1]))

    def operate(self, symbol: str, left: Value, right: Value) -> Value:
        if isinstance(left, _CONSTANT) and isinstance(right, _CONSTANT):
            return fold(symbol, left, right)
        if _IDENTITY.get(symbol) == right:
            return left
        if symbol in ("&", "*") and 0 in (left, right):
            return 0
        if symbol in COMPARISONS:
            return self.emit(Op.COMPARE, left, right)
        return self.compute(Op.LOGIC if symbol in _BITWISE else Op.ARITHMETIC, symbol, left, right)

    def on_logical(self, node: Node) -> Value:
        outcomes = Node(Kind.CONSTANT, 1), Node(Kind.CONSTANT, 0)
        return self.on_if(Node(Kind.IF, None, (node, *outcomes)))

    def pass_arguments(self, nodes: Sequence[Node]) -> list[Value]:
        arguments = [self.value(node) for node in nodes]
        for argument in arguments:
            self.emit(Op.ARG, argument)
        self.reusable = {}
        return arguments

    def on_call(self, node: Node) -> Value:
        call: Call = node.value
        arguments = self.pass_arguments(node.children)
        if self.reachable:
            constants = tuple(item if isinstance(item, _CONSTANT) else None for item in arguments)
            self.calls[call] = len(self.instructions), constants
        result = self.emit(Op.FCALL if call.result_used else Op.SCALL, None, call)
        if call.callee in self.noreturn:
            self.stop()
        return result

    def on_indirect_call(self, node: Node) -> Value:
        target = node.children[0]
        pointer = self.value(target.children[0] if target.kind is Kind.DEREFERENCE else target)
        self.pass_arguments(node.children[1:])
        return self.emit(Op.ICALL, pointer)

    def on_builtin(self, node: Node) -> Value:
        if node.value == "constant_p":
            reachable, self.reachable = self.reachable, False
            known = isinstance(self.on_block(node), _CONSTANT)
            self.reachable = reachable
            return int(known)
        if node.value in _STOPPING_BUILTINS:
            self.stop()
            return 0
        operands = [*map(self.value, node.children), 0]
        if node.value in _FREE_BUILTINS:
            return operands[0]
        if node.value.endswith("object_size"):
            return -1
        return self.emit(Op.BUILTIN, *operands[:2])

    def stop(self) -> None:
        self.emit(Op.TRAP)
        self.reachable = False


def _is_as_true_as_its_operand(node: Node) -> bool:
    if node.kind is Kind.BUILTIN:
        return node.value in _FREE_BUILTINS and bool(node.children)
    return node.kind is Kind.BINARY and node.value == "!=" and _is_zero(node.children[1])


def _is_zero(node: Node) -> bool:
    return node.kind is Kind.CONSTANT and node.value == 0


_METHODS: dict[Kind, Callable[[_Lowering, Node], Value]] = {
    kind: getattr(_Lowering, f"on_{kind.name.lower()}", _Lowering.on_load) for kind in Kind
}

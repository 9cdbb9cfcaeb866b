"""The normalised AST: a small vocabulary with no types, casts or parser details."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from pycparser import c_ast

from wt_build.inline.arithmetic import fold, integer_value
from wt_build.inline.layout import Layout, layout_of
from wt_build.inline.snippet import FIRST_TOKEN_LINE


class Kind(enum.IntEnum):
    """Each kind's `value`, then its children."""

    CONSTANT = enum.auto()  # an int, or a spelling where the number is unknown
    LOCAL = enum.auto()  # its Variable
    GLOBAL = enum.auto()  # name
    MEMBER = enum.auto()  # field name; object
    INDEX = enum.auto()  # array, subscript
    DEREFERENCE = enum.auto()  # pointer
    ADDRESS = enum.auto()  # object
    UNARY = enum.auto()  # operator; operand
    BINARY = enum.auto()  # operator; left, right
    LOGICAL = enum.auto()  # && or ||; left, right
    ASSIGN = enum.auto()  # binary operator or ""; target, source
    CALL = enum.auto()  # its Call; arguments
    INDIRECT_CALL = enum.auto()  # pointer, arguments
    BUILTIN = enum.auto()  # name without prefix; arguments
    AGGREGATE = enum.auto()  # elements
    BLOCK = enum.auto()  # items, the last of which gives the value
    IF = enum.auto()  # condition, then, else; also `?:`
    LOOP = enum.auto()  # whether it tests first; condition, body, step
    SWITCH = enum.auto()  # subject, body
    CASE = enum.auto()  # as for CONSTANT, or None for default
    LABEL = enum.auto()  # name
    GOTO = enum.auto()  # name, `break` or `continue`
    RETURN = enum.auto()  # result, if any


class Node:
    __slots__ = ("children", "kind", "value")

    def __init__(self, kind: Kind, value: Any = None, children: Sequence[Node] = ()) -> None:
        self.kind, self.value, self.children = kind, value, children


@dataclass(eq=False, slots=True)
class Variable:
    layout: Layout
    is_array: bool = False
    is_pointer: bool = False
    address_taken: bool = False
    assignments: int = 0


@dataclass(eq=False, slots=True)
class Call:
    """A direct call in the source, with what surrounds it."""

    callee: str
    token: int
    arguments: Sequence[Node]
    result_used: bool
    loop_depth: int
    branch_depth: int
    # Where the calls start that this is an argument of, innermost first.
    outer_tokens: list[int] = field(default_factory=list)


@dataclass(eq=False)
class Function:
    body: Node
    returns_void: bool = False
    parameters: list[Variable] = field(default_factory=list)
    locals: list[Variable] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    # File-scope names used other than by calling them.
    addressed: set[str] = field(default_factory=set)


NOTHING = Node(Kind.BLOCK)
_ONE = Node(Kind.CONSTANT, 1)
_NAMED_CONSTANTS = {"true": 1, "false": 0, "nullptr": 0}
_BUILTIN_PREFIXES = ("__builtin_", "__atomic_", "__sync_", "__c11_atomic_")


def normalise(definition: Any, globals_used: frozenset[str]) -> Function:
    """`definition` is pycparser's FuncDef; `globals_used` the file-scope variables it names."""
    return _Normaliser(globals_used).function_of(definition)


class _Normaliser:
    """Has a method for each pycparser node that matters, under that node's name."""

    def __init__(self, globals_used: frozenset[str]) -> None:
        self.function = Function(NOTHING)
        self.scope: dict[str, Node] = {name: Node(Kind.GLOBAL, name) for name in globals_used}
        self.loop_depth = self.branch_depth = 0
        self.discarded = None

    def function_of(self, definition: Any) -> Function:
        signature, function = definition.decl.type, self.function
        function.returns_void = _is_void(signature.type)
        for parameter in signature.args.params if signature.args else ():
            if not isinstance(parameter, c_ast.EllipsisParam) and parameter.name:
                declared = getattr(parameter, "type", None)
                is_pointer = isinstance(declared, c_ast.PtrDecl | c_ast.ArrayDecl)
                function.parameters.append(Variable((), is_pointer=is_pointer, assignments=1))
                self.scope[parameter.name] = Node(Kind.LOCAL, function.parameters[-1])
        function.body = self.visit(definition.body)
        return function

    def visit(self, node: Any) -> Node:
        method = getattr(self, type(node).__name__, None)
        return method(node) if method else NOTHING

    def statement(self, node: Any) -> Node:
        self.discarded = node
        return self.visit(node)

    def statements(self, nodes: Any) -> list[Node]:
        return [item for node in nodes or () if (item := self.statement(node)) is not NOTHING]

    def Constant(self, node: Any) -> Node:
        return Node(Kind.CONSTANT, integer_value(node.value))

    def ID(self, node: Any) -> Node:
        if node.name in self.scope:
            return self.scope[node.name]
        if node.name in _NAMED_CONSTANTS:
            return Node(Kind.CONSTANT, _NAMED_CONSTANTS[node.name])
        self.function.addressed.add(node.name)
        return Node(Kind.CONSTANT, node.name)  # An enumerator or a function.

    def Cast(self, node: Any) -> Node:
        return self.statement(node.expr) if _is_void(node.to_type.type) else self.visit(node.expr)

    def StructRef(self, node: Any) -> Node:
        base = self.visit(node.name)
        if node.type == "->":
            base = Node(Kind.DEREFERENCE, None, (base,))
        return Node(Kind.MEMBER, node.field.name, (base,))

    def ArrayRef(self, node: Any) -> Node:
        return Node(Kind.INDEX, None, (self.visit(node.name), self.visit(node.subscript)))

    def UnaryOp(self, node: Any) -> Node:
        if node.op == "sizeof":
            return Node(Kind.CONSTANT, "sizeof")
        operand = self.visit(node.expr)
        if node.op == "*":
            return Node(Kind.DEREFERENCE, None, (operand,))
        if node.op == "&":
            whole = operand
            while whole.kind is Kind.MEMBER:
                whole = whole.children[0]
            if whole.kind is Kind.LOCAL:
                whole.value.address_taken = True
            return Node(Kind.ADDRESS, None, (operand,))
        if node.op[-2:] in ("++", "--"):
            return _assignment(node.op[-1], operand, _ONE)
        if node.op == "-" and operand.kind is Kind.CONSTANT:
            return Node(Kind.CONSTANT, fold("-", 0, operand.value))
        return operand if node.op == "+" else Node(Kind.UNARY, node.op, (operand,))

    def BinaryOp(self, node: Any) -> Node:
        left, right = self.visit(node.left), self.visit(node.right)
        if left.kind is right.kind is Kind.CONSTANT:
            return Node(Kind.CONSTANT, fold(node.op, left.value, right.value))
        kind = Kind.LOGICAL if node.op in ("&&", "||") else Kind.BINARY
        return Node(kind, node.op, (left, right))

    def Assignment(self, node: Any) -> Node:
        return _assignment(node.op[:-1], self.visit(node.lvalue), self.visit(node.rvalue))

    def FuncCall(self, node: Any) -> Node:
        result_used = node is not self.discarded
        arguments = [self.visit(argument) for argument in node.args.exprs] if node.args else []
        token = node.name.coord.line - FIRST_TOKEN_LINE
        _note_outer_call(arguments, token)
        if not isinstance(node.name, c_ast.ID) or node.name.name in self.scope:
            return Node(Kind.INDIRECT_CALL, None, [self.visit(node.name), *arguments])
        name = node.name.name
        if name == "__builtin_choose_expr" and len(arguments) == 3:
            return Node(Kind.IF, None, arguments)
        if name.startswith(_BUILTIN_PREFIXES):
            return Node(Kind.BUILTIN, name.removeprefix("__builtin_"), arguments)
        call = Call(name, token, arguments, result_used, self.loop_depth, self.branch_depth)
        self.function.calls.append(call)
        return Node(Kind.CALL, call, arguments)

    def GenericSelection(self, node: Any) -> Node:
        # Without types the choice is unknown, so the last stands for all of them.
        return [self.visit(association.expr) for association in node.associations][-1]

    def InitList(self, node: Any) -> Node:
        return Node(Kind.AGGREGATE, None, [self.visit(element) for element in node.exprs])

    def NamedInitializer(self, node: Any) -> Node:
        return self.visit(node.expr)

    def CompoundLiteral(self, node: Any) -> Node:
        return self.visit(node.init)

    def ExprList(self, node: Any) -> Node:
        last = self.statement if node is self.discarded else self.visit
        return Node(Kind.BLOCK, None, [*self.statements(node.exprs[:-1]), last(node.exprs[-1])])

    def Compound(self, node: Any) -> Node:
        outer, self.scope = self.scope, self.scope.copy()
        items = self.statements(node.block_items)
        self.scope = outer
        return items[0] if len(items) == 1 else Node(Kind.BLOCK, None, items)

    def Decl(self, node: Any) -> Node:
        if not node.name or isinstance(node.type, c_ast.FuncDecl):
            return NOTHING
        if "static" in node.storage or "extern" in node.storage:
            self.scope[node.name] = Node(Kind.GLOBAL, node.name)
            self.visit(node.init)
            return NOTHING
        variable = Variable(layout_of(node.type), isinstance(node.type, c_ast.ArrayDecl))
        self.function.locals.append(variable)
        self.scope[node.name] = target = Node(Kind.LOCAL, variable)
        return _assignment("", target, self.visit(node.init)) if node.init else NOTHING

    def DeclList(self, node: Any) -> Node:
        return Node(Kind.BLOCK, None, self.statements(node.decls))

    def If(self, node: Any) -> Node:
        visit = self.statement if node is self.discarded else self.visit
        condition = self.visit(node.cond)
        self.branch_depth += 1
        children = (condition, visit(node.iftrue), visit(node.iffalse))
        self.branch_depth -= 1
        return Node(Kind.IF, None, children)

    TernaryOp = If

    def loop(self, tests_first: bool, condition: Any, body: Any, step: Any = None) -> Node:
        if isinstance(condition, c_ast.Constant) and condition.value == "0" and not tests_first:
            return Node(Kind.LOOP, False, (self.visit(condition), self.statement(body), NOTHING))
        self.loop_depth += 1
        test = self.visit(condition) if condition else _ONE
        children = (test, self.statement(body), self.statement(step))
        self.loop_depth -= 1
        return Node(Kind.LOOP, tests_first, children)

    def While(self, node: Any) -> Node:
        return self.loop(True, node.cond, node.stmt)

    def DoWhile(self, node: Any) -> Node:
        return self.loop(False, node.cond, node.stmt)

    def For(self, node: Any) -> Node:
        start = self.statement(node.init)
        return Node(Kind.BLOCK, None, (start, self.loop(True, node.cond, node.stmt, node.next)))

    def Switch(self, node: Any) -> Node:
        subject = self.visit(node.cond)
        self.branch_depth += 1
        body = self.statement(node.stmt)
        self.branch_depth -= 1
        return Node(Kind.SWITCH, None, (subject, body))

    def Case(self, node: Any) -> Node:
        label = Node(Kind.CASE, self.visit(node.expr).value or 0)
        return Node(Kind.BLOCK, None, [label, *self.statements(node.stmts)])

    def Default(self, node: Any) -> Node:
        return Node(Kind.BLOCK, None, [Node(Kind.CASE), *self.statements(node.stmts)])

    def Label(self, node: Any) -> Node:
        return Node(Kind.BLOCK, None, (Node(Kind.LABEL, node.name), self.statement(node.stmt)))

    def Goto(self, node: Any) -> Node:
        return Node(Kind.GOTO, node.name)

    def Break(self, node: Any) -> Node:
        return Node(Kind.GOTO, "break")

    def Continue(self, node: Any) -> Node:
        return Node(Kind.GOTO, "continue")

    def Return(self, node: Any) -> Node:
        return Node(Kind.RETURN, None, (self.visit(node.expr),) if node.expr else ())


def _note_outer_call(arguments: Sequence[Node], token: int) -> None:
    for argument in arguments:
        if argument.kind is Kind.CALL:
            argument.value.outer_tokens.append(token)
            _note_outer_call(argument.children, token)


def _assignment(operator: str, target: Node, source: Node) -> Node:
    if target.kind is Kind.LOCAL:
        target.value.assignments += 1
    return Node(Kind.ASSIGN, operator, (target, source))


def _is_void(declared: Any) -> bool:
    return isinstance(declared, c_ast.TypeDecl) and getattr(declared.type, "names", []) == ["void"]

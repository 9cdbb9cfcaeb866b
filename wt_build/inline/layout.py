"""Estimates the sizes of types, for stack frames. Assumes 64-bit pointers and no padding."""

import functools
from typing import Any

from pycparser import c_ast

from wt_build.inline.arithmetic import Constant, fold, integer_value
from wt_build.inline.lexing import TOKEN
from wt_build.inline.snippet import parse_snippet
from wt_build.inline.unit import Unit, UnreadableCode

# So many of each named type.
type Layout = tuple[tuple[int, str], ...]

_SCALAR_BYTES = {"char": 1, "_Bool": 1, "short": 2, "long": 8, "double": 8, "int": 4, "float": 4}
_UNKNOWN_LENGTH = 16
_UNKNOWN_BYTES = 4
_MAX_BYTES = 1 << 20


def layout_of(declared: Any) -> Layout:
    """`declared` is one of pycparser's type nodes."""
    match declared:
        case c_ast.TypeDecl() | c_ast.Decl() | c_ast.Typedef():
            return layout_of(declared.type)
        case c_ast.ArrayDecl():
            length = _evaluate(declared.dim)
            count = max(length, 0) if isinstance(length, int) else _UNKNOWN_LENGTH
            return tuple((count * each, name) for each, name in layout_of(declared.type))
        case c_ast.Struct() | c_ast.Union() if declared.decls is None:
            return ((1, f"struct {declared.name}"),)
        case c_ast.Struct():
            return tuple(part for member in declared.decls for part in layout_of(member))
        case c_ast.Union():
            members = map(layout_of, declared.decls)
            return max(members, key=lambda parts: sum(count for count, _ in parts), default=())
        case c_ast.IdentifierType():
            names = declared.names
            return ((1, next((name for name in _SCALAR_BYTES if name in names), names[-1])),)
        case c_ast.Enum():
            return ((1, "int"),)
    return ((1, "long"),)


def _evaluate(expression: Any) -> Constant:
    match expression:
        case c_ast.Constant():
            return integer_value(expression.value)
        case c_ast.BinaryOp():
            return fold(expression.op, _evaluate(expression.left), _evaluate(expression.right))
        case c_ast.Cast():
            return _evaluate(expression.expr)
    return "unknown"


class TypeSizes:
    """Parses a unit's type declarations only when a size is asked for."""

    def __init__(self, unit: Unit) -> None:
        self._unit = unit
        self._known = dict(_SCALAR_BYTES)

    def bytes_of(self, layout: Layout) -> int:
        return min(sum(count * self._named(name) for count, name in layout), _MAX_BYTES)

    def _named(self, name: str) -> int:
        if name not in self._known:
            self._known[name] = _UNKNOWN_BYTES
            if text := self._unit.types.get(name):
                typedefs = frozenset(self._unit.types.keys() & _words(text))
                if layout := _declared_layouts(text, typedefs).get(name):
                    self._known[name] = self.bytes_of(layout)
        return self._known[name]


@functools.lru_cache(maxsize=20_000)
def _words(text: str) -> frozenset[str]:
    return frozenset(TOKEN.findall(text))


@functools.lru_cache(maxsize=20_000)
def _declared_layouts(text: str, typedefs: frozenset[str]) -> dict[str, Layout]:
    try:
        declarations = parse_snippet(TOKEN.findall(text), typedefs)
    except UnreadableCode, RecursionError:
        return {}
    layouts = {}
    for declaration in declarations:
        innermost = declaration
        while hasattr(innermost, "type"):
            innermost = innermost.type
        if getattr(innermost, "decls", None):
            layouts[f"struct {innermost.name}"] = layout_of(innermost)
        if isinstance(declaration, c_ast.Typedef):
            layouts[declaration.name] = layout_of(declaration)
    return layouts

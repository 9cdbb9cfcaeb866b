"""Finds the functions that a C or C++ file defines."""

import tree_sitter_c
import tree_sitter_cpp
from tree_sitter import Language, Node, Parser, Query, QueryCursor

_C, _CXX = Language(tree_sitter_c.language()), Language(tree_sitter_cpp.language())
_QUERIES = {language: Query(language, "(function_definition) @found") for language in (_C, _CXX)}


def _name_of(node: Node) -> Node:
    """Through pointers, references, scopes and template arguments."""
    inner = node.child_by_field_name("declarator") or node.child_by_field_name("name")
    if not inner and node.type.endswith("_declarator") and node.named_children:
        inner = node.named_children[-1]
    return _name_of(inner) if inner else node


def find_definitions(source: bytes, is_c: bool) -> dict[str, tuple[int, int]]:
    """Each one's first and last line, by its unqualified name. Macros are not expanded."""
    language = _C if is_c else _CXX
    tree = Parser(language).parse(source)
    nodes = QueryCursor(_QUERIES[language]).captures(tree.root_node).get("found", [])
    found: dict[str, tuple[int, int]] = {}
    for node in sorted(nodes, key=lambda node: node.start_byte):
        name = _name_of(node)
        lines = name.start_point.row + 1, node.end_point.row + 1
        found.setdefault((name.text or b"").decode(errors="replace"), lines)
    return found

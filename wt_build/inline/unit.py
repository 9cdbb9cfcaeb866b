"""Skims a preprocessed unit into function definitions and the names declared around them.

Most of a unit is headers that nothing in it uses, so this stage only finds where things are.
"""

import bisect
import functools
import re
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from wt_build.inline.lexing import Declaration, Trait, read_declaration

MAX_UNIT_CHARACTERS = 200_000_000

_LITERAL_OR_DIRECTIVE = re.compile(r""""(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]|\\.)++'|#.*""")
_LINE_MARKER = re.compile(r'#(?:line)? (\d+) "(.*)"')
# How GCC's preprocessor writes the letters of a name that are beyond ASCII.
_UNIVERSAL_CHARACTER = re.compile(r"\\U0000(?!00[0-9])([0-9a-f]{4})")
_PLAIN_LITERAL = re.compile(r".[\w ]*.")
_OLD_STYLE_HEAD = re.compile(r"\w\s*\(\s*\w+(?:\s*,\s*\w+)*\s*\)\s*(?!__attribute|__asm)[A-Za-z_]")
_ATTRIBUTED_TAG = re.compile(r"\b(?:struct|union|enum)\s*__attribute__\s*\(\(.*\)\)$", re.DOTALL)
_IS_MARK = bytes(code in b"(){};" for code in range(256))
_DEPTH_CHANGE = np.zeros(256, np.int8)
_DEPTH_CHANGE[list(b"({")], _DEPTH_CHANGE[list(b")}")] = 1, -1


class UnreadableCode(Exception):
    """C that the extractor cannot follow. The message is the reason."""


class Definition(NamedTuple):
    name: str
    text: str
    offset: int
    # How many definitions come before it.
    ordinal: int


@dataclass
class Unit:
    definitions: dict[str, Definition] = field(default_factory=dict)
    traits: dict[str, frozenset[Trait]] = field(default_factory=dict)
    first_traits: dict[str, frozenset[Trait]] = field(default_factory=dict)
    # The declaration of each typedef name and `struct TAG`.
    types: dict[str, str] = field(default_factory=lambda: {"bool": ""})  # A keyword in C23.
    variables: set[str] = field(default_factory=set)
    initialiser_mentions: set[str] = field(default_factory=set)
    _newlines: list[int] = field(default_factory=list)
    _marker_offsets: list[int] = field(default_factory=lambda: [-1])
    _markers: list[str] = field(default_factory=lambda: ['# 2 "<input>"'])

    def locate(self, offset: int) -> tuple[str, int]:
        """The source file and line of a position in the preprocessed text."""
        marker = bisect.bisect(self._marker_offsets, offset) - 1
        file, line = read_marker(self._markers[marker])
        marker_row = bisect.bisect(self._newlines, self._marker_offsets[marker])
        return file, line + bisect.bisect(self._newlines, offset) - marker_row - 1

    def _mask(self, found: re.Match[str]) -> str:
        """Text of the same length with no brackets, quotes or semicolons inside."""
        text = found[0]
        if text[0] == "#":
            if text.startswith(("# ", "#line ")):
                self._marker_offsets.append(found.start())
                self._markers.append(text)
            return " " * len(text)
        if _PLAIN_LITERAL.fullmatch(text):
            return text
        return (text[0] + "_" + text[0]).ljust(len(text))

    def _declare(self, declaration: Declaration, text: str) -> None:
        for name in declaration.functions:
            if name in self.traits:
                self.traits[name] |= declaration.traits
            else:
                self.traits[name] = self.first_traits[name] = declaration.traits
        for name in declaration.types:
            self.types[name] = text
        if declaration.variables:
            self.variables.update(declaration.variables)
            self.initialiser_mentions |= declaration.mentions

    def _define(self, head: Declaration, text: str, offset: int) -> None:
        for name in head.functions:
            self._declare(head, text)
            self.variables.discard(name)
            self.definitions[name] = Definition(name, text, offset, len(self.definitions))


@functools.lru_cache(maxsize=20_000)
def read_marker(directive: str) -> tuple[str, int]:
    marker = _LINE_MARKER.match(directive)
    return (re.sub(r"\\(.)", r"\1", marker[2]), int(marker[1])) if marker else ("<input>", 1)


@functools.lru_cache(maxsize=100_000)
def _function_head(text: str) -> Declaration | None:
    """None where the `{` after `text` opens members or an initialiser."""
    ends_parameters = text.endswith(")") and not _ATTRIBUTED_TAG.search(text)
    if "=" in text or not (ends_parameters or text.endswith(";")):
        return None
    head = read_declaration(text)
    return head._replace(functions=head.functions[:1], variables=())


def skim(preprocessed: str) -> Unit:
    if len(preprocessed) > MAX_UNIT_CHARACTERS:
        raise UnreadableCode(f"more than {MAX_UNIT_CHARACTERS:,} characters after preprocessing")
    unit = Unit()
    text = _UNIVERSAL_CHARACTER.sub(lambda found: chr(int(found[1], 16)), preprocessed)
    text = _LITERAL_OR_DIRECTIVE.sub(unit._mask, text)
    encoded = text.encode("ascii", "replace")
    codes = np.frombuffer(encoded, np.uint8)
    unit._newlines = np.flatnonzero(codes == ord("\n")).tolist()
    marks = np.flatnonzero(np.frombuffer(encoded.translate(_IS_MARK), bool))
    marked = codes[marks]
    depth = np.cumsum(_DEPTH_CHANGE[marked], dtype=np.int32)
    if depth.size and (depth[-1] or depth.min() < 0):
        raise UnreadableCode("unbalanced brackets")
    outermost = np.where(marked == ord("{"), depth == 1, (depth == 0) & (marked != ord(")")))

    start = 0
    head = None
    # Declarations wait here: those before a lone `{` are an old-style definition's parameters.
    pending: list[tuple[int, str]] = []
    for position in marks[outermost].tolist():
        if text[position] == ";":
            pending.append((start, text[start : position + 1].lstrip()))
            start = position + 1
        elif text[position] == "{":
            before = text[start:position].strip()
            if not before:
                while pending and not _OLD_STYLE_HEAD.search(before):
                    start, before = pending.pop()
            head = _function_head(before)
        elif head is not None:
            _declare_all(unit, pending)
            body = text[start : position + 1].lstrip()
            start = position + 1
            unit._define(head, body, start - len(body))
    _declare_all(unit, pending)
    return unit


def _declare_all(unit: Unit, pending: list[tuple[int, str]]) -> None:
    for _, text in pending:
        unit._declare(read_declaration(text), text)
    pending.clear()

"""Turns one GNU C definition into a self-contained snippet, and parses that with pycparser.

The snippet has stubs on its first line and then one token a line, with removed tokens left blank,
so a node's line number leads back to its token.
"""

import functools
import re
import sys
from typing import Any

from pycparser.c_lexer import CLexer, Token
from pycparser.c_parser import CParser, ParseError

from wt_build.inline.lexing import (
    ASM_WORDS,
    ATTRIBUTE_WORDS,
    TYPEOF_WORDS,
    group_end,
    is_literal,
    is_name,
)
from wt_build.inline.unit import UnreadableCode

MAX_TOKENS = 2_000_000
# pycparser takes about ten frames for each level of parentheses.
RECURSION_LIMIT = 20_000
FIRST_TOKEN_LINE = 2
# Stands for any `sizeof`: the features need to know that it is constant, not what it is.
_SOME_SIZE = "8"

_DROPPED = """
    __extension__ __restrict __restrict__ __const __const__ __volatile __volatile__ __inline
    __inline__ __thread __real__ __imag__ __complex__ __seg_fs __seg_gs _Nullable _Nonnull
    constexpr thread_local
"""
_BUILTIN_TYPES = """
    __auto_type __builtin_va_list __builtin_ms_va_list __int128_t __uint128_t __float128 __float80
    __bf16 __fp16 _Float16 _Float32 _Float64 _Float128 _Float32x _Float64x
"""
_RESPELLED = {
    **dict.fromkeys(_DROPPED.split(), ""),
    **dict.fromkeys(_BUILTIN_TYPES.split(), "long"),
    **dict.fromkeys(["__signed", "__signed__"], "signed"),
    "__label__": "int",
}
# Words replaced together with the parenthesised group after them.
_COLLAPSED = {
    **dict.fromkeys(
        [*ATTRIBUTE_WORDS, "_Static_assert", "static_assert", "_Alignas", "alignas"], ""
    ),
    **dict.fromkeys(TYPEOF_WORDS, "long"),
    **dict.fromkeys(["sizeof", "alignof", "_Alignof", "__alignof", "__alignof__"], _SOME_SIZE),
    **dict.fromkeys(["__builtin_offsetof", "__builtin_convertvector"], _SOME_SIZE),
    **dict.fromkeys(["__builtin_types_compatible_p", "__builtin_has_attribute"], "0"),
}
_GNU_FLOAT = re.compile(r"[\d.]+(?:[eE][-+]?\d+)?(?:[fFlL]?[ijIJ][fFlL]?|[fF]\d+x?|[qQwW])")
_AFTER_ASM = frozenset("( goto volatile __volatile __volatile__ inline __inline __inline__".split())  # noqa: SIM905
_REWRITTEN = frozenset({*_RESPELLED, *_COLLAPSED, *ASM_WORDS, "...", "?", "goto", "&&", "["})


def make_snippet(tokens: list[str], typedefs: frozenset[str]) -> str:
    stubs = "".join(f"typedef int {name}; " for name in sorted(typedefs))
    if tokens[1:2] == ["("] and is_name(tokens[0]) and tokens[0] not in typedefs:
        stubs += "int"  # Old C leaves the return type out.
    return stubs + "\n" + "\n".join(_without_extensions(tokens))


def parse_snippet(tokens: list[str], typedefs: frozenset[str]) -> list[Any]:
    """pycparser's nodes for the declarations in `tokens`, given the typedef names they use."""
    if len(tokens) > MAX_TOKENS:
        raise UnreadableCode(f"more than {MAX_TOKENS:,} tokens")
    sys.setrecursionlimit(max(sys.getrecursionlimit(), RECURSION_LIMIT))
    try:
        return list(_parser().parse(make_snippet(tokens, typedefs)).ext[len(typedefs) :])
    except (ParseError, ValueError) as error:
        raise UnreadableCode(f"syntax error ({str(error).split(': ', 1)[-1]})") from error


class _LineLexer(CLexer):  # type: ignore[misc]
    """A snippet's lines are mostly the same few tokens, so each distinct one is lexed once."""

    def input(self, text: str, filename: str = "") -> None:
        tokens = [
            Token(kind, value, number, 1, filename)
            for number, line in enumerate(text.split("\n"), 1)
            if line
            for kind, value in _lex(line)
        ]
        self.token = functools.partial(next, iter(tokens), None)


@functools.lru_cache(maxsize=100_000)
def _lex(line: str) -> list[tuple[str, str]]:
    if line.isidentifier() and not line.isascii():
        return [("ID", line)]
    lexer = _plain_parser().clex
    lexer.input("1.5" if _GNU_FLOAT.fullmatch(line) else line)
    return [(token.type, token.value) for token in iter(lexer.token, None)]


_plain_parser = functools.cache(CParser)
_parser = functools.cache(lambda: CParser(lexer=_LineLexer))


def _without_extensions(tokens: list[str]) -> list[str]:
    plain = tokens.copy()
    for index in [index for index, token in enumerate(tokens[:-1]) if token in _REWRITTEN]:
        token, following = plain[index], tokens[index + 1]
        if token in _RESPELLED:
            plain[index] = _RESPELLED[token]
        elif token in _COLLAPSED:
            if following == "(":
                end = group_end(tokens, index + 1)
                if token == "sizeof" and tokens[end : end + 1] == ["{"]:
                    end = group_end(tokens, end)
                plain[index:end] = [_COLLAPSED[token]] + [""] * (end - index - 1)
            elif _COLLAPSED[token] == _SOME_SIZE:
                plain[index] = "sizeof"
        elif token == "[" and following == "[":  # A C23 attribute.
            end = group_end(tokens, index)
            plain[index:end] = [""] * (end - index)
        elif token in ASM_WORDS and following in _AFTER_ASM and "(" in tokens[index : index + 5]:
            _rewrite_asm(tokens, plain, index)
        elif token == "..." and following != ")":
            plain[index] = "-"  # A range of cases or designators.
        elif token == "?" and following == ":":
            plain[index] = "? 1"
        elif token == "goto" and following == "*":
            plain[index] = "__builtin_goto(),"
        elif token == "&&" and _takes_label_address(tokens, index):
            plain[index] = "&"
    return plain


def _takes_label_address(tokens: list[str], index: int) -> bool:
    before = tokens[index - 1]
    if before == ")":
        return tokens[index - 2] == "*"
    return not (is_name(before) or is_literal(before) or before in ("]", "}", "++", "--"))


def _rewrite_asm(tokens: list[str], plain: list[str], start: int) -> None:
    """An asm statement becomes a builtin call on its operands; an asm name is removed."""
    opener = tokens.index("(", start)
    end = group_end(tokens, opener)
    is_statement = opener > start + 1 or ":" in tokens[opener:end] or tokens[start - 1] in ";{}"
    index = start
    while index < end:
        if index > opener and tokens[index] == "(":
            plain[index] = ", ("
            index = group_end(tokens, index)
        else:
            plain[index] = ""
            index += 1
    if is_statement:
        plain[start], plain[end - 1] = "__builtin_asm(0", ")"

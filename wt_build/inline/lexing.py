"""Tokens of preprocessed C, and the names that a file-scope declaration introduces."""

import enum
import functools
import re
from typing import NamedTuple

TOKEN = re.compile(
    r"""(?:u8|[LuU])?(?:"[^"]*"|'[^']*')|\.?\d(?:[eEpP][-+]|[\w.])*|[\w$]+"""
    r"|->|\+\+|--|&&|\|\||\.\.\.|(?:<<|>>|[-+*/%&|^<>=!])=?|\S"
)
ATTRIBUTE_WORDS = frozenset({"__attribute__", "__attribute"})
ASM_WORDS = frozenset({"asm", "__asm", "__asm__"})
TYPEOF_WORDS = frozenset({"typeof", "__typeof", "__typeof__", "__typeof_unqual__"})
TAG_WORDS = frozenset({"struct", "union", "enum"})
_PLAIN_KEYWORDS = """
    auto break case char const continue default do double else extern float for goto if inline int
    long register restrict return short signed sizeof static switch typedef unsigned void volatile
    while _Alignas _Alignof _Atomic _Bool _Complex _Generic _Noreturn _Static_assert _Thread_local
    __alignof __alignof__ __const __const__ __extension__ __inline __inline__ __int128 __restrict
    __restrict__ __signed __signed__ __thread __volatile __volatile__
"""
KEYWORDS = ATTRIBUTE_WORDS | ASM_WORDS | TYPEOF_WORDS | TAG_WORDS | set(_PLAIN_KEYWORDS.split())
OPENERS, CLOSERS = frozenset("([{"), frozenset(")]}")


class Trait(enum.StrEnum):
    """What a declaration's specifiers and attributes say."""

    TYPEDEF = enum.auto()
    STATIC = enum.auto()
    EXTERN = enum.auto()
    INLINE = enum.auto()
    GNU_INLINE = enum.auto()
    ALWAYS_INLINE = enum.auto()
    NOINLINE = enum.auto()
    NORETURN = enum.auto()
    COLD = enum.auto()
    USED = enum.auto()
    HIDDEN = enum.auto()
    EXPORTED = enum.auto()
    WEAK = enum.auto()


_SPECIFIER_TRAITS = {
    "typedef": Trait.TYPEDEF,
    "static": Trait.STATIC,
    "extern": Trait.EXTERN,
    "_Noreturn": Trait.NORETURN,
    **dict.fromkeys(["inline", "__inline", "__inline__"], Trait.INLINE),
}
_ATTRIBUTE_TRAITS = {
    "always_inline": Trait.ALWAYS_INLINE,
    "gnu_inline": Trait.GNU_INLINE,
    "noreturn": Trait.NORETURN,
    "cold": Trait.COLD,
    "weak": Trait.WEAK,
    '"default"': Trait.EXPORTED,
    **dict.fromkeys(["noinline", "noipa"], Trait.NOINLINE),
    **dict.fromkeys(["used", "constructor", "destructor"], Trait.USED),
    **dict.fromkeys(['"hidden"', '"internal"', '"protected"'], Trait.HIDDEN),
}


class Declaration(NamedTuple):
    traits: frozenset[Trait]
    functions: tuple[str, ...]
    # Typedef names, and `struct TAG` where the members are given.
    types: tuple[str, ...]
    variables: tuple[str, ...]
    # Names in initialisers, which keep functions alive.
    mentions: frozenset[str]


def is_name(token: str) -> bool:
    return token.isidentifier() and token not in KEYWORDS


def is_literal(token: str) -> bool:
    return token[0].isdigit() or token[-1] in "\"'" or (token[0] == "." and token[1:2].isdigit())


def group_end(tokens: list[str], opener: int) -> int:
    """The index after the bracket that closes `tokens[opener]`."""
    depth = 0
    for index in range(opener, len(tokens)):
        if tokens[index] in OPENERS:
            depth += 1
        elif tokens[index] in CLOSERS:
            depth -= 1
        if depth == 0:
            return index + 1
    return len(tokens)


def split_at_commas(tokens: list[str]) -> list[list[str]]:
    """Split at the commas outside brackets. No tokens give no parts."""
    parts: list[list[str]] = [[]]
    index = 0
    while index < len(tokens):
        end = group_end(tokens, index) if tokens[index] in OPENERS else index + 1
        if tokens[index] == ",":
            parts.append([])
        else:
            parts[-1] += tokens[index:end]
        index = end
    return parts if tokens else []


@functools.lru_cache(maxsize=200_000)
def read_declaration(text: str) -> Declaration:
    """Skim a declaration or a function's head. Headers hold too many to parse each in full."""
    tokens = TOKEN.findall(text)
    bare, traits, types = _strip_specifiers(tokens)
    functions, variables = [], []
    for declarator in split_at_commas(bare):
        name, is_function = _declared_name(declarator)
        if not name:
            continue
        if Trait.TYPEDEF in traits:
            types.append(name)
        elif is_function:
            functions.append(name)
        else:
            variables.append(name)
    mentions = frozenset(tokens[tokens.index("=") :] if variables and "=" in tokens else ())
    return Declaration(
        frozenset(traits), tuple(functions), tuple(types), tuple(variables), mentions
    )


def _strip_specifiers(tokens: list[str]) -> tuple[list[str], set[Trait], list[str]]:
    """The tokens without attributes, tags and braces; the traits; the tags defined."""
    bare: list[str] = []
    traits: set[Trait] = set()
    tags = []
    index = 0
    while index < len(tokens):
        token, end = tokens[index], index + 1
        if token in ATTRIBUTE_WORDS:
            end = group_end(tokens, end)
            words = (word.strip("_") for word in tokens[index:end])
            traits.update(_ATTRIBUTE_TRAITS[word] for word in words if word in _ATTRIBUTE_TRAITS)
        elif token in ASM_WORDS or token in TYPEOF_WORDS or token == "_Alignas":
            end = group_end(tokens, end)
        elif token == "{":
            end = group_end(tokens, index)
            bare.append("int")
        elif bare and bare[-1] in TAG_WORDS:
            if tokens[end : end + 1] == ["{"]:
                tags.append(f"struct {token}")
            bare[-1] = "int"
        elif token in _SPECIFIER_TRAITS:
            traits.add(_SPECIFIER_TRAITS[token])
        else:
            bare.append(token)
        index = end
    return bare, traits, tags


def _declared_name(declarator: list[str]) -> tuple[str, bool]:
    """The name, or "", and whether it is a function's."""
    padded = [*declarator, ";", ";", ";", ";"]
    for index, token in enumerate(declarator):
        if token == "=":
            break
        if not is_name(token):
            continue
        after = padded[index + 1 : index + 5]
        if after[0] == "(":
            # In `T (*name)(...)` and `T (name)(...)` this token is the type.
            if after[1] not in "*(" and after[2:] != [")", "("]:
                return token, True
        elif after[0] in "[);=":
            return token, padded[index - 1] == "(" and after[:2] == [")", "("]
    return "", False

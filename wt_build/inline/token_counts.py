"""The `tokens` contract: what a one-pass compiler with no AST knows when it meets a call."""

import bisect
import functools
from collections import Counter
from typing import NamedTuple

from wt_build.inline.features import TOKEN_CLASSES
from wt_build.inline.lexing import Trait, group_end, is_literal, is_name, split_at_commas
from wt_build.inline.summary import tokenise
from wt_build.inline.unit import Definition, Unit


class BodyCounts(NamedTuple):
    length: int = 0
    calls: int = 0
    literals: int = 0
    statements: int = 0
    branches: int = 0
    loops: int = 0
    cases: int = 0
    returns: int = 0
    assignments: int = 0
    accesses: int = 0
    operators: int = 0
    commas: int = 0


class TokenCounts(NamedTuple):
    body_seen: bool
    is_static: bool
    is_inline: bool
    always_inline: bool
    is_noreturn: bool
    is_self_call: bool
    caller_is_inline: bool
    arg_count: int
    literal_args: int
    earlier_calls: int
    distance: int
    body: BodyCounts


class _Body(NamedTuple):
    counts: BodyCounts
    # The index of each name that a `(` follows, other than a member's.
    calls: list[int]


@functools.lru_cache(maxsize=20_000)
def read_body(text: str) -> _Body:
    tokens = tokenise(text).tokens
    start = tokens.index("{")
    seen = Counter(tokens[start:])
    applied = [at - 1 for at in range(start, len(tokens)) if tokens[at] == "("]
    named = [at for at in applied if is_name(tokens[at])]
    counts = BodyCounts(
        length=len(tokens) - start,
        calls=len(named),
        literals=sum(count for token, count in seen.items() if is_literal(token)),
        **{
            name: sum(seen[token] for token in kind.split()) for name, kind in TOKEN_CLASSES.items()
        },
    )
    return _Body(counts, [at for at in named if tokens[at - 1] not in (".", "->")])


class OnePass:
    """Follows a unit from top to bottom. Ask about callers in the order they are defined."""

    def __init__(self, unit: Unit) -> None:
        self._unit = unit
        self._definitions = list(unit.definitions.values())
        self._passed = 0
        self._calls_before: Counter[str] = Counter()
        self._calls_here: dict[str, list[int]] = {}

    def enter(self, caller: Definition) -> None:
        for definition in self._definitions[self._passed : caller.ordinal]:
            # Such compilers put inline functions aside, and compile them only when needed.
            if Trait.INLINE not in self._unit.traits[definition.name]:
                tokens = tokenise(definition.text).tokens
                self._calls_before.update(tokens[at] for at in read_body(definition.text).calls)
        self._passed = caller.ordinal
        self._caller, self._tokens = caller, tokenise(caller.text).tokens
        self._calls_here = {}
        for at in read_body(caller.text).calls:
            self._calls_here.setdefault(self._tokens[at], []).append(at)

    def at_call(self, callee: str, token: int) -> TokenCounts:
        unit, caller, tokens = self._unit, self._caller, self._tokens
        definition = unit.definitions.get(callee)
        if definition and definition.ordinal >= caller.ordinal:
            definition = None
        traits = (unit.traits if definition else unit.first_traits).get(callee, frozenset())
        opener = tokens.index("(", token)
        arguments = split_at_commas(tokens[opener + 1 : group_end(tokens, opener) - 1])
        earlier_here = bisect.bisect_left(self._calls_here.get(callee, ()), token)
        return TokenCounts(
            body_seen=definition is not None,
            is_static=Trait.STATIC in traits,
            is_inline=Trait.INLINE in traits,
            always_inline=Trait.ALWAYS_INLINE in traits,
            is_noreturn=Trait.NORETURN in traits,
            is_self_call=callee == caller.name,
            caller_is_inline=Trait.INLINE in unit.traits[caller.name],
            arg_count=len(arguments),
            literal_args=sum(len(words) == 1 and is_literal(words[0]) for words in arguments),
            earlier_calls=self._calls_before[callee] + earlier_here,
            distance=caller.ordinal - definition.ordinal if definition else 0,
            body=read_body(definition.text).counts if definition else BodyCounts(),
        )

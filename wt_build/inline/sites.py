"""Lists a preprocessed unit's direct calls, each with everything its features are read from."""

import functools
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from wt_build.inline import callgraph
from wt_build.inline.callgraph import CallGraph, Routine
from wt_build.inline.lexing import TOKEN, Trait
from wt_build.inline.summary import Summary, node_count, tokenise
from wt_build.inline.syntax import Call, Kind
from wt_build.inline.token_counts import OnePass, TokenCounts, read_body
from wt_build.inline.unit import Definition, Unit


class Linkage(NamedTuple):
    """The options that decide whether another library may replace a public function."""

    shared: bool = False
    hidden: bool = False

    @classmethod
    def from_options(cls, options: list[str]) -> Linkage:
        def last(*prefixes: str) -> str:
            return next((word for word in reversed(options) if word.startswith(prefixes)), "")

        pic = last("-fpic", "-fPIC", "-fpie", "-fPIE", "-fno-pic", "-fno-PIC")
        return cls(
            shared=pic.lower() == "-fpic" and "-fno-semantic-interposition" not in options,
            hidden=last("-fvisibility=") not in ("", "-fvisibility=default"),
        )

    def is_interposable(self, traits: frozenset[Trait]) -> bool:
        if Trait.STATIC in traits or Trait.INLINE in traits:
            return False
        is_exported = Trait.EXPORTED in traits or not (self.hidden or Trait.HIDDEN in traits)
        return Trait.WEAK in traits or (self.shared and is_exported)


class SiteCounts(NamedTuple):
    same_file: bool
    arg_count: int
    arg_nodes: int
    constant_args: int
    address_args: int
    result_used: bool
    loop_depth: int
    branch_depth: int
    before_trap: bool
    constant_savings: int
    growth: int
    late_growth: int
    frame_ratio: int


class Context(NamedTuple):
    """Feature names are paths into this."""

    site: SiteCounts
    caller: Routine
    callee: Routine
    tokens: TokenCounts


@dataclass(eq=False, slots=True)
class Site:
    file: str
    line: int
    caller: str
    callee: str
    # Where the calls start that this is an argument of, innermost first.
    outer_lines: Sequence[int] = ()
    # False in code that constant folding removes.
    reachable: bool = True
    # None where there are no features; `problem` then says why.
    context: Context | None = None
    problem: str = ""


def find_sites(unit: Unit, linkage: Linkage, whole_files: Container[str] = ()) -> Iterator[Site]:
    """In source order. Unused functions are left out, unless they are in `whole_files`."""
    definitions = unit.definitions.values()
    extra = [d.name for d in definitions if whole_files and unit.locate(d.offset)[0] in whole_files]
    graph = CallGraph(unit, linkage.is_interposable, extra)
    used = {routine.name for routine in graph.used}
    one_pass = OnePass(unit)
    for definition in definitions:
        if definition.name in used:
            yield from _sites_in(definition, graph, one_pass)


def _sites_in(definition: Definition, graph: CallGraph, one_pass: OnePass) -> Iterator[Site]:
    def locate(token: int) -> tuple[str, int]:
        return graph.unit.locate(definition.offset + _token_offsets(definition.text)[token])

    caller = graph.routine(definition.name)
    if not caller.summary:
        tokens = tokenise(definition.text).tokens
        for at in read_body(definition.text).calls:
            yield Site(*locate(at), caller.name, tokens[at], problem=f"caller: {caller.problem}")
        return
    one_pass.enter(definition)
    for call in sorted(caller.summary.function.calls, key=lambda call: call.token):
        callee = graph.routine(call.callee)
        site = Site(*locate(call.token), caller.name, callee.name)
        site.outer_lines = [locate(token)[1] for token in call.outer_tokens]
        site.reachable = call in caller.summary.lowered.calls
        if callee.problem:
            site.problem = f"callee: {callee.problem}"
        else:
            home = graph.unit.locate(callee.definition.offset)[0] if callee.definition else None
            counts = _count_site(caller, caller.summary, callee, call, home == site.file)
            tokens_seen = one_pass.at_call(callee.name, call.token)
            site.context = Context(counts, caller, callee, tokens_seen)
        yield site


@functools.lru_cache(maxsize=8_000)
def _token_offsets(text: str) -> list[int]:
    return [token.start() for token in TOKEN.finditer(text)]


def _count_site(
    caller: Routine, summary: Summary, callee: Routine, call: Call, same_file: bool
) -> SiteCounts:
    _, arguments = summary.lowered.calls.get(call, (0, ()))
    visible = callee.body_visible
    return SiteCounts(
        same_file=same_file,
        arg_count=len(call.arguments),
        arg_nodes=node_count(call.arguments),
        constant_args=sum(argument.kind is Kind.CONSTANT for argument in call.arguments),
        address_args=sum(argument.kind is Kind.ADDRESS for argument in call.arguments),
        result_used=call.result_used,
        loop_depth=call.loop_depth,
        branch_depth=call.branch_depth,
        before_trap=callgraph.leads_to_trap(summary, call),
        constant_savings=callgraph.constant_savings(callee, arguments),
        growth=callgraph.growth(callee, call, arguments) if visible else 0,
        late_growth=callgraph.late_growth(callee, call, arguments) if visible else 0,
        frame_ratio=callee.late_frame_bytes // max(caller.early_frame_bytes, 16),
    )

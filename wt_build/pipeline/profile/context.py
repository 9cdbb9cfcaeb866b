"""Describes the hot code to the policy: its text, and what the compiler made of it."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

from wt_build.constants import HOT_FUNCTION_SHARE, RECORDED_FUNCTION_SHARE
from wt_build.core.decisions import PROGRAM, function_scope, unit_scope
from wt_build.pipeline.profile.target import Target
from wt_build.search.context import Context, Excerpt
from wt_build.toolchain.assembly import function_bodies, instruction_mix
from wt_build.toolchain.definitions import find_definitions
from wt_build.toolchain.interface import Survey
from wt_build.toolchain.remarks import Remark, parse_remarks, parse_vectorising
from wt_build.toolchain.symbols import demangled

_MOST_FUNCTIONS, _MOST_DEFINITIONS = 6, 24
_EXCERPT_LINES, _CODE_CHARACTERS = 80, 8000
_INLINED, _OUTSIDE, _MISSED = "inlined calls", "calls out of the unit", "missed inlining"
_COUNTED = (_INLINED, _OUTSIDE, _MISSED, "vectorised loops", "missed loops")


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""


def read_excerpts(root: Path, excerpts: Iterable[Excerpt]) -> str:
    lines_of = cache(lambda path: _text(root / path).split("\n"))
    parts = ("\n".join(lines_of(e.path)[e.first - 1 : e.last][:_EXCERPT_LINES]) for e in excerpts)
    return "\n".join(parts)[:_CODE_CHARACTERS]


def _identifier(name: str) -> str:
    """`int ns::Type<T>::get(int)` is defined as `get`."""
    return ["", *re.findall(r"\w+", re.sub(r"<.*>", "", name).partition("(")[0])][-1]


class UnitView:
    def __init__(self, target: Target, unit: str, survey: Survey) -> None:
        workspace, record, spots = target.builder.workspace, target.units[unit], target.spots
        self.named: Callable[[str], str] = cache(
            lambda file: workspace.shown(workspace.host(file, record.cwd))
        )
        self._remarks, self._loops = (
            parse_remarks(survey.remarks),
            parse_vectorising(survey.remarks),
        )
        self._bodies = function_bodies(survey.assembly)
        total = spots.weights.total() or 1
        ranked = {name: spots.weights[unit, name] / total for name in spots.functions_of(unit)}
        self.functions = {n: s for n, s in ranked.items() if s >= RECORDED_FUNCTION_SHARE}
        first = dict(list(ranked.items())[:_MOST_FUNCTIONS])
        self._shares = {n: s for n, s in first.items() if s >= HOT_FUNCTION_SHARE} or first
        spelled = [record.source or "", *(remark.file for remark in self._remarks)]
        named = dict.fromkeys(map(self.named, spelled))
        files = [file for file in named if not file.startswith(("/", ".."))]
        is_c = record.call.sources[0].language == "c"
        self._definitions = {
            name: Excerpt(file, *lines)
            for file in reversed(files)
            for name, lines in find_definitions(_text(workspace.tree / file).encode(), is_c).items()
        }
        whole_source = [Excerpt(file, 1, 1 << 20) for file in files[:1]]
        self.excerpts = self.with_inlined(self._shares) or whole_source

    def _within(self, excerpts: Iterable[Excerpt], file: str, line: int) -> bool:
        return any(e.first <= line <= e.last and e.path == self.named(file) for e in excerpts)

    def with_inlined(self, functions: Iterable[str]) -> list[Excerpt]:
        definitions = self._definitions
        names = list(dict.fromkeys(map(_identifier, demangled(list(functions)))))
        for name in names:  # It grows as it is read, nearest first.
            if name in definitions and len(names) < _MOST_DEFINITIONS:
                inside = (r for r in self._remarks if self._within([definitions[name]], *r[:2]))
                callees = dict.fromkeys(_identifier(r.callee) for r in inside if r.inlined)
                names += [callee for callee in callees if callee not in names]
        return [definitions[name] for name in names if name in definitions]

    def calls(self, excerpts: list[Excerpt]) -> list[Remark]:
        """The compiler's last word on each."""
        inside = (r for r in self._remarks if self._within(excerpts, *r[:2]))
        return list({remark[:3]: remark for remark in inside}.values())

    def facts(self, function: str = "") -> dict[str, float]:
        """Of one function, or of all the hot ones."""
        shares = {function: self.functions[function]} if function else self._shares
        excerpts = self.with_inlined(shares) if function else self.excerpts
        counts = Counter(
            _INLINED if call.inlined else _OUTSIDE if call.lacks_body else _MISSED
            for call in self.calls(excerpts)
        )
        for (file, line), done in self._loops.items():
            is_hot = self._within(excerpts, file, line)
            counts["vectorised loops" if done else "missed loops"] += is_hot
        return (
            {name: math.log1p(counts[name]) for name in _COUNTED}
            | {"hottest function": max(shares.values(), default=0.0)}
            | instruction_mix(self._bodies, shares)
        )


def describe(target: Target, surveys: dict[str, Survey]) -> Context:
    views = {unit: UnitView(target, unit, survey) for unit, survey in surveys.items()}
    whole = {"own time": target.spots.own_share, "hot units": math.log(len(target.hot))}
    facts = {unit_scope(unit): view.facts() | whole for unit, view in views.items()}
    means: Counter[str] = Counter()
    for unit in views:
        weight = target.hot[unit] / sum(target.hot[other] for other in views)
        means.update({name: weight * value for name, value in facts[unit_scope(unit)].items()})
    facts[PROGRAM] = dict(means)
    for unit, view in views.items():
        facts |= {function_scope(unit, name): view.facts(name) | whole for name in view.functions}
    excerpts = list(dict.fromkeys(e for view in views.values() for e in view.excerpts))
    rounded = {scope: {n: round(x, 3) for n, x in found.items()} for scope, found in facts.items()}
    return Context(read_excerpts(target.builder.workspace.tree, excerpts), excerpts, rounded)

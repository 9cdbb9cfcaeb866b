"""Describes the hot code to the policy: its text, and what the compiler made of it."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

from wt_build.decisions import PROGRAM, unit_scope
from wt_build.search.context import Context, Excerpt
from wt_build.toolchain.assembly import instruction_mix
from wt_build.toolchain.remarks import Remark, parse_remarks, parse_vectorising
from wt_build.toolchain.symbols import demangled
from wt_build.tuning.subject import Subject
from wt_build.tuning.survey import Survey

_MOST_FUNCTIONS, _MOST_DEFINITIONS, _HOT_FUNCTION = 6, 24, 0.03
_EXCERPT_LINES, _CODE_CHARACTERS = 80, 8000
_COUNTED = (
    "inlined calls",
    "calls out of the unit",
    "missed inlining",
    "vectorised loops",
    "missed loops",
)
_DEFINITION = re.compile(
    r"^(?![\s#/*])[^\n;(]{0,200}?\b(\w{1,200})\s?\("
    # Parameters as they are written today, or in the old style.
    r"(?:[^;{}]{0,2000}\{|[\w\s,]{0,400}\)\n(?:[ \t].*\n|\w[^\n(]*;.*\n){1,40}\{)",
    re.MULTILINE,
)


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""


def find_definitions(text: str) -> dict[str, tuple[int, int]]:
    """The lines of each function that starts at the margin, going by layout alone."""
    found: dict[str, tuple[int, int]] = {}
    line, position = 1, 0
    for match in _DEFINITION.finditer(text):
        line += text.count("\n", position, match.start())
        position, end = match.start(), text.find("\n", match.end())
        rest = text[match.end() : end if end >= 0 else None]
        if rest.count("}") <= rest.count("{"):
            end = text.find("\n}", match.end()) + 1 or len(text)
        last = line + text.count("\n", position, end if end >= 0 else None)
        found.setdefault(match[1], (line, last))
    return found


def read_excerpts(root: Path, excerpts: Iterable[Excerpt]) -> str:
    lines_of = cache(lambda path: _text(root / path).split("\n"))
    parts = ("\n".join(lines_of(e.path)[e.first - 1 : e.last][:_EXCERPT_LINES]) for e in excerpts)
    return "\n".join(parts)[:_CODE_CHARACTERS]


def _identifier(name: str) -> str:
    """`int ns::Type<T>::get(int)` is defined as `get`."""
    return ["", *re.findall(r"\w+", re.sub(r"<.*>", "", name).partition("(")[0])][-1]


class UnitView:
    def __init__(self, subject: Subject, unit: str, survey: Survey) -> None:
        workspace, record, spots = subject.workspace, subject.units[unit], subject.spots
        self.named: Callable[[str], str] = cache(
            lambda file: workspace.shown(workspace.host(file, record.cwd))
        )
        self._survey, self._remarks = survey, parse_remarks(survey.remarks)
        total = spots.weights.total() or 1
        ranked = {name: spots.weights[unit, name] / total for name in spots.functions_of(unit)}
        first = list(ranked.items())[:_MOST_FUNCTIONS]
        self._shares = {name: share for name, share in first if share >= _HOT_FUNCTION} or dict(
            first
        )
        spelled = [record.source or "", *(remark.file for remark in self._remarks)]
        files = [
            f for f in dict.fromkeys(map(self.named, spelled)) if not f.startswith(("/", ".."))
        ]
        definitions = {
            name: Excerpt(file, *lines)
            for file in reversed(files)
            for name, lines in find_definitions(_text(workspace.tree / file)).items()
        }
        self.excerpts = self._with_inlined(definitions) or [
            Excerpt(f, 1, 1 << 20) for f in files[:1]
        ]

    def _within(self, excerpts: Iterable[Excerpt], file: str, line: int) -> bool:
        return any(e.first <= line <= e.last and e.path == self.named(file) for e in excerpts)

    def _with_inlined(self, definitions: dict[str, Excerpt]) -> list[Excerpt]:
        names = list(dict.fromkeys(map(_identifier, demangled(list(self._shares)))))
        for name in names:  # It grows as it is read, nearest first.
            if name in definitions and len(names) < _MOST_DEFINITIONS:
                inside = (r for r in self._remarks if self._within([definitions[name]], *r[:2]))
                callees = dict.fromkeys(_identifier(r.callee) for r in inside if r.inlined)
                names += [callee for callee in callees if callee not in names]
        return [definitions[name] for name in names if name in definitions]

    def calls(self) -> list[Remark]:
        """GCC's last word on each call in the hot code."""
        inside = (r for r in self._remarks if self._within(self.excerpts, *r[:2]))
        return list({remark[:3]: remark for remark in inside}.values())

    def facts(self) -> dict[str, float]:
        counts = Counter(
            "inlined calls"
            if call.inlined
            else "calls out of the unit"
            if "not available" in call.reason
            else "missed inlining"
            for call in self.calls()
        )
        for (file, line), done in parse_vectorising(self._survey.remarks).items():
            counts["vectorised loops" if done else "missed loops"] += self._within(
                self.excerpts, file, line
            )
        return (
            {name: math.log1p(counts[name]) for name in _COUNTED}
            | {"hottest function": max(self._shares.values(), default=0.0)}
            | instruction_mix(self._survey.assembly, self._shares)
        )


def describe(subject: Subject, surveys: dict[str, Survey]) -> Context:
    views = {unit: UnitView(subject, unit, survey) for unit, survey in surveys.items()}
    whole = {"own time": subject.spots.own_share, "hot units": math.log(len(subject.hot))}
    facts = {unit_scope(unit): view.facts() | whole for unit, view in views.items()}
    means: Counter[str] = Counter()
    for unit in views:
        weight = subject.hot[unit] / sum(subject.hot[other] for other in views)
        means.update({name: weight * value for name, value in facts[unit_scope(unit)].items()})
    facts[PROGRAM] = dict(means)
    excerpts = list(dict.fromkeys(e for view in views.values() for e in view.excerpts))
    rounded = {scope: {n: round(x, 3) for n, x in found.items()} for scope, found in facts.items()}
    return Context(read_excerpts(subject.workspace.tree, excerpts), excerpts, rounded)

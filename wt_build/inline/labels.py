"""Matches a unit's remarks to its call sites.

Preprocessed text keeps lines but not columns, so calls and remarks meet by file, line and callee.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from wt_build.inline.sites import Site
from wt_build.toolchain.remarks import Remark

NO_DECISION = "removed or folded before inlining"
AMBIGUOUS = "calls that share a line and column were decided differently"
NOT_DIRECT = "inlined, but not a direct call in the source"


class Labelled(NamedTuple):
    site: Site
    # As the compiler gives them. The column is 0 where it said nothing.
    line: int
    column: int
    inlined: bool | None
    # Why there is no label, if there is none.
    reason: str = ""


def label_sites(sites: Iterable[Site], remarks: Iterable[Remark]) -> Iterator[Labelled]:
    """Silence is never a negative: the compiler has to have refused the call."""
    said: dict[tuple[str, int, str], list[Remark]] = defaultdict(list)
    for remark in remarks:
        said[os.path.basename(remark.file), remark.line, remark.callee].append(remark)
    lines: dict[tuple[str, int, str, str], list[Site]] = defaultdict(list)
    for site in sites:
        file = os.path.basename(site.file)
        # GCC gives a call in an argument list the place of the call around it.
        places = (at for at in (site.line, *site.outer_lines) if (file, at, site.callee) in said)
        lines[file, next(places, site.line), site.callee, site.caller].append(site)
    for (file, line, callee, caller), calls in lines.items():
        yield from _label_line(calls, line, _decisive(said.get((file, line, callee), []), caller))

    matched = {key[:3] for key in lines}
    for key, unmatched in said.items():
        if key not in matched and (found := next((r for r in unmatched if r.inlined), None)):
            site = Site(found.file, found.line, "", found.callee, problem=NOT_DIRECT)
            yield Labelled(site, found.line, found.column, True)


def _decisive(remarks: list[Remark], caller: str) -> list[Remark]:
    """The remarks on one copy of the line: the caller's own, if it was not inlined away first."""
    final = [remark for remark in remarks if remark.inlined or not remark.early]
    if not final:
        return remarks
    by_caller: dict[str, list[Remark]] = defaultdict(list)
    for remark in final:
        by_caller[remark.caller].append(remark)
    if caller in by_caller:
        return by_caller[caller]
    copies = sorted(by_caller.values(), key=lambda copy: any(remark.inlined for remark in copy))
    return copies[len(copies) // 2]


def _label_line(calls: list[Site], line: int, remarks: list[Remark]) -> Iterator[Labelled]:
    columns = sorted({remark.column for remark in remarks})
    reachable = [call for call in calls if call.reachable]
    decided = calls if len(columns) == len(calls) or not reachable else reachable
    verdicts: dict[Site, tuple[int, bool | None]] = {}
    if len(columns) == len(decided):
        inlined = {remark.column for remark in remarks if remark.inlined}
        verdicts = {call: (at, at in inlined) for call, at in zip(decided, columns, strict=True)}
    elif remarks:  # Calls from one macro, or in one argument list, share a column.
        outcomes = Counter(remark.inlined for remark in remarks)
        is_mixed = outcomes[False] and 0 < outcomes[True] < len(decided)
        verdicts = dict.fromkeys(decided, (columns[0], None if is_mixed else outcomes[True] > 0))
    for call in calls:
        column, verdict = verdicts.get(call, (0, None))
        reason = "" if verdict is not None else AMBIGUOUS if call in verdicts else NO_DECISION
        yield Labelled(call, line, column, verdict, reason)

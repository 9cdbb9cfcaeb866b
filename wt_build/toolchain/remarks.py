"""Parses inlining remarks from GCC (`-fopt-info-inline-all-internals`) and from Clang.

Clang's are read as printed (`-Rpass=inline`) and as saved (`-fsave-optimization-record`).
"""

import re
from typing import NamedTuple

from wt_build.toolchain.clang.records import as_printed


class Remark(NamedTuple):
    """One decision about one copy of a call. Names are as in the source, without clone suffixes."""

    file: str
    line: int
    column: int
    caller: str
    callee: str
    inlined: bool
    reason: str
    # From GCC's early inliner, whose refusals the later one may overturn.
    early: bool = False

    @property
    def lacks_body(self) -> bool:
        return "not available" in self.reason


_LOCATED = re.compile(r"(.+?):(\d+):(\d+): (?:optimized|missed|remark|note): +(.*)")
# GCC follows each name with /ID. C++ names hold spaces, and slashes too (`operator/`).
_CALLER, _CALLEE = r"(?P<caller>.+?)/\d+", r"(?P<node>(?P<callee>.+?)/\d+)"
_CLANG_PAIR = r"'?(?P<callee>[^' ]+)'? {} into '?(?P<caller>[^' :]+)'?"
_CLANG_REASON = r":? ?(?:with |because )?(?P<reason>.*?)(?: at callsite .*)?(?: \[-Rpass.*)?$"
# Each form with whether it means inlined, and whether it is early.
_FORMS = [
    (re.compile(pattern), inlined, early)
    for pattern, inlined, early in [
        (rf"not inlinable: {_CALLER} -> {_CALLEE}, (?P<reason>.*)", False, False),
        (rf"will not early inline: {_CALLER}->{_CALLEE},? (?P<reason>.*)", False, True),
        (rf"Inlining {_CALLEE} into {_CALLER}(?: \((?P<reason>\w+)\))?\.", True, True),
        (rf"Inlined {_CALLEE} into {_CALLER} (?:which )?(?P<reason>.*)", True, False),
        (_CLANG_PAIR.format("inlined") + _CLANG_REASON, True, False),
        (_CLANG_PAIR.format("(?:not|is not|will not be) inlined") + _CLANG_REASON, False, False),
    ]
]
_PERFORMED = re.compile(rf"Inlining {_CALLEE} to {_CALLER} with frequency(?P<reason>)")
_SILENT_REASON = "inlined into all its callers, so that the function itself is not needed"
_CLONE_SUFFIX = re.compile(r"(?:\.(?:part|isra|constprop|cold|localalias|lto_priv|llvm|\d+))+$")
_LOOP = re.compile(
    r"^(.+?):(\d+):\d+: (?:(optimized: loop vectorized|remark: vectorized loop)"
    r"|missed: couldn't vectorize loop|remark: loop not vectorized)",
    re.M,
)


def parse_vectorising(text: str) -> dict[tuple[str, int], bool]:
    """Whether any copy of the loop at each file and line was vectorised."""
    found = sorted(_LOOP.findall(text), key=lambda row: row[2])
    return {(file, int(line)): bool(done) for file, line, done in found}


def parse_remarks(text: str) -> list[Remark]:
    """The decisions about calls in the source, in order. Every other line is ignored."""
    decided: list[tuple[Remark, str]] = []
    performed: list[tuple[Remark, str]] = []
    for line in as_printed(text) if text.startswith("--- !") else text.splitlines():
        located = _LOCATED.match(line)
        if not located:
            continue
        for form, inlined, early in [*_FORMS, (_PERFORMED, True, False)]:
            if found := form.match(located[4]):
                # GCC wrote the call to `f.part.0` itself, when it split f in two.
                if ".part." not in found["callee"]:
                    names = (_CLONE_SUFFIX.sub("", found[name]) for name in ("caller", "callee"))
                    place = located[1], int(located[2]), int(located[3])
                    reason = found["reason"] or ("early inlining" if early else _SILENT_REASON)
                    remark = Remark(*place, next(names), next(names), inlined, reason, early)
                    node = found.groupdict().get("node", "")
                    (performed if form is _PERFORMED else decided).append((remark, node))
                break
    return _with_silent_inlining(decided, performed)


def _with_silent_inlining(
    decided: list[tuple[Remark, str]], performed: list[tuple[Remark, str]]
) -> list[Remark]:
    """GCC refuses a large function that is called once, and then inlines it with no remark.

    All that shows is the note made as a body is copied. Each remark comes with the callee's node.
    """

    def call(remark: Remark) -> tuple[object, ...]:
        return remark.file, remark.line, remark.column, remark.callee

    announced = [(remark, node) for remark, node in decided if remark.inlined]
    nodes = {node for _, node in performed} - {node for r, node in announced if not r.early}
    calls = {call(remark) for remark, _ in performed} - {call(remark) for remark, _ in announced}
    remarks = [
        remark._replace(inlined=True, reason=_SILENT_REASON)
        if not (remark.inlined or remark.early) and (node in nodes or call(remark) in calls)
        else remark
        for remark, node in decided
    ]
    calls -= {call(remark) for remark in remarks if remark.inlined}
    return remarks + [remark for remark, _ in performed if call(remark) in calls]

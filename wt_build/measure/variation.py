"""Explains why two runs of the same build gave different outputs, and what to do about it."""

import itertools
import operator

from wt_build.measure.outputs import NUMBER, STDOUT, Outputs, Tolerance

_MOST_PAIRS, _MOST_NAMES, _LONGEST_LINE = 3, 5, 160
_ROUNDING = Tolerance(1e-6, 1e-12)
_CHECK = "judge each run with --check CMD, which gets its standard output as input"


def _shown(line: bytes, other: bytes) -> str:
    """Around the first difference."""
    same = sum(1 for _ in itertools.takewhile(bool, map(operator.eq, line, other, strict=False)))
    start = max(0, same - _LONGEST_LINE // 2)
    text = line[start : start + _LONGEST_LINE].decode(errors="replace")
    return "..." * bool(start) + "".join(c if c.isprintable() else " " for c in text)


def _advice(name: str, first: list[bytes], second: list[bytes]) -> str:
    if first != second and sorted(first) == sorted(second):
        return "Only the order of the lines differs. Sort them in the command, as with `| sort`."
    ours, theirs = (NUMBER.split(b"\n".join(lines)) for lines in (first, second))
    only_numbers = first != second and [p.strip() for p in ours[::2]] == [
        p.strip() for p in theirs[::2]
    ]
    if only_numbers and all(map(_ROUNDING.accepts, ours[1::2], theirs[1::2], strict=True)):
        return "Only the last digits of fractions differ. Allow that with --tolerance 1e-6."
    if name != STDOUT:
        return f"Name the files that matter with --output, or {_CHECK}."
    if only_numbers:
        return f"If those are timings, match them with --metric or --guard, or {_CHECK}."
    return f"Filter such lines out in the command, as with `| grep -v`, or {_CHECK}."


def explain(differing: list[str], first: Outputs, second: Outputs) -> str:
    name = STDOUT if STDOUT in differing else differing[0]
    texts = [outputs.starts.get(name, b"") for outputs in (first, second)]
    ours, theirs = ([] if b"\0" in b"".join(texts) else text.splitlines() for text in texts)
    pairs = (
        pair for pair in itertools.zip_longest(ours, theirs, fillvalue=b"") if pair[0] != pair[1]
    )
    names = ", ".join(differing[:_MOST_NAMES])
    lines = [f"the workload's output varies between runs of the same build ({names})."]
    for one, other in itertools.islice(pairs, _MOST_PAIRS):
        lines += [f"  - {_shown(one, other)}", f"  + {_shown(other, one)}"]
    return "\n".join([*lines, _advice(name, ours, theirs)])

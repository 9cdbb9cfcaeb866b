"""Formats the results of the `inline` commands as lines of text."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

_SHOWN_FEATURES = 15
_HEADINGS = ["sites", "inlined", "ROC-AUC", "PR-AUC", "F1", "visible", "errors", "rule's errors"]


def harvest_lines(summary: Mapping[str, Any], output: Path) -> Iterator[str]:
    yield (
        f"{output}: {summary['sites']:,} call sites from {summary['units']:,} unit(s), "
        f"{summary['inlined']:,} inlined; {summary['coverage']:.1%} of labelled calls got features"
    )
    for key, what in [
        ("skipped_units", "unit(s) skipped"),
        ("without_features", "call(s) without features"),
        ("without_label", "call(s) without a label"),
    ]:
        yield from (f"  {count:,} {what}: {reason}" for reason, count in summary[key].items())


def figure_table(subject: str, results: Mapping[str, Mapping[str, Any]]) -> Iterator[str]:
    """A Markdown table. The last three columns are for the calls whose body is visible."""
    rows = [[subject, *_HEADINGS], *([name, *_cells(each)] for name, each in results.items())]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    for name, *cells in rows:
        padded = map(str.rjust, cells, widths[1:], strict=True)
        yield f"| {' | '.join([name.ljust(widths[0]), *padded])} |"


def _cells(figures: Mapping[str, Any]) -> list[str]:
    visible = figures.get("visible", {})
    values = [figures[key] for key in ("sites", "inlined", "roc_auc", "pr_auc", "f1")]
    values += [visible.get("sites"), visible.get("errors"), visible.get("rule", {}).get("errors")]
    return ["-" if v is None else f"{v:,}" if isinstance(v, int) else f"{v:.3f}" for v in values]


def evaluation_lines(figures: Mapping[str, Any]) -> Iterator[str]:
    projects = figures["projects"]
    pooled = {"(pooled)": figures} if len(projects) > 1 else {}
    yield from figure_table("project", projects | pooled)
    yield 'Errors are on calls with a visible body. The rule: "static and small, or called once".'


def training_lines(summary: Mapping[str, Any]) -> Iterator[str]:
    yield (
        f"{summary['model']}: contract {summary['contract']}, {summary['sites']:,} call sites, "
        f"threshold {summary['threshold']:.3f}"
    )
    yield "\nMost important features:"
    for name, share in list(summary["importance"].items())[:_SHOWN_FEATURES]:
        yield f"  {share:5.1f}%  {name}"
    if summary["held_out"]:
        yield "\nEach project, held out:"
        yield from evaluation_lines(summary["held_out"])

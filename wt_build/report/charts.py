"""The report's charts, as SVG whose colours follow the page's light or dark theme."""

import io
import re
import warnings
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wt_build.measure.statistics import Speedup
from wt_build.pipeline.search.history import History

# Stand-ins, which are replaced by the page's variables.
_INK, _MUTED, _ACCENT, _GRID = "#010101", "#020202", "#030303", "#040404"
_VARIABLES = {_INK: "ink", _MUTED: "muted", _ACCENT: "accent", _GRID: "line"}
_LONGEST_LABEL = 52
_STYLE: Any = (
    dict.fromkeys(("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), _INK)
    | dict.fromkeys(("axes.edgecolor", "grid.color", "xtick.color", "ytick.color"), _GRID)
    | dict.fromkeys(("axes.spines.top", "axes.spines.right", "legend.frameon"), False)
    | {"svg.fonttype": "none", "text.parse_math": False, "font.size": 9.5, "axes.axisbelow": True}
)
matplotlib.rcParams.update(_STYLE)


def _axes(height: float, width: float = 9.0) -> Axes:
    return Figure((width, height), layout="constrained").subplots()


def _svg(axes: Axes) -> str:
    drawn = io.StringIO()
    assert isinstance(axes.figure, Figure)
    # The browser sets the text, so a glyph that the library's font lacks does no harm.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        axes.figure.savefig(drawn, format="svg", transparent=True, metadata=no_metadata)
    svg = drawn.getvalue()
    return re.sub(
        "|".join(_VARIABLES), lambda m: f"var(--{_VARIABLES[m[0]]})", svg[svg.index("<svg") :]
    )


def _label(text: str) -> str:
    text = "".join(character if character.isprintable() else "?" for character in text)
    return text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…"


def intervals(rows: list[tuple[str, Speedup, bool]], title: str) -> str:
    """Each row has its label, its figure, and whether it stands out."""
    axes = _axes(0.75 + 0.29 * len(rows))
    for place, (_, gain, stands_out) in enumerate(rows):
        colour = _ACCENT if stands_out else _MUTED
        axes.barh(place, gain.ratio - 1, 0.6, left=1, color=colour, alpha=0.3)
        axes.plot([gain.low, gain.high], [place, place], color=colour, linewidth=2)
        axes.plot(gain.ratio, place, "o", color=colour, markersize=5)
        axes.annotate(
            f"{gain.ratio:.3f}", (max(gain.high, 1), place), (8, -3.5), textcoords="offset points"
        )
    axes.set_yticks(range(len(rows)), [_label(label) for label, _, _ in rows])
    axes.axvline(1, color=_MUTED, linewidth=0.8)
    axes.use_sticky_edges = False
    axes.margins(x=0.1)
    axes.set(xlabel=title, ylim=(len(rows) - 0.4, -0.6))
    axes.grid(axis="x")
    return _svg(axes)


def progress(history: History) -> str:
    axes = _axes(2.7, 4.5)
    axes.plot(*zip(*history.trials, strict=True), ".", color=_MUTED, alpha=0.5, label="a trial")
    incumbents = [(0.0, 1.0), *history.incumbents]
    steps = zip(*incumbents, (history.seconds, incumbents[-1][1]), strict=True)
    axes.step(*steps, where="post", color=_ACCENT, linewidth=2, label="the incumbent")
    axes.set(xlabel="seconds of tuning", ylabel="the search's guess at the gain")
    axes.legend(loc="lower right")
    axes.grid(axis="y")
    return _svg(axes)


def distributions(figures: dict[str, list[float]], title: str) -> str:
    axes = _axes(2.7, 4.5)
    runs = {name: np.array(values) for name, values in figures.items()}
    bins = np.histogram_bin_edges(np.concatenate(list(runs.values())), 40).tolist()
    for (name, times), colour in zip(runs.items(), (_MUTED, _ACCENT), strict=False):
        axes.hist(times, bins, color=colour, alpha=0.75, label=name)
    axes.margins(y=0.35)
    axes.set(xlabel=title, ylabel="runs")
    axes.yaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    axes.legend(loc="upper center")
    return _svg(axes)

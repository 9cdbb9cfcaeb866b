"""The report: one HTML file that needs nothing else."""

from markupsafe import Markup

from wt_build.pipeline.review import TUNED, Review
from wt_build.report import charts
from wt_build.report.explain import part_in_words
from wt_build.resources import render_template
from wt_build.settings import GOOGLE_BENCHMARK, INSTRUCTIONS


def _runs(review: Review) -> tuple[dict[str, list[float]], str]:
    """In the unit of what was tuned, and that unit's name."""
    settings, metric = review.settings, review.settings.metric.lower()
    scale, power, title = 1e3, 1, "milliseconds for a run"
    if settings.objective == "size":
        pass
    elif metric == INSTRUCTIONS:
        scale, title = 1e-6, "millions of instructions for a run"
    elif metric == GOOGLE_BENCHMARK:
        scale, title = 1e6, "microseconds, the benchmarks' geometric mean"
    elif metric:
        scale, power = 1, -1 if settings.higher_is_better else 1
        title = f"the printed figure ({'higher' if power < 0 else 'lower'} is better)"
    elif settings.serve:
        title = "milliseconds of the server's CPU time"
    return {
        name: [scale * cost**power for cost in costs] for name, costs in review.costs.items()
    }, title


def render_page(review: Review) -> str:
    by_size = review.settings.objective == "size"
    unit = "times as small as" if by_size else "speedup over"
    ranked = sorted(review.builds.items(), key=lambda pair: -(pair[1].gain or (0,))[0])
    parts = [(part_in_words(part), build) for part, build in review.contributions.items()]
    parts.sort(key=lambda pair: -(pair[1].gain or (0,))[0])
    idle = [name for name, build in parts if build.gain and build.gain.low == build.gain.high == 1]
    parts = [(name, build) for name, build in parts if name not in idle]
    drawn = {
        "builds": charts.intervals(
            [(name, build.gain, name == TUNED) for name, build in ranked if build.gain],
            f"{unit} the project's own flags, with its 95% interval",
        ),
        "timings": charts.distributions(*_runs(review)),
    }
    if measured := [(name, build.gain, build.gain.low > 1) for name, build in parts if build.gain]:
        drawn["parts"] = charts.intervals(measured, f"{unit} the same build without it")
    if review.suite:
        rows = [(name, gain, gain.low > 1) for name, gain in review.suite]
        drawn["suite"] = charts.intervals(rows, "times as good as the project's own build")
    if review.history and review.history.trials:
        drawn["progress"] = charts.progress(review.history)
    values = {"review": review, "by_size": by_size, "builds": ranked, "parts": parts, "idle": idle}
    svgs = {name: Markup(svg) for name, svg in drawn.items()}
    values |= {"tuned": review.builds.get(TUNED), "charts": svgs}
    return render_template("report.html.j2", values)

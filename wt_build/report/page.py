"""The report: one HTML file that needs nothing else."""

from markupsafe import Markup

from wt_build.pipeline.review import TUNED, Review
from wt_build.report import charts
from wt_build.report.explain import part_in_words
from wt_build.resources import render_template


def render_page(review: Review) -> str:
    by_size = review.settings.objective == "size"
    unit = "times as small as" if by_size else "speedup over"
    ranked = sorted(review.builds.items(), key=lambda pair: -(pair[1].gain or (0,))[0])
    parts = [(part_in_words(part), build) for part, build in review.contributions.items()]
    parts.sort(key=lambda pair: -(pair[1].gain or (0,))[0])
    drawn = {
        "builds": charts.intervals(
            [(name, build.gain, name == TUNED) for name, build in ranked if build.gain],
            f"{unit} the project's own flags, with its 95% interval",
        ),
        "timings": charts.distributions(review.seconds),
    }
    if measured := [(name, build.gain, build.gain.low > 1) for name, build in parts if build.gain]:
        drawn["parts"] = charts.intervals(measured, f"{unit} the same build without it")
    if review.history and review.history.trials:
        drawn["progress"] = charts.progress(review.history)
    values = {"review": review, "by_size": by_size, "builds": ranked, "parts": parts}
    svgs = {name: Markup(svg) for name, svg in drawn.items()}
    values |= {"tuned": review.builds.get(TUNED), "charts": svgs}
    return render_template("report.html.j2", values)

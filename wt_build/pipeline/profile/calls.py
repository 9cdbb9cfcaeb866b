"""The calls in the hot code, with the compiler's decision on inlining each and the predictor's."""

from typing import NamedTuple

from wt_build.build.recording import rerun
from wt_build.core.errors import UserError
from wt_build.pipeline.profile.context import UnitView
from wt_build.pipeline.profile.survey import survey_units
from wt_build.pipeline.profile.target import Target
from wt_build.toolchain.remarks import Remark

_MOST_CALLS, _MOST_OF_ONE_CALLEE = 12, 2


class HotCall(NamedTuple):
    """`probability` is None where the predictor lacks CatBoost or cannot read the call."""

    file: str
    remark: Remark
    probability: float | None
    predicted: bool | None


def _predictions(
    target: Target, unit: str
) -> dict[tuple[int, str], tuple[float | None, bool | None]]:
    record, workspace = target.units[unit], target.builder.workspace
    if record.call.sources[0].language != "c":
        return {}
    # Preprocessed in the workspace, where generated headers exist too.
    text = workspace.new_folder() / "unit.c"
    rerun(workspace, record, [*record.call.without_outputs(), "-E", "-o", str(text)])
    options = [n for n in record.call.names if n.startswith(("-fP", "-fp", "-std", "-fvis"))]
    try:
        from wt_build.inline.model import Model
        from wt_build.inline.predict import predict_file

        found = predict_file(text, Model.shipped("all"), [record.compiler], options)
    except UserError, FileNotFoundError:
        return {}
    return {(p.line, p.callee): (p.probability, p.inline) for p in found}


def hot_calls(target: Target) -> list[HotCall]:
    """Under the project's own flags. Calls of hot functions come first, and library calls last."""
    time_in = {name: weight for (_, name), weight in target.spots.weights.items()}
    calls = []
    for unit, survey in survey_units(target.builder.workspace, target, False).items():
        view, predicted = UnitView(target, unit, survey), _predictions(target, unit)
        for remark in view.calls(view.excerpts):
            prediction = predicted.get((remark.line, remark.callee), (None, None))
            calls.append(HotCall(view.named(remark.file), remark, *prediction))
    calls.sort(key=lambda c: (-time_in.get(c.remark.callee, 0), c.remark.lacks_body))
    listed: list[HotCall] = []
    for call in calls:
        alike = sum(other.remark.callee == call.remark.callee for other in listed)
        if alike < _MOST_OF_ONE_CALLEE and len(listed) < _MOST_CALLS:
            listed.append(call)
    return listed

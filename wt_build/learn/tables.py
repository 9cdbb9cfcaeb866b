"""The figures of an evaluation, and the table of flag influence."""

import math
import statistics
from collections import defaultdict
from typing import Any

from scipy import stats

from wt_build.core.decisions import kind_of
from wt_build.learn.ablations import POLICY, UNTRAINED, Outcomes
from wt_build.learn.effects import Choice, estimate_effects, observations
from wt_build.learn.records import Batch

_CLEAR_EFFECT = 0.01


def over_seeds(ratios: dict[tuple[str, int], float]) -> list[float]:
    """The geometric mean over workloads, then its 95% interval from the spread between seeds."""
    by_workload = defaultdict(list)
    for (workload, _), ratio in ratios.items():
        by_workload[workload].append(math.log(ratio))
    mean = statistics.mean(map(statistics.mean, by_workload.values()))
    if not (freedom := len(ratios) - len(by_workload)):
        return [math.exp(mean)]
    variance = statistics.mean(map(statistics.variance, by_workload.values())) / len(ratios)
    margin = stats.t.ppf(0.975, freedom) * math.sqrt(variance)
    return [math.exp(value) for value in (mean, mean - margin, mean + margin)]


def _reading(figure: list[float]) -> str:
    low, high = figure[1:] or (0, math.inf)
    return "better" if low > 1 else "worse" if high < 1 else "no clear difference"


def variant_rows(outcomes: Outcomes) -> list[dict[str, Any]]:
    rows = []
    for name, found in outcomes.items():
        row: dict[str, Any] = {
            "variant": name,
            "at a quarter": over_seeds({key: outcome.early for key, outcome in found.items()}),
            "at the end": over_seeds({key: outcome.final for key, outcome in found.items()}),
            "trials": round(statistics.mean(outcome.trials for outcome in found.values())),
        }
        if POLICY in outcomes and name != POLICY:
            ratio = over_seeds({k: o.final / outcomes[POLICY][k].final for k, o in found.items()})
            row |= {"over the policy": ratio, "which is": _reading(ratio)}
        rows.append(row)
    return rows


def warm_start_rows(outcomes: Outcomes) -> list[dict[str, Any]]:
    """The policy against what an untrained one reaches in the whole budget."""
    warm, cold = outcomes.get(POLICY, {}), outcomes.get(UNTRAINED, {})
    groups = {name: [k for k in warm if k[0] == name] for name, _ in warm} | {"all": list(warm)}
    return [
        {
            "workload": name,
            "untrained, at the end": over_seeds({k: cold[k].final for k in keys})[:1],
            "untrained at a quarter, over that": over_seeds(
                {k: cold[k].early / cold[k].final for k in keys}
            ),
            "policy at a quarter, over that": over_seeds(
                {k: warm[k].early / cold[k].final for k in keys}
            ),
            "policy at the end, over that": over_seeds(
                {k: warm[k].final / cold[k].final for k in keys}
            ),
        }
        for name, keys in groups.items()
        if warm and cold
    ]


def influence_rows(batches: list[Batch]) -> list[dict[str, Any]]:
    """Each choice's effect near a good recipe, the most gain over all workloads first."""
    by_workload = defaultdict(list)
    for batch in batches:
        by_workload[batch.workload].append(batch)
    effects: dict[Choice, list[float]] = defaultdict(list)
    for alike in by_workload.values():
        strongest: dict[Choice, float] = {}
        by_scope = observations(alike, ("near", "tuner"))
        # One function's gain is no measure of the workload's.
        for seen in (seen for scope, seen in by_scope.items() if kind_of(scope) != "function"):
            for choice, effect in estimate_effects(seen).items():
                strongest[choice] = max(effect, strongest.get(choice, 0.0), key=abs)
        for choice, effect in strongest.items():
            effects[choice].append(effect)
    ranked = sorted(effects.items(), key=lambda pair: -sum(max(0.0, effect) for effect in pair[1]))
    return [
        {
            "choice": "=".join(choice),
            "workloads": len(found),
            "faster": sum(effect > _CLEAR_EFFECT for effect in found),
            "slower": sum(effect < -_CLEAR_EFFECT for effect in found),
            "best": [math.exp(max(found))],
            "worst": [math.exp(min(found))],
        }
        for choice, found in ranked
    ]

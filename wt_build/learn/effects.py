"""What each single choice did to one program, judged from records that make several at once."""

import statistics
import warnings
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from msgspec.structs import replace
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Lasso

from wt_build.core.decisions import Candidate, kind_of, unit_of, unit_scope
from wt_build.learn.records import Batch, Record

type Choice = tuple[str, str]
type Observation = tuple[list[Choice], Record]
_BETTER = 0.7
_LEAST_NOISE, _STANDARD_ERRORS = 0.004, 2.0


def _about_median(seen: list[Observation]) -> list[Observation]:
    """A function's records share the luck of the few profiled runs that they are compared with."""
    median = statistics.median(record.log_ratio for _, record in seen)
    return [(added, replace(r, log_ratio=r.log_ratio - median)) for added, r in seen]


def observations(batches: Iterable[Batch], samplers: Iterable[str]) -> dict[str, list[Observation]]:
    """The choices that each sample added to its centre, by the scope that it was judged at."""
    found, wanted = defaultdict(list), set(samplers)
    centres: dict[Candidate, int] = {}
    for batch in batches:
        for record in batch.records:
            if record.scope and record.sampler in wanted and not record.rejected:
                added = sorted(d[1:] for d in record.changes - batch.centres[record.centre])
                is_site = kind_of(record.scope) == "site"
                scope = unit_scope(unit_of(record.scope)) if is_site else record.scope
                # A centre's number means nothing outside its batch.
                centre = centres.setdefault(batch.centres[record.centre], len(centres))
                found[scope].append((added, replace(record, centre=centre)))
    return {
        scope: _about_median(seen) if kind_of(scope) == "function" else seen
        for scope, seen in found.items()
    }


def estimate_effects(seen: list[Observation]) -> dict[Choice, float]:
    """Log speedups, by a lasso that leaves 0 wherever the noise could explain an effect."""
    effects = dict.fromkeys(sorted({choice for added, _ in seen for choice in added}), 0.0)
    # A sample that left the code as it was clears all its choices at once.
    idle = {(r.centre, r.scope, choice) for added, r in seen if not r.noise for choice in added}
    active = [([c for c in added if (r.centre, r.scope, c) not in idle], r) for added, r in seen]
    active = [(added, record) for added, record in active if added]
    if len(active) < 2:
        return effects
    choices = sorted({choice for added, _ in active for choice in added})
    held = np.array([[choice in added for choice in choices] for added, _ in active], float)
    # Choices that were never apart share their effect. The lasso would give it to the first.
    made, column, sharing = np.unique(held, axis=1, return_inverse=True, return_counts=True)
    edges = np.array([record.log_ratio for _, record in active])
    noise = max(_LEAST_NOISE, float(np.median([record.noise for _, record in active])))
    lengths = np.sqrt(made.sum(axis=0))
    # With unit columns, a choice enters once its effect is that many standard errors.
    lasso = Lasso(alpha=_STANDARD_ERRORS * noise / len(active), fit_intercept=False, tol=1e-3)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        lasso.fit(made / lengths, edges)
    # Two losses seldom add up, and the fit would credit a bystander with the difference. So a
    # choice gains no more than the better records that hold it did, and likewise for a loss.
    seen_with = np.where(made > 0, edges[:, None], np.nan)
    low, high = np.nanquantile(seen_with, [1 - _BETTER, _BETTER], axis=0, method="nearest")
    bounded = np.clip(lasso.coef_ / lengths, np.minimum(low, 0), np.maximum(high, 0))
    return effects | dict(zip(choices, (bounded / sharing)[column].tolist(), strict=True))

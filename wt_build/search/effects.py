"""What each single choice did to one program, judged from records that make several at once."""

import warnings
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Lasso

from wt_build.decisions import PROGRAM, unit_of, unit_scope
from wt_build.search.records import Batch, Record

Choice = tuple[str, str]
Observation = tuple[list[Choice], Record]
# One very slow record must not outweigh the rest.
_LARGEST_EDGE = 0.25
_LEAST_NOISE, _STANDARD_ERRORS = 0.004, 2.0


def observations(batches: Iterable[Batch], samplers: Iterable[str]) -> dict[str, list[Observation]]:
    """The choices that each sample added to its centre, by the unit that it was drawn for."""
    found, wanted = defaultdict(list), set(samplers)
    for batch in batches:
        for record in batch.records:
            if record.scope and record.sampler in wanted and not record.rejected:
                added = sorted(d[1:] for d in record.changes - batch.centres[record.centre])
                unit = PROGRAM if record.scope == PROGRAM else unit_scope(unit_of(record.scope))
                found[unit].append((added, record))
    return found


def estimate_effects(seen: list[Observation]) -> dict[Choice, float]:
    """Log speedups, by a lasso that leaves 0 wherever the noise could explain an effect."""
    choices = sorted({choice for added, _ in seen for choice in added})
    if not choices or len(seen) < 2:
        return {}
    columns = {choice: column for column, choice in enumerate(choices)}
    made = np.zeros((len(seen), len(choices)))
    for row, (added, _) in enumerate(seen):
        made[row, [columns[choice] for choice in added]] = 1
    edges = np.clip([record.edge for _, record in seen], -_LARGEST_EDGE, _LARGEST_EDGE)
    noise = max(_LEAST_NOISE, float(np.median([record.noise for _, record in seen])))
    lengths = np.sqrt(made.sum(axis=0))
    # With unit columns, a choice enters once its effect is that many standard errors.
    lasso = Lasso(alpha=_STANDARD_ERRORS * noise / len(seen), fit_intercept=False, tol=1e-3)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        lasso.fit(made / lengths, edges)
    return dict(zip(choices, (lasso.coef_ / lengths).tolist(), strict=True))

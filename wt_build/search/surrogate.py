"""Credits each decision from the trials so far, to screen samples and to combine their gains.

A sample makes about ten changes and only one sample can lead, so without this the gains of the
runners-up are lost. It is a ridge regression of the log speedups on the changes.
"""

from collections import defaultdict
from collections.abc import Hashable
from functools import cached_property

import torch

from wt_build.decisions import PROGRAM, Candidate, Decision, made_at
from wt_build.search.space import Space
from wt_build.search.trial import Trial

# The expected spread of a decision's effect, of the part of it that scopes share, of the luck of
# a centre, and of what no sum explains, such as where the code lands.
_OWN, _SHARED, _CENTRE, _UNEXPLAINED = 0.012, 0.007, 0.01, 0.008
# One ruinous choice must not condemn the others in its sample for good.
_WORST_EDGE, _BEST_EDGE = -0.06, 0.15
_MOST_TRIALS, _MOST_CHANGES = 400, 8
_LEAST_CHANGE, _LEAST_BLEND = 0.001, 0.005


class Surrogate:
    def __init__(self, space: Space) -> None:
        self._space = space
        self._trials: list[Trial] = []
        self._idle: set[Decision] = set()

    def _features(self, decision: Decision) -> dict[Hashable, float]:
        if decision in self._idle:
            return {}
        share = 1.0 if decision.scope == PROGRAM else self._space.shares.get(decision.scope, 0.0)
        return {decision: _OWN * share**0.5, decision[1:]: _SHARED * share}

    def _row(self, trial: Trial) -> dict[Hashable, float]:
        row = defaultdict[Hashable, float](float, {trial.centre: _CENTRE})
        for decision in trial.candidate ^ trial.centre:
            for feature, size in self._features(decision).items():
                row[feature] += size if decision in trial.candidate else -size
        return row

    def learn(self, trials: list[Trial], idle: set[Decision]) -> None:
        """`idle` decisions left the code as it was in one of these trials."""
        telling = [trial for trial in trials if trial.noise or trial.rejected]
        self._idle |= idle
        self._trials = [*self._trials, *telling][-_MOST_TRIALS:]
        vars(self).pop("_weights", None)

    @cached_property
    def _weights(self) -> dict[Hashable, float]:
        """Fitted when asked for, since a resumed search first learns all its earlier groups."""
        if not self._trials:
            return {}
        rows = [self._row(trial) for trial in self._trials]
        columns = {f: n for n, f in enumerate(dict.fromkeys(f for row in rows for f in row))}
        design = torch.zeros(len(rows), len(columns))
        places = [(number, columns[feature]) for number, row in enumerate(rows) for feature in row]
        sizes = torch.tensor([size for row in rows for size in row.values()])
        design.index_put_(tuple(torch.tensor(places).T), sizes)
        edges = torch.tensor([_WORST_EDGE if t.rejected else t.edge for t in self._trials])
        doubts = torch.tensor([trial.noise**2 + _UNEXPLAINED**2 for trial in self._trials])
        # In the dual form, since there are fewer trials than decisions.
        credit = torch.linalg.solve(
            design @ design.T + doubts.diag(), edges.clamp(_WORST_EDGE, _BEST_EDGE)
        )
        return dict(zip(columns, (credit @ design).tolist(), strict=True))

    def _effect(self, decision: Decision) -> float:
        return sum(self._weights.get(f, 0.0) * size for f, size in self._features(decision).items())

    def expected(self, candidate: Candidate) -> float:
        """Its log speedup, up to a constant."""
        return sum(map(self._effect, sorted(candidate)))

    def _blend(self, centre: Candidate, scope: str) -> Candidate:
        current, changes = made_at(centre, scope), []
        for name, values in self._space.moves(centre, scope).items():
            old = frozenset([Decision(scope, name, current[name])] if name in current else [])
            ways = [frozenset(), *(frozenset([Decision(scope, name, value)]) for value in values)]
            new = max(ways, key=self.expected)
            changes.append((self.expected(new) - self.expected(old), old ^ new))
        changes.sort(key=lambda change: -change[0])
        worthwhile = (change for gain, change in changes[:_MOST_CHANGES] if gain > _LEAST_CHANGE)
        return centre ^ frozenset().union(*worthwhile)

    def blends(self, centre: Candidate) -> dict[Candidate, str]:
        """`centre` with the best changes at one scope, and that scope. The likeliest come first."""
        blends = {self._blend(centre, scope): scope for scope in self._space.shares}
        least = self.expected(centre) + _LEAST_BLEND
        ranked = sorted(blends, key=self.expected, reverse=True)
        return {blend: blends[blend] for blend in ranked if self.expected(blend) > least}

"""Gives every hot function or unit a sample of its own in the same build.

The profiler says what each one gained. A sample that gains is a lead, and is bisected in the next
builds while the other scopes go on sampling. The leads then challenge the incumbent together.
"""

import itertools
import math
from dataclasses import dataclass, field

from wt_build.constants import (
    KEPT_BY_HALF,
    LEAD_ERRORS,
    LEAST_GAIN,
    LEAST_LEAD,
    LEAST_SCREENED_SHARE,
)
from wt_build.core.decisions import Candidate, Decision, unit_of, unit_scope
from wt_build.search.grpo import Learner
from wt_build.search.space import UNSET, Space
from wt_build.search.trial import Credit, Trial

# Decisions to make to a centre. One with the value UNSET takes the centre's back.
type Changes = Candidate


def _changes(centre: Candidate, candidate: Candidate) -> Changes:
    made = candidate - centre
    places = {decision[:2] for decision in made}
    return made | {d._replace(value=UNSET) for d in centre - candidate if d[:2] not in places}


def _applied(centre: Candidate, changes: Changes) -> Candidate:
    places = {decision[:2] for decision in changes}
    return frozenset(d for d in centre if d[:2] not in places) | {d for d in changes if d.value}


def _halves(changes: Changes) -> list[Changes]:
    ordered, middle = sorted(changes), len(changes) // 2
    return [frozenset(ordered[:middle]), frozenset(ordered[middle:])] if middle else []


@dataclass
class _Lead:
    changes: Changes
    credit: Credit
    # Whether it has gained twice: by itself, and in the lead that it is a half of.
    is_half: bool
    untried: list[Changes]
    # The log speedups of the halves that did not take its place.
    parts: list[float] = field(default_factory=list)


class Screening:
    def __init__(self, space: Space, learner: Learner) -> None:
        self._learner = learner
        self._shares = dict(space.screened)
        self._leads: dict[str, _Lead] = {}
        # Halves of a trial that failed, and the choices that have failed by themselves.
        self._suspects: list[Changes] = []
        self._culprits: Changes = frozenset()
        self._turns = itertools.count()

    def _scopes_for(self, unit: str, turn: int) -> list[str]:
        """The unit or its functions, since one could not be told from the other."""
        own = [
            s for s, x in self._shares.items() if unit_of(s) == unit and x >= LEAST_SCREENED_SHARE
        ]
        whole, functions = (
            [s for s in own if s == unit_scope(unit)],
            [s for s in own if s != unit_scope(unit)],
        )
        waiting = {scope for scope, lead in self._leads.items() if lead.untried}
        for scopes in (functions, whole):
            if not waiting.isdisjoint(scopes):
                return scopes
        # Some options are only for a whole unit.
        return functions if len(functions) > 1 and turn % 4 else whole

    def _next_changes(self, centre: Candidate, samples: dict[str, Candidate]) -> Changes:
        if self._suspects:
            return self._suspects.pop()
        turn, found = next(self._turns), list[Decision]()
        for unit in dict.fromkeys(map(unit_of, self._shares)):
            for scope in self._scopes_for(unit, turn):
                untried = self._leads[scope].untried if scope in self._leads else []
                found += untried.pop() if untried else _changes(centre, samples[scope])
        return frozenset(found)

    def ask(self, centre: Candidate, group: int) -> list[Trial]:
        drawn = self._learner.sample_for_screening(centre)
        return [
            Trial(
                _applied(centre, changes),
                centre=centre,
                group=group,
                scopes=tuple(sorted({d.scope for d in changes})),
            )
            for samples in drawn
            if (changes := self._next_changes(centre, samples))
        ]

    def tell(self, trial: Trial) -> None:
        changes = _changes(trial.centre, trial.candidate)
        if trial.rejected and len(changes) == 1:
            self._learner.discount(changes, 0.0)
            self._culprits |= changes
        elif trial.rejected and not (self._suspects or changes & self._culprits):
            self._suspects = _halves(changes)
        for credit in trial.credits:
            self._shares[credit.scope] = credit.share
            self._follow(frozenset(d for d in changes if d.scope == credit.scope), credit)

    def _follow(self, changes: Changes, credit: Credit) -> None:
        lead, gain = self._leads.get(credit.scope), credit.log_ratio
        is_half = bool(lead and changes < lead.changes)
        to_beat = lead.credit.log_ratio * (KEPT_BY_HALF if is_half else 1) if lead else 0
        if gain > max(to_beat, LEAD_ERRORS * credit.noise) and gain * credit.share > math.log(
            LEAST_LEAD
        ):
            self._leads[credit.scope] = _Lead(changes, credit, is_half, _halves(changes))
        elif lead and is_half:
            lead.parts.append(gain)
            # Its halves measure it again, and so show if it was luck.
            if lead.parts[1:] and not lead.is_half and sum(lead.parts) < to_beat:
                del self._leads[credit.scope]

    def challenger(self, centre: Candidate, is_last_chance: bool) -> Candidate | None:
        """With the leads that are as small as they get, once a duel could show their gain."""
        ripe = [lead for lead in self._leads.values() if is_last_chance or not lead.untried]
        gain = sum(lead.credit.share * lead.credit.log_ratio for lead in ripe)
        if gain < math.log(LEAST_GAIN) * (1 if is_last_chance else 2):
            return None
        for lead in ripe:
            del self._leads[lead.credit.scope]
        return _applied(centre, frozenset(d for lead in ripe for d in lead.changes))

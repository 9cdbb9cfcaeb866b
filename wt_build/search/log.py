"""All that a search has measured. The incumbent follows from it, so none is ever lost."""

import math
from collections import Counter

from msgspec.structs import replace

from wt_build.constants import LEAST_GAIN
from wt_build.core.decisions import BASELINE, PROGRAM, Candidate, having, made_at, sampled_part
from wt_build.measure.statistics import centre
from wt_build.search.trial import Trial


def _is_suspect(candidate: Candidate, rejected: Candidate) -> bool:
    """Close relatives most likely share the fault, but the plain recipe may not."""
    same_recipe = made_at(candidate, PROGRAM) == made_at(rejected, PROGRAM)
    return same_recipe and bool(sampled_part(candidate))


class TrialLog:
    """Things are only ever added to it."""

    def __init__(self, baseline_code: str) -> None:
        self.baseline = Trial(BASELINE, 1.0, code=baseline_code)
        self.finished: list[Trial] = []
        self._promoted: list[Trial] = []
        self._timings = {baseline_code: self.baseline}
        self._rejections: dict[str, str] = {}
        # Each incumbent's log ratios over the baseline, by its code.
        self._ratios: dict[str, list[float]] = {}

    def _as_known_now(self, trial: Trial) -> Trial:
        ratios = self._ratios.get(trial.code)
        speedup = math.exp(centre(ratios)) if ratios else trial.speedup
        rejected = self._rejections.get(trial.code, trial.rejected)
        return replace(trial, speedup=speedup, rejected=rejected)

    @property
    def trials(self) -> list[Trial]:
        """The finished ones, with any later rejection."""
        return [self._as_known_now(trial) for trial in self.finished]

    @property
    def rejected(self) -> dict[str, int]:
        """How many trials were, by reason."""
        return dict(Counter(trial.rejected for trial in self.trials if trial.rejected))

    @property
    def incumbents(self) -> list[Trial]:
        """Those that have led and still hold, in order."""
        return [self._as_known_now(t) for t in self._promoted if t.code not in self._rejections]

    @property
    def incumbent(self) -> Trial:
        return [self.baseline, *self.incumbents][-1]

    @property
    def has_had_incumbent(self) -> bool:
        return bool(self._promoted)

    @property
    def timings(self) -> list[Trial]:
        """One for each code."""
        return list(map(self._as_known_now, self._timings.values()))

    def timing_of(self, code: str) -> Trial | None:
        return self._as_known_now(self._timings[code]) if code in self._timings else None

    def is_rejected(self, trial: Trial) -> bool:
        return bool(self._as_known_now(trial).rejected)

    def ratio_count(self) -> int:
        return len(self._ratios.get(self.incumbent.code, ()))

    def add_timing(self, trial: Trial) -> None:
        self._timings.setdefault(trial.code, trial)

    def add_ratios(self, over_baseline: list[float]) -> None:
        self._ratios.setdefault(self.incumbent.code, []).extend(over_baseline)

    def promote(self, trial: Trial) -> None:
        self._promoted.append(trial)
        self.add_timing(trial)
        # Its duel counts for as much as three runs beside the baseline.
        self._ratios[trial.code] = [math.log(trial.speedup)] * 3

    def reject(self, code: str, reason: str) -> None:
        self._rejections[code] = reason

    def best_without(self, trait: str) -> Candidate:
        """The baseline if no other gains."""
        trials = (trial for trial in self.next_best() if not having(trait, trial.candidate))
        return next(trials, self.baseline).candidate

    def next_best(self, is_last_chance: bool = False) -> list[Trial]:
        """Those that could follow a rejected incumbent, in order."""
        rejected = [t.candidate for t in self._promoted if t.code in self._rejections]
        # Only incumbents have won a duel. The others may have been lucky.
        estimates = [(trial.speedup, trial) for trial in self.incumbents]
        estimates += [
            (t.speedup / math.exp(2 * t.noise), t)
            for t in self.trials
            if not (t.rejected or t.scopes)
        ]
        # Work across units is what breaks a build or a test most often.
        risky = having("cross-unit", BASELINE.union(*rejected)) if is_last_chance else BASELINE

        def rank(pair: tuple[float, Trial]) -> tuple[bool, bool, float]:
            candidate = pair[1].candidate
            is_suspect = any(_is_suspect(candidate, other) for other in rejected)
            return bool(risky & candidate), is_suspect, -pair[0]

        return [trial for speedup, trial in sorted(estimates, key=rank) if speedup > LEAST_GAIN]

"""Builds candidates, times them with nothing else running, and promotes the best."""

import contextlib
import math
from collections.abc import Callable, Iterator
from typing import cast

from msgspec.structs import replace

from wt_build.build.artifact import Artifact, TrialError
from wt_build.constants import (
    BASELINE_RATIOS,
    CHALLENGERS_PER_GROUP,
    DECISIVE_LEAD,
    FEWEST_PROFILED_ROUNDS,
    JUDGING_SHARE,
    LEAST_GAIN,
    MOST_PROFILED_ROUNDS,
    SETTLING_SHARE,
)
from wt_build.core.decisions import BASELINE, PROGRAM, Candidate
from wt_build.measure.racing import Race
from wt_build.measure.schedule import Schedule
from wt_build.measure.statistics import log_ratios
from wt_build.pipeline.search.bench import Bench
from wt_build.pipeline.search.credit import Profiled, credit_for
from wt_build.pipeline.search.journal import Journal
from wt_build.search.log import TrialLog
from wt_build.search.trial import Trial

_TOLERATED_LOSS = -math.log(LEAST_GAIN)


class Evaluator:
    def __init__(
        self,
        bench: Bench,
        schedule: Schedule,
        journal: Journal | None = None,
        on_change: Callable[[int, float], None] = lambda count, best: None,
    ) -> None:
        self._bench = bench
        self._racer = bench.racer
        self._schedule = schedule
        self._journal = journal or Journal()
        self._on_change = on_change
        self._artifacts = {BASELINE: bench.baseline}
        self._incumbent_seconds = math.inf
        # What it is worth to spend on judging the last builds.
        self._judging_seconds = 0.0
        self.log = TrialLog(bench.baseline.code)
        self.is_shrinking = False
        # The first of each kind.
        self.failures: dict[str, TrialError] = {}
        # A clear gain that could not have been built and confirmed in the time left.
        self.too_late: Artifact | None = None
        self.seconds = {"building": 0.0, "timing": 0.0}

    @property
    def incumbent(self) -> Trial:
        return self.log.incumbent

    def artifact_of(self, trial: Trial) -> Artifact:
        return self._artifacts[trial.candidate]

    @property
    def _best(self) -> Artifact:
        return self.artifact_of(self.incumbent)

    def _deadline(self) -> float:
        return self._schedule.deadline(self._best, self.is_shrinking)

    def time_left(self) -> float:
        return self._deadline() - self._schedule.budget.now()

    def has_time(self) -> bool:
        return self.time_left() > self._schedule.time_to_race(1)

    @contextlib.contextmanager
    def _counted_as(self, activity: str) -> Iterator[None]:
        started = self._schedule.budget.now()
        try:
            yield
        finally:
            self.seconds[activity] += self._schedule.budget.now() - started

    def _reject(self, code: str, error: TrialError) -> None:
        self.failures.setdefault(error.reason, error)
        self.log.reject(code, error.reason)

    def _build(self, trials: list[Trial], reserve: float = 0.0) -> list[Trial]:
        """Those that were built or failed in time, with their code or the reason."""
        new = [trial.candidate for trial in trials if trial.candidate not in self._artifacts]

        def seconds_left(ended: int) -> float:
            racing = self._schedule.time_to_race(len(trials) - len(new) + ended + 1)
            return self.time_left() - reserve - racing

        with self._counted_as("building"):
            built = self._bench.build_all(new, seconds_left)
        self._artifacts |= {c: made for c, made in built.items() if isinstance(made, Artifact)}
        found = []
        for trial in trials:
            if isinstance(error := built.get(trial.candidate), TrialError):
                self.failures.setdefault(error.reason, error)
                found.append(replace(trial, rejected=error.reason))
            elif trial.candidate in self._artifacts:
                found.append(replace(trial, code=self.artifact_of(trial).code))
        return found

    def _race(self, challengers: list[Trial], until: float) -> None:
        """Adds their timings to the log."""
        best, own = self._best, self._bench.baseline
        # A recipe is waited for, since its figure is of use to the policy whatever it is.
        timeout = self._bench.timeout_beside(self._incumbent_seconds)
        timeouts = {self.artifact_of(t): timeout if t.scope else math.inf for t in challengers}
        anchor = own if self.log.ratio_count() < BASELINE_RATIOS else best
        with self._counted_as("timing"):
            opening = min(self._judging_seconds, (until - self._schedule.budget.now()) / 2)
            race = self._racer.successive_halving(anchor, best, timeouts, until, opening)
        if self._has_lost_incumbent(race):
            return self._race(challengers, until)
        self._incumbent_seconds = max(race.seconds(best)) * math.exp(3 * self._racer.noise)
        if best is not own and own in race.times:
            self.log.add_ratios(log_ratios(race.times[own], race.times[best]))
        for trial in challengers:
            artifact = self.artifact_of(trial)
            if error := race.failures.get(artifact):
                self._reject(trial.code, error)
            else:
                speedup = self.incumbent.speedup * math.exp(race.log_ratio(best, artifact))
                trial = replace(trial, speedup=speedup, runs=len(race.times[artifact]))
            self.log.add_timing(trial)

    def _try(self, trials: list[Trial], reserve: float = 0.0) -> list[Trial]:
        """Code that has been timed before keeps its result."""
        now = self._schedule.budget.now
        started = now()
        built = self._build(trials, reserve)
        self._judging_seconds = JUDGING_SHARE * (now() - started)
        for trial in built:
            if trial.scope and (earlier := self._journal.timings.get(trial.code)):
                self.log.add_timing(earlier)
        fresh = {t.code: t for t in built[::-1] if t.code and not self.log.timing_of(t.code)}
        if fresh:
            # Runs are worth about as much time as the compiles that they judge.
            until = min(now() + max(now() - started, 1), self._deadline() - reserve)
            self._race(list(fresh.values()), until)
        timed = (self._timed(trial, fresh.get(trial.code) is trial) for trial in built)
        return [replace(trial, ended=self._schedule.budget.spent) for trial in timed]

    def _timed(self, trial: Trial, was_run: bool) -> Trial:
        if not (timing := self.log.timing_of(trial.code)):
            return trial
        runs, incumbent = timing.runs * was_run, self.incumbent
        trial = replace(trial, speedup=timing.speedup, rejected=timing.rejected, runs=runs)
        if trial.rejected or trial.code == incumbent.code:
            return trial
        noise = self._racer.standard_error(timing.runs or 1)
        return replace(trial, log_ratio=math.log(trial.speedup / incumbent.speedup), noise=noise)

    def _screen(self, trials: list[Trial]) -> list[Trial]:
        """Under the profiler, whose times are too rough to be kept as timings."""
        now, profiler, best = self._schedule.budget.now, self._bench.profiler, self._best
        started = now()
        built = self._build(trials)
        by_code = {t.code: self.artifact_of(t) for t in built if t.code} | {best.code: best}
        with self._counted_as("timing"):
            until = min(now() + (now() - started) / 2, self._deadline())
            rounds = FEWEST_PROFILED_ROUNDS, MOST_PROFILED_ROUNDS
            race = profiler.series([*by_code.values()] if built else [], *rounds, until)

        def credited(trial: Trial) -> Trial:
            if error := race.failures.get(artifact := by_code[trial.code]):
                self._reject(trial.code, error)
                return replace(trial, rejected=error.reason)
            runs = [cast(list[Profiled], race.times[each]) for each in (best, artifact)]
            noise = profiler.noise_with_outliers
            credits = tuple(credit_for(scope, runs[0], runs[1], noise) for scope in trial.scopes)
            log_ratio = race.log_ratio(best, artifact)
            speedup = self.incumbent.speedup * math.exp(log_ratio)
            return replace(
                trial, speedup=speedup, log_ratio=log_ratio, noise=profiler.noise, credits=credits
            )

        if best in race.failures:  # A timed run will show whether that is perf's doing.
            return [replace(t, rejected=t.rejected or race.failures[best].reason) for t in built]
        ended = self._schedule.budget.spent
        return [replace(credited(t) if t.code else t, ended=ended) for t in built]

    def note(self, finished: list[Trial]) -> None:
        self._journal.add_trials(finished)
        self.log.finished += finished
        self._on_change(len(self.log.finished), self.incumbent.speedup)

    def evaluate(self, trials: list[Trial], may_promote: bool = True) -> list[Trial]:
        """Returns those that there was time for."""
        self.note(
            finished := self._screen(trials) if trials and trials[0].scopes else self._try(trials)
        )
        challenges = 0 if may_promote else CHALLENGERS_PER_GROUP
        for trial in sorted(finished, key=lambda trial: -trial.speedup):
            if trial.runs and challenges < CHALLENGERS_PER_GROUP:
                self._challenge(trial)
                challenges += not self.log.is_rejected(trial)
        self._discard(finished)
        return finished

    def _discard(self, trials: list[Trial]) -> None:
        """Hundreds of builds of a large program would fill the disk."""
        kept = [self.artifact_of(trial) for trial in (self.log.baseline, *self.log.incumbents)]
        needed = {file for artifact in kept for file in artifact.files.values()}
        lost = {f for t in trials if t.code for f in self.artifact_of(t).files.values()} - needed
        built = self._artifacts.items()
        self._artifacts = {c: made for c, made in built if lost.isdisjoint(made.files.values())}
        for file in lost:
            file.unlink(missing_ok=True)

    def _challenge(self, trial: Trial) -> None:
        best, challenger, noise = self._best, self.artifact_of(trial), self._racer.noise
        is_promising = trial.speedup > self.incumbent.speedup * (1 + noise / 4)
        if not is_promising or self.log.is_rejected(trial) or challenger.code == best.code:
            return
        if not self._schedule.can_verify(challenger):
            if math.log(trial.speedup) > DECISIVE_LEAD * noise:
                self.too_late = challenger
            return
        with self._counted_as("timing"):
            until = self._schedule.end_of_duel(self._deadline(), self._judging_seconds)
            race = self._racer.duel(best, challenger, until)
        if error := race.failures.get(challenger):
            self._reject(trial.code, error)
        if self._has_lost_incumbent(race):
            self._challenge(trial)
        elif self._racer.is_win(race, best, challenger) and self._passes(trial):
            self._promote(trial, race.log_ratio(best, challenger))

    def _passes(self, trial: Trial) -> bool:
        try:
            self._bench.vet(self.artifact_of(trial))
        except TrialError as error:
            self._reject(trial.code, error)
        return not self.log.is_rejected(trial)

    def _promote(self, trial: Trial, log_ratio: float) -> None:
        speedup = self.incumbent.speedup * math.exp(log_ratio)
        self.log.promote(replace(trial, speedup=speedup, ended=self._schedule.budget.spent))
        self._schedule.expect(math.log(speedup), self._racer.noise_with_outliers)
        self._journal.add_incumbent(trial.candidate)
        self._on_change(len(self.log.finished), speedup)

    def _has_lost_incumbent(self, race: Race) -> bool:
        """Code that goes wrong only now and then must not ship either."""
        if error := race.failures.get(self._best):
            self.reject_incumbent(error)
        return bool(error)

    def reject_incumbent(self, error: TrialError, is_last_chance: bool = False) -> None:
        """The next best takes its place; at worst, the baseline."""
        self._reject(self.incumbent.code, error)
        self._incumbent_seconds = math.inf
        for trial in self.log.next_best(is_last_chance):
            with contextlib.suppress(TrialError):
                if trial.candidate not in self._artifacts:
                    self._artifacts[trial.candidate] = self._bench.build(trial.candidate)
                trial = replace(trial, code=self.artifact_of(trial).code)
                if not self.log.is_rejected(trial) and self._passes(trial):
                    return self._promote(trial, math.log(trial.speedup / self.incumbent.speedup))

    def start_from(self, candidate: Candidate, stored: Artifact | None = None) -> Trial | None:
        """Make `candidate` the incumbent whatever its speed, if it builds and gives the results.

        `stored` is its build from the lock's own evidence, which was vetted when it was written.
        """
        self._artifacts |= {candidate: stored} if stored else {}
        for trial in self._try([Trial(candidate)] if candidate else []):
            if not trial.rejected and (stored or self._passes(trial)):
                self._promote(trial, trial.log_ratio)
            return trial
        return None

    def give_way_to(self, rival: Trial) -> None:
        """Unless the incumbent beats it in fresh runs."""
        if self.log.is_rejected(rival) or rival.candidate == self.incumbent.candidate:
            return
        best, other = self._best, self.artifact_of(rival)
        until = self._schedule.budget.now() + self._schedule.longest_duel
        race = self._racer.series([other, best], 4, 30, until)
        if error := race.failures.get(other):
            self._reject(rival.code, error)
        if self._has_lost_incumbent(race):
            self.give_way_to(rival)
        elif not error and not (best.profile and self._racer.is_win(race, other, best)):
            self._promote(rival, race.log_ratio(best, other))

    def no_slower(self, candidates: list[Candidate]) -> list[Candidate]:
        """Those that seem no slower than the incumbent, the likeliest first."""
        reserve = SETTLING_SHARE * max(0.0, self.time_left())
        timed = self._try([Trial(candidate) for candidate in candidates if candidate], reserve)
        # A flag gets no benefit of the doubt here: `settle_for` has the last word.
        floor = _TOLERATED_LOSS - self._racer.noise / 2
        kept = [trial for trial in timed if not trial.rejected and trial.log_ratio >= floor]
        kept.sort(key=lambda trial: (trial.code != self.incumbent.code, -trial.speedup))
        return [trial.candidate for trial in kept]

    def settle_for(self, candidate: Candidate) -> bool:
        """Make `candidate` the incumbent, unless fresh runs show it to be slower."""
        for trial in self._build([Trial(candidate)] if candidate else []):
            if self.log.is_rejected(trial):
                break
            best, simpler, lead = self._best, self.artifact_of(trial), 0.0
            if simpler.code != best.code:
                race = self._racer.series([best, simpler], 3, 20, self._deadline())
                if self._has_lost_incumbent(race) or race.failures:
                    break
                lead = race.log_ratio(best, simpler)
                least = _TOLERATED_LOSS
                if any(d.scope == PROGRAM for d in self.incumbent.candidate - candidate):
                    # A recipe's part has won its place, and must not lose it to noise.
                    error = self._racer.standard_error(len(race.times[simpler]))
                    least += max(0.0, 2 * error + _TOLERATED_LOSS)
                if lead < least or not self._passes(trial):
                    break
            self._promote(trial, lead)
            return True
        return False

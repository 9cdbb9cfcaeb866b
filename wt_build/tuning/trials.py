"""Evaluates candidates: builds them on all cores, then times them with nothing else running."""

import contextlib
import math
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass

from wt_build.decisions import BASELINE, Candidate
from wt_build.measure.racing import Race
from wt_build.measure.statistics import centre, log_ratios
from wt_build.measure.workload import RAN_TOO_LONG, WRONG_OUTPUT
from wt_build.project.profile import Profile
from wt_build.project.training import NO_DATA
from wt_build.project.variant import SHORTAGE, TrialError, Variant, is_build_failure
from wt_build.sandbox.runners import CORES, Cancelled
from wt_build.search.ranking import next_best
from wt_build.search.trial import Trial
from wt_build.tuning.baseline import Baseline
from wt_build.tuning.caps import TOO_LARGE, TOO_SLOW_TO_COMPILE
from wt_build.tuning.history import History
from wt_build.tuning.journal import Journal
from wt_build.tuning.schedule import Schedule
from wt_build.tuning.subject import Subject
from wt_build.tuning.verdict import racer_for, slowed_command, speedups_by_command

# Shrinking gives up this much speed at most.
_TOLERATED_LOSS = math.log(0.995)
# The baseline is the slowest to run, and only serves to put a figure on the leader.
_ENOUGH_RATIOS = 5
_MAY_PASS = (SHORTAGE, RAN_TOO_LONG, NO_DATA)


@dataclass
class Entrant:
    trial: Trial
    variant: Variant
    profile: Profile | None = None
    # How much of the budget was spent when it took the lead.
    led_from: float = 0.0


class Trials:
    def __init__(
        self,
        subject: Subject,
        baseline: Baseline,
        journal: Journal,
        schedule: Schedule,
        seed: int,
        on_change: Callable[[int, float], None] = lambda count, best: None,
    ) -> None:
        self._subject = subject
        self._baseline = baseline.variant
        self._workload = baseline.workload
        self._racer = racer_for(baseline.workload, baseline.variant, seed)
        self._runners = subject.workspace.runners
        self._journal = journal
        self._schedule = schedule
        self._on_change = on_change
        self._untuned = Entrant(Trial(BASELINE, 1.0, code=baseline.variant.code), baseline.variant)
        self.best = self._untuned
        self._best_ratios: list[float] = []
        self._by_code = {self.leader.code: self.leader}
        self._timed_earlier = {trial.code: trial for trial in journal.earlier if trial.code}
        self._built: dict[Candidate, tuple[Profile, Variant]] = {}
        self._defender: Entrant | None = None
        self._set_aside = self._untuned
        self._leader_seconds = math.inf
        self.defender_failure: TrialError | None = None
        self.past_leaders: list[Entrant] = []
        self._dethroned: list[Candidate] = []
        # The fastest that was not let lead, for lack of the time to build and confirm it.
        self.too_late: Entrant | None = None
        self.finished: list[Trial] = []
        self._ends: list[float] = []
        self.failures: dict[str, TrialError] = {}
        self.seconds = {"building": 0.0, "timing": 0.0}

    @property
    def leader(self) -> Trial:
        return self.best.trial

    def _deadline(self) -> float:
        return self._schedule.deadline(self.best.variant, self.leader.candidate)

    def has_time(self) -> bool:
        return self.time_left() > self._schedule.time_to_race(1)

    def time_left(self) -> float:
        return self._deadline() - time.monotonic()

    def _build(self, trials: list[Trial]) -> list[Entrant]:
        """Those built in time. Failures are marked in their trials."""
        started = time.monotonic()
        new = [trial.candidate for trial in trials if trial.candidate not in self._built]
        # Enough to keep the cores busy, yet few enough that each is finished early.
        with ThreadPoolExecutor(CORES) as pool:
            builds = {candidate: pool.submit(self._subject.build, candidate) for candidate in new}
            try:
                while pending := [build for build in builds.values() if not build.done()]:
                    racing = self._schedule.time_to_race(len(trials) - len(pending) + 1)
                    left = self._deadline() - racing - time.monotonic()
                    if not wait(pending, max(left, 0), "FIRST_COMPLETED").done:
                        break
            finally:
                self._runners.cancel()
        self.seconds["building"] += time.monotonic() - started
        if self._schedule.budget.interrupted:
            raise Cancelled
        self._runners.resume()
        entrants = []
        for trial in trials:
            try:
                if trial.candidate in builds:
                    self._built[trial.candidate] = builds[trial.candidate].result()
            except TrialError as error:
                self._reject(trial, error)
            except Cancelled:
                continue
            else:
                profile, variant = self._built[trial.candidate]
                trial.code = variant.code
                entrants.append(Entrant(trial, variant, profile))
        return entrants

    def _reject(self, trial: Trial, error: TrialError) -> None:
        trial.rejected = error.reason
        self.failures.setdefault(error.reason, error)

    def _time(self, entrants: list[Entrant], building_seconds: float) -> list[Entrant]:
        """Returns those that were timed. Code that has been timed before keeps its result."""
        fresh: dict[str, Entrant] = {}
        for entrant in entrants:
            code = entrant.trial.code
            if entrant.trial.scope and code in self._timed_earlier:
                self._by_code.setdefault(code, self._timed_earlier[code])
            if code not in self._by_code:
                fresh.setdefault(code, entrant)
        if fresh:
            started = time.monotonic()
            # Runs are worth about as much time as the compiles that they judge.
            until = min(started + max(building_seconds, 1), self._deadline())
            contenders = [entrant.variant for entrant in fresh.values()]
            for entrant in (entrant for entrant in fresh.values() if entrant.trial.scope):
                entrant.variant.patience = self._workload.patience_beside(self._leader_seconds)
            race = self._heats(contenders, until)
            slowest = max(race.seconds(self.best.variant), default=math.inf)
            self._leader_seconds = slowest * math.exp(3 * self._racer.noise)
            for variant in contenders:
                variant.patience = math.inf
            self.seconds["timing"] += time.monotonic() - started
            self._score(race, list(fresh.values()))
        for entrant in entrants:
            trial, twin = entrant.trial, self._by_code[entrant.trial.code]
            trial.speedup, trial.rejected = twin.speedup, twin.rejected
            if twin.speedup and trial.code != self.leader.code:
                trial.edge = math.log(twin.speedup / self.leader.speedup)
                trial.noise = self._racer.noise / math.sqrt(twin.runs or 1)
        return [entrant for entrant in fresh.values() if not entrant.trial.rejected]

    def _heats(self, contenders: list[Variant], until: float) -> Race:
        """Run again beside the next best, if the leader goes wrong."""
        while True:
            leader = self.best.variant
            anchor = self._baseline if len(self._best_ratios) < _ENOUGH_RATIOS else leader
            race = self._racer.heats(anchor, leader, contenders, until)
            if not self._demote_if_failed(race):
                return race
            for variant in contenders:
                variant.patience = math.inf

    def _score(self, race: Race, entrants: list[Entrant]) -> None:
        leader = self.best.variant
        if leader is not self._baseline and self._baseline in race.times:
            self._best_ratios += log_ratios(race.times[self._baseline], race.times[leader])
            self.leader.speedup = math.exp(centre(self._best_ratios))
        for entrant in entrants:
            trial = self._by_code[entrant.trial.code] = entrant.trial
            if error := race.failures.get(entrant.variant):
                self._reject(trial, error)
            else:
                trial.speedup = self.leader.speedup * math.exp(race.edge(leader, entrant.variant))
                trial.runs = len(race.times[entrant.variant])

    def _demote_if_failed(self, race: Race) -> bool:
        """Code that goes wrong only now and then must not ship either."""
        if error := race.failures.get(self.best.variant):
            self.reject_leader(error)
        return bool(error)

    def reject_leader(self, error: TrialError, is_last_chance: bool = False) -> None:
        """The next best takes its place; at worst, the baseline."""
        failed = self.leader
        if self._defender and self._defender.trial.code == failed.code:
            self.defender_failure = error
        leaders = [entrant.trial for entrant in self.past_leaders]
        for trial in (failed, *leaders, *self.finished, *self._by_code.values()):
            if trial.code == failed.code:
                self._reject(trial, error)
        self._dethroned.append(failed.candidate)
        self.best, self._best_ratios = self._untuned, []
        for trial in next_best(leaders, self.finished, self._dethroned, is_last_chance):
            if entrant := self._bring_back(trial):
                self.best = entrant
                return

    def _bring_back(self, trial: Trial) -> Entrant | None:
        if led := next((e for e in self.past_leaders if e.trial is trial), None):
            return led
        try:
            profile, variant = self._subject.build(trial.candidate)
        except TrialError as error:
            self._reject(trial, error)
            return None
        trial.code = variant.code
        entrant = Entrant(trial, variant, profile, self._schedule.budget.spent)
        if not self._passes(entrant):
            return None
        self.past_leaders.append(entrant)
        self._by_code[trial.code] = trial
        return entrant

    def _duel(self, challenger: Entrant) -> Race:
        started = time.monotonic()
        until = self._schedule.end_of_duel(self._deadline())
        race = self._racer.duel(self.best.variant, challenger.variant, until)
        self.seconds["timing"] += time.monotonic() - started
        if error := race.failures.get(challenger.variant):
            self._reject(challenger.trial, error)
        return race

    def _require_no_slower_command(self, variant: Variant) -> None:
        if self._workload.commands[1:] and not self._workload.scoring.by_size:
            until = time.monotonic() + self._schedule.longest_duel
            race = self._racer.series([self._baseline, variant], 5, 16, until)
            if error := race.failures.get(variant):
                raise error
            by_command = speedups_by_command(self._workload, race, self._baseline, variant)
            if slowed := slowed_command(by_command):
                raise TrialError("one command got slower", f" ({slowed})")

    def _passes(self, entrant: Entrant) -> bool:
        try:
            self._subject.vet(entrant.trial.candidate, entrant.variant)
            self._require_no_slower_command(entrant.variant)
        except TrialError as error:
            self._reject(entrant.trial, error)
        return not entrant.trial.rejected

    def _promote(self, entrant: Entrant, edge: float) -> None:
        entrant.trial.speedup = self.leader.speedup * math.exp(edge)
        self.best, self._best_ratios = entrant, [math.log(entrant.trial.speedup)] * 3
        if self._set_aside.profile and entrant.trial.speedup < self._set_aside.trial.speedup:
            return  # It only leads a detour.
        entrant.led_from = self._schedule.budget.spent
        self.past_leaders.append(entrant)
        self._journal.add(leader=entrant.trial.candidate)
        self._on_change(len(self.finished), self.leader.speedup)

    def defend(self, previous: Profile) -> None:
        """Start from the stored profile, built with its own PGO data."""
        started = time.monotonic()
        try:
            variant = self._subject.build_stored(previous)
        except TrialError as error:
            if error.reason in (TOO_LARGE, TOO_SLOW_TO_COMPILE):
                self.defender_failure = error
            return  # The ordinary build would drop any other that fails.
        finally:
            self.seconds["building"] += time.monotonic() - started
        entrant = Entrant(Trial(previous.decisions, code=variant.code), variant, previous)
        self._built[previous.decisions] = previous, variant
        if self._time([entrant], 0) and entrant.trial.speedup > 0:
            self._defender = entrant
            self._promote(entrant, math.log(entrant.trial.speedup))
        elif entrant.trial.rejected == WRONG_OUTPUT:
            self.defender_failure = self.failures[WRONG_OUTPUT]

    def champion(self) -> Entrant:
        """The leader, which gives way to the stored profile unless it beats that in fresh runs."""
        defender, leader = self._defender, self.best
        if not defender or defender.trial.rejected or leader is defender:
            return leader
        until = time.monotonic() + self._schedule.longest_duel
        race = self._racer.series([defender.variant, leader.variant], 4, 30, until)
        if self._demote_if_failed(race):
            return self.champion()
        if not (leader.profile and self._racer.is_win(race, defender.variant, leader.variant)):
            self.best = defender
        return self.best

    def start_from(self, candidate: Candidate) -> None:
        """Make `candidate` the leader whatever its speed, if it builds and gives the results."""
        entrants = self._build([Trial(candidate)] if candidate else [])
        self._time(entrants, 0)
        for entrant in entrants:
            if not entrant.trial.rejected and self._passes(entrant):
                self._by_code[entrant.trial.code] = entrant.trial
                self._promote(entrant, entrant.trial.edge)

    @contextlib.contextmanager
    def detour(
        self,
        candidate: Candidate,
        alone: Callable[[], contextlib.AbstractContextManager[object]] = contextlib.nullcontext,
    ) -> Iterator[None]:
        """`alone` keeps others off the machine while this times."""
        self._set_aside, ratios = self.best, self._best_ratios
        try:
            if not candidate:
                self.best = self._untuned
            with alone():
                self.start_from(candidate)
            yield
        finally:
            found, kept, self._set_aside = self.best, self._set_aside, self._untuned
            is_ahead = found.trial.speedup > kept.trial.speedup
            if not (kept.trial.rejected or (is_ahead and self._schedule.budget.interrupted)):
                self.best, self._best_ratios = kept, ratios
        with alone():
            self._challenge(found)

    def _try(self, trials: list[Trial]) -> tuple[list[Trial], list[Entrant], list[Entrant]]:
        """Those that were finished, those that were built, and those that were timed."""
        started = time.monotonic()
        entrants = self._build(trials)
        timed = self._time(entrants, time.monotonic() - started)
        finished = [trial for trial in trials if trial.code or trial.rejected]
        for trial in finished:
            trial.seconds = (time.monotonic() - started) / len(finished)
        self.note(finished)
        return finished, entrants, timed

    def note(self, finished: list[Trial]) -> None:
        for trial in finished:
            # These may have been the machine's doing, so the next run tries them again.
            if not (trial.rejected in _MAY_PASS or is_build_failure(trial.rejected)):
                self._journal.add(trial)
        self.finished += finished
        self._ends += [self._schedule.budget.spent] * len(finished)
        self._on_change(len(self.finished), max(self.leader.speedup, self._set_aside.trial.speedup))

    def history(self) -> History:
        ended = zip(self._ends, self.finished, strict=True)
        leaders = [entrant for entrant in self.past_leaders if not entrant.trial.rejected]
        return History(
            self._schedule.budget.spent,
            [(end, trial.speedup) for end, trial in ended if not trial.rejected],
            [(leader.led_from, leader.trial.speedup) for leader in leaders],
            dict(Counter(trial.rejected for trial in self.finished if trial.rejected)),
            [leader.trial.candidate for leader in leaders],
        )

    def measure(self, trials: list[Trial]) -> list[Trial]:
        """As `evaluate`, but the leader stays."""
        finished, entrants, _ = self._try(trials)
        self._discard(entrants)
        return finished

    def evaluate(self, trials: list[Trial]) -> list[Trial]:
        finished, entrants, timed = self._try(trials)
        challenges = 0
        for entrant in sorted(timed, key=lambda e: -e.trial.speedup):
            if challenges < 2 and not entrant.trial.rejected:
                self._challenge(entrant)
                challenges += not entrant.trial.rejected
        self._discard(entrants)
        return finished

    def _challenge(self, entrant: Entrant) -> None:
        leader = self.best.variant
        promising = entrant.trial.speedup > self.leader.speedup * (1 + self._racer.noise / 4)
        if not promising or entrant.trial.rejected or entrant.trial.code == self.leader.code:
            return
        if not self._schedule.can_ship(entrant.variant):
            if math.log(entrant.trial.speedup) > 3 * self._racer.noise:
                self.too_late = entrant
            return
        race = self._duel(entrant)
        if self._demote_if_failed(race):
            self._challenge(entrant)
        elif self._racer.is_win(race, leader, entrant.variant) and self._passes(entrant):
            self._promote(entrant, race.edge(leader, entrant.variant))

    def _discard(self, entrants: list[Entrant]) -> None:
        """Hundreds of builds of a large program would fill the disk."""
        kept = {
            f for leader in (*self.past_leaders, self.best) for f in leader.variant.files.values()
        }
        for entrant in entrants:
            if lost := set(entrant.variant.files.values()) - kept:
                self._built.pop(entrant.trial.candidate, None)
                for file in lost:
                    file.unlink(missing_ok=True)

    def simplify(self, candidates: list[Candidate]) -> list[Candidate]:
        started = time.monotonic()
        with self._schedule.holding_back(
            0.35, self._deadline()
        ):  # For building and timing what is left.
            entrants = self._build([Trial(candidate) for candidate in candidates if candidate])
            self._time(entrants, time.monotonic() - started)
        # A flag gets no benefit of the doubt here: `settle_for` has the last word.
        floor = self.leader.speedup * math.exp(_TOLERATED_LOSS - self._racer.noise / 2)
        kept = [e.trial for e in entrants if not e.trial.rejected and e.trial.speedup >= floor]
        kept.sort(key=lambda trial: (trial.code != self.leader.code, -trial.speedup))
        return [trial.candidate for trial in kept]

    def settle_for(self, candidate: Candidate) -> bool:
        for entrant in self._build([Trial(candidate)] if candidate else []):
            leader, edge = self.best.variant, 0.0
            if entrant.trial.code != self.leader.code:
                rounds = self._racer.series([leader, entrant.variant], 3, 20, self._deadline())
                if (
                    self._demote_if_failed(rounds)
                    or rounds.failures
                    or (edge := rounds.edge(leader, entrant.variant)) < _TOLERATED_LOSS
                ):
                    return False
                if not self._passes(entrant):
                    return False
            self._promote(entrant, edge)
            return True
        return False

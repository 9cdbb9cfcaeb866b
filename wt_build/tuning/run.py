"""Record, find the hot code, search, confirm, and write the profile."""

import contextlib
import time
from collections import Counter
from collections.abc import Iterator
from typing import Any

from wt_build.measure.workload import WRONG_OUTPUT
from wt_build.project.profile import Profile
from wt_build.project.runners import Cancelled
from wt_build.project.settings import Settings, save_settings
from wt_build.project.training import NO_DATA
from wt_build.project.variant import TrialError
from wt_build.project.workspace import Workspace
from wt_build.search.context import Context
from wt_build.search.grpo import Learner
from wt_build.search.policy_file import locate
from wt_build.search.space import Space
from wt_build.search.strategy import search, shrink
from wt_build.search.warm_start import warm_start
from wt_build.shim.units import source_of
from wt_build.tuning.baseline import Baseline
from wt_build.tuning.journal import journal_of
from wt_build.tuning.options import look_over
from wt_build.tuning.previous import StoredProfiles
from wt_build.tuning.result import Progress, TuningResult
from wt_build.tuning.schedule import Schedule
from wt_build.tuning.shipping import Shipping
from wt_build.tuning.subject import Subject
from wt_build.tuning.trials import Entrant, Trials


class Tuning:
    def __init__(
        self,
        workspace: Workspace,
        settings: Settings,
        baseline: Baseline,
        schedule: Schedule,
        progress: Progress,
    ) -> None:
        self._workspace = workspace
        self._settings = settings
        self._baseline = baseline
        self._schedule = schedule
        self._progress = progress
        self._root = workspace.root
        self._result = TuningResult(isolation=workspace.isolation)

    @contextlib.contextmanager
    def _stage(self, name: str) -> Iterator[None]:
        self._progress.stage(name)
        started = time.monotonic()
        try:
            yield
        finally:
            self._result.seconds[name] = time.monotonic() - started

    def run(self, overrides: dict[str, Any]) -> TuningResult:
        result = self._result
        with self._stage("finding the hot code"):
            subject = Subject(self._workspace, self._settings, self._baseline)
            stored = StoredProfiles(self._root, subject)
            found = None
            if subject.is_busy:
                found = look_over(subject, self._settings, stored.needs_plugin)
        save_settings(self._root, overrides)
        result.notes, result.profiler = subject.notes, subject.spots.method
        result.hot = {source_of(unit): share for unit, share in subject.hot.items()}
        if not found:
            result.reason = subject.reason_for_idleness
            return result
        space, context = found
        previous = stored.valid(space)
        if stored.breaks(self._settings, space):
            result.notes.append(stored.remove_rivals("the settings no longer allow its flags"))
        finalists = self._search(subject, space, context, stored, previous)
        result.reason = "no candidate was faster than the project's own flags"
        with self._schedule.budget.interruptible(lambda: None):
            self._ship(subject, finalists, stored, previous)
        if result.outcome == "no-gain" and stored.rivals:
            result.notes.append(
                "The earlier profile is still in place. Delete warmtuner.lock to build without it."
            )
        return result

    def _ship(
        self,
        subject: Subject,
        finalists: list[Entrant],
        stored: StoredProfiles,
        previous: Profile | None,
    ) -> None:
        """The first that the ordinary build and --test accept goes on to be confirmed."""
        result = self._result
        for number, finalist in enumerate(finalists):
            if not finalist.profile or (number and not self._schedule.can_ship(finalist.variant)):
                return
            shipping = Shipping(self._workspace, self._settings, self._baseline, subject, result)
            try:
                with self._stage("checking the ordinary build"):
                    shipping.rebuild(
                        finalist.profile, finalist.variant, finalist.profile is previous
                    )
                with self._stage("confirming"):
                    shipping.confirm(self._schedule, stored)
                return
            except TrialError as error:
                result.reason = f"the best candidate was rejected: {error}"
                if finalist is not finalists[-1]:
                    result.notes.append(f"A faster candidate was rejected: {error}")

    def _learner(self, space: Space, context: Context, seed: int) -> Learner:
        warm = None
        if checkpoint := locate(self._settings.policy, self._root):
            with self._stage("reading the hot code"):
                warm = warm_start(checkpoint, context.code, self._schedule.budget.seconds)
            self._result.notes += [warm.note] if warm.note else []
        return Learner(space, context.facts, seed, warm)

    def _search(
        self,
        subject: Subject,
        space: Space,
        context: Context,
        stored: StoredProfiles,
        previous: Profile | None,
    ) -> list[Entrant]:
        """The winner, and a plainer leader to turn to if it cannot ship."""
        result, schedule, runners = self._result, self._schedule, self._workspace.runners
        journal = journal_of(subject, self._settings, self._baseline)
        resumed = result.resumed_trials = len(journal.earlier)
        seed = self._settings.seed + resumed
        trials = Trials(
            subject,
            self._baseline,
            journal,
            schedule,
            seed,
            lambda count, best: self._progress.searched(resumed + count, best),
        )
        learner = self._learner(space, context, seed)
        promising = sorted((t for t in journal.earlier if not t.rejected), key=lambda t: t.speedup)
        seeds = [*journal.leaders[-1:], *(t.candidate for t in promising[-1:])]
        seeds += [] if previous else stored.seeds(space)
        with schedule.budget.interruptible(runners.cancel), contextlib.suppress(Cancelled):
            with self._stage("searching"):
                if previous:
                    trials.defend(previous)
                search(space, learner, trials, journal.earlier, seeds)
            schedule.shrinking = True
            if trials.best.profile and trials.best.profile is not previous:
                with self._stage("shrinking the winner"):
                    shrink(space, trials)
        runners.resume()
        winner = trials.champion()
        result.interrupted = schedule.budget.interrupted
        result.trials = resumed + len(trials.finished)
        result.rejected = dict(Counter(t.rejected for t in trials.finished if t.rejected))
        result.seconds |= trials.seconds
        if no_data := trials.failures.get(NO_DATA):
            result.notes.append(f"PGO was left out: {no_data}.")
        if 2 * result.rejected.get(WRONG_OUTPUT, 0) > len(trials.finished):
            result.notes.append(
                f"Most candidates gave {trials.failures[WRONG_OUTPUT]}. If it shows timings or "
                "compiler flags, judge it with --check. If not, the program may have undefined "
                "behaviour."
            )
        if trials.defender_failure:
            result.notes.append(stored.remove_rivals(f"it gives {trials.defender_failure}"))
        return [winner, *trials.runner_up(winner)]

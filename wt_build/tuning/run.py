"""Record, find the hot code, search, confirm, and write the profile."""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from wt_build.decisions import Candidate
from wt_build.errors import MachineError, UserError
from wt_build.measure.workload import WRONG_OUTPUT
from wt_build.project.cluster import machine_lock
from wt_build.project.profile import Profile
from wt_build.project.settings import save_settings
from wt_build.project.training import NO_DATA
from wt_build.project.variant import SHORTAGE, TrialError, Variant, is_build_failure
from wt_build.sandbox.runners import Cancelled
from wt_build.search.grpo import Hyperparameters, Learner
from wt_build.search.policy_file import locate
from wt_build.search.shrinking import shrink
from wt_build.search.space import Space
from wt_build.search.strategy import search
from wt_build.search.warm_start import warming_up
from wt_build.shim.units import source_of
from wt_build.tuning.head_start import can_start_ahead, head_start
from wt_build.tuning.history import save_history
from wt_build.tuning.journal import Journal, journal_of
from wt_build.tuning.options import look_over
from wt_build.tuning.ordinary import MISBEHAVIOUR
from wt_build.tuning.previous import StoredProfiles
from wt_build.tuning.remote import RemoteTrials
from wt_build.tuning.result import TuningResult
from wt_build.tuning.shipping import Shipping
from wt_build.tuning.start import Session
from wt_build.tuning.subject import Subject
from wt_build.tuning.trials import Trials

# Winners that are built and confirmed in turn, until one holds up.
_MOST_FINALISTS = 4
_STAYS = "The earlier profile is still in place"


class Tuning:
    def __init__(self, session: Session, client: Any = None) -> None:
        """With a Dask `client`, trials are screened on its cluster."""
        self._session = session
        self._client = client
        self._settings = session.settings
        self._schedule = session.schedule
        self._root = session.workspace.root
        self._result = TuningResult(isolation=session.workspace.isolation)
        # What is compiled ahead of the search, which must end before anything else is timed.
        self._ahead = contextlib.ExitStack()
        self._begun: list[Candidate] = []
        self._stale: Variant | None = None
        self._was_timed_earlier = False

    @contextlib.contextmanager
    def _stage(self, name: str) -> Iterator[None]:
        self._session.progress.stage(name)
        started = time.monotonic()
        try:
            yield
        finally:
            self._result.seconds[name] = time.monotonic() - started

    def _alone(self) -> contextlib.AbstractContextManager[object]:
        """A worker may share this machine."""
        return machine_lock() if self._client else contextlib.nullcontext()

    def run(
        self,
        overrides: dict[str, Any],
        subject: Subject | None = None,
        focus: list[str] | None = None,
        seeds: Sequence[Candidate] = (),
    ) -> TuningResult:
        """With a `focus`, only those units are searched, and trials from before an edit count."""
        with self._ahead:
            return self._run(overrides, subject, focus, seeds)

    def _note_first_trial(self, started: float) -> None:
        self._result.seconds.setdefault("before the first trial", time.monotonic() - started)

    def _run(
        self,
        overrides: dict[str, Any],
        subject: Subject | None,
        focus: list[str] | None,
        seeds: Sequence[Candidate],
    ) -> TuningResult:
        result, session, settings = self._result, self._session, self._settings
        started = time.monotonic()
        # Records are of speed, so they say nothing about size.
        checkpoint = locate(settings.policy, self._root) if settings.objective == "time" else None
        found, warm = None, None
        with warming_up(checkpoint) as warming:
            with self._stage("finding the hot code"):
                subject = subject or Subject(session.workspace, settings, session.baseline)
                stored = StoredProfiles(self._root, subject)
                if subject.is_busy:
                    journal = journal_of(subject, settings, session.baseline)
                    is_first = not (stored.rivals or journal.earlier or seeds or self._client)
                    if is_first and can_start_ahead(subject, settings):
                        self._begun = [self._ahead.enter_context(head_start(subject))]
                        self._note_first_trial(started)
                    found = look_over(subject, settings, stored.needs_plugin)
            if found and warming:
                with self._stage("reading the hot code"):
                    warm = warming.finish(found[1].code, self._schedule.budget.seconds)
        save_settings(self._root, overrides)
        result.notes = subject.notes + ([warm.note] if warm and warm.note else [])
        result.profiler = subject.spots.method
        result.hot = {source_of(unit): share for unit, share in subject.hot.items()}
        if not found:
            result.reason = subject.reason_for_idleness
            return result
        space, context = found
        previous = stored.valid(space)
        is_ruled_out = stored.breaks(self._settings, space)
        self._stale = None if previous or is_ruled_out else stored.build_what_applies()
        allowed = [frozenset(filter(space.allows, seed)) | space.recipe({}) for seed in seeds]
        seeds = [] if previous else [*allowed, *stored.seeds(space)]
        space = space.focused_on(focus) if focus else space
        self._note_first_trial(started)
        trials = self._search(
            subject,
            space,
            partial(Learner, space, context.facts, warm=warm),
            journal,
            previous,
            seeds,
        )
        with self._alone():
            winner = trials.champion()
            self._account_for(trials)
            if not focus:
                save_history(self._root, trials.history())
            better = "smaller" if self._settings.objective == "size" else "faster"
            result.reason = f"no candidate was {better} than the project's own flags"
            if focus and previous and winner.profile is previous:  # It has just been confirmed.
                result.kept_previous = True
                return result
            with self._schedule.budget.interruptible(lambda: None):
                self._ship(subject, trials, stored, previous)
        if result.outcome == "no-gain":
            self._require_fair_search(trials)
            if stored.rivals:
                self._mention_kept_profile(trials.defender_failure, is_ruled_out)
        return result

    def _require_fair_search(self, trials: Trials) -> None:
        """To find no gain says something of the program, so no other failure may end that way."""
        budget, failures = self._schedule.budget, trials.failures
        if shortage := failures.get(SHORTAGE):
            raise MachineError(f"the search is incomplete, because {shortage}")
        if budget.interrupted or trials.past_leaders:
            return
        unchanged = self._session.baseline.variant.code
        reasons = [trial.rejected for trial in trials.finished if trial.code != unchanged]
        if reasons and all(map(is_build_failure, reasons)) and not self._was_timed_earlier:
            raise MachineError(f"no candidate could be built: {failures[reasons[0]]}")
        if late := trials.too_late:
            cause = "a faster candidate was found too late to be built and confirmed."
            needed = 2 * (budget.spent + self._schedule.shipping_seconds(late.variant))
            raise budget.too_small(cause, needed)
        if not (self._result.trials or trials.has_time()):
            raise budget.too_small("no trial could be finished.", 3 * budget.spent)

    def _mention_kept_profile(self, failure: TrialError | None, is_ruled_out: bool) -> None:
        advice = "Delete warmtuner.lock to build without it."
        if failure and failure.reason.startswith(MISBEHAVIOUR):
            raise UserError(
                f"nothing was found to replace the earlier profile, which now gives {failure}\n"
                f"If an edit caused that, undo it. {_STAYS}. {advice}"
            )
        flaw = "the settings no longer allow its flags" * is_ruled_out
        flaw = f"it gives {failure}" if failure else flaw
        self._result.notes.append(f"{_STAYS}{', although ' * bool(flaw)}{flaw}. {advice}")

    def _ship(
        self, subject: Subject, trials: Trials, stored: StoredProfiles, previous: Profile | None
    ) -> None:
        """A winner that is rejected gives way to the next best, once even past the budget."""
        result, schedule, winner = self._result, self._schedule, trials.best
        for left in reversed(range(_MOST_FINALISTS)):
            if not winner.profile:
                return
            shipping = Shipping(self._session, subject, result)
            try:
                with self._stage("checking the ordinary build"):
                    shipping.rebuild(winner.profile, winner.variant, winner.profile is previous)
                with self._stage("confirming"):
                    shipping.confirm(schedule, stored, self._stale)
                return
            except TrialError as error:
                result.reason = f"the best candidate was rejected: {error}"
                trials.reject_leader(error, left == 1 or not schedule.can_ship(winner.variant, 2))
                winner = trials.champion()
                is_late = left < _MOST_FINALISTS - 1 and not schedule.can_ship(winner.variant)
                if not (left and winner.profile) or is_late:
                    return
                result.notes.append(f"A faster candidate was rejected: {error}")

    def _search(
        self,
        subject: Subject,
        space: Space,
        make_learner: Callable[..., Learner],
        journal: Journal,
        previous: Profile | None,
        seeds: list[Candidate],
    ) -> Trials:
        session, schedule, runners = self._session, self._schedule, subject.workspace.runners
        resumed = self._result.resumed_trials = len(journal.earlier)
        self._was_timed_earlier = any(trial.runs for trial in journal.earlier)
        seed = self._settings.seed + resumed
        trials = Trials(
            subject,
            session.baseline,
            journal,
            schedule,
            seed,
            lambda count, best: session.progress.searched(resumed + count, best),
        )
        remote = self._client and RemoteTrials(self._client, trials, subject, self._settings)
        group_size = Hyperparameters.group_size * (remote.machines if remote else 1)
        learner = make_learner(seed, settings=Hyperparameters(group_size=group_size))
        earlier = journal.earlier if space.has_recipes else journal.history() + journal.earlier
        promising = sorted((t for t in journal.earlier if not t.rejected), key=lambda t: t.speedup)
        seeds = [*journal.leaders[-1:], *(t.candidate for t in promising[-1:]), *seeds]
        with schedule.budget.interruptible(runners.cancel), contextlib.suppress(Cancelled):
            with (
                self._stage("searching"),
                contextlib.closing(remote) if remote else contextlib.nullcontext(),
                self._ahead,
            ):
                if previous:
                    trials.defend(previous)
                search(space, learner, remote or trials, earlier, seeds, self._begun)
            schedule.shrinking = True
            if trials.best.profile and trials.best.profile is not previous:
                with self._stage("shrinking the winner"), self._alone():
                    shrink(space, trials)
        runners.resume()
        self._result.remote_trials = remote.screened if remote else 0
        return trials

    def _account_for(self, trials: Trials) -> None:
        result = self._result
        result.interrupted = self._schedule.budget.interrupted
        result.trials = result.resumed_trials + len(trials.finished)
        result.rejected = trials.history().rejected
        result.seconds |= trials.seconds
        if no_data := trials.failures.get(NO_DATA):
            result.notes.append(f"PGO was left out: {no_data}.")
        if 2 * result.rejected.get(WRONG_OUTPUT, 0) > len(trials.finished):
            result.notes.append(
                f"Most candidates gave {trials.failures[WRONG_OUTPUT]}. If it shows timings or "
                "compiler flags, judge it with --check. If not, the program may have undefined "
                "behaviour."
            )

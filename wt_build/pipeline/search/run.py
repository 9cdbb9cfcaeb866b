"""Runs a strategy until the time is up, then rids its winner of idle decisions."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from wt_build.build.artifact import SHORTAGE, Artifact, TrialError, is_build_failure
from wt_build.build.training import NO_DATA
from wt_build.core.decisions import Candidate
from wt_build.core.errors import MachineError, UserError
from wt_build.measure.workload import MISBEHAVIOUR, WRONG_OUTPUT
from wt_build.pipeline.profile.space import Outlook
from wt_build.pipeline.profile.stored import StoredProfiles
from wt_build.pipeline.record.session import Session
from wt_build.pipeline.result import Tally
from wt_build.pipeline.search.bench import Bench
from wt_build.pipeline.search.cluster import alone
from wt_build.pipeline.search.evaluator import Evaluator
from wt_build.pipeline.search.history import save_history
from wt_build.pipeline.search.journal import journal_of
from wt_build.pipeline.search.remote import RemoteEvaluator
from wt_build.sandbox.runners import Cancelled
from wt_build.search.grpo import Hyperparameters, Learner
from wt_build.search.policy import WarmStart
from wt_build.search.shrinking import shrink
from wt_build.search.strategy import PolicySearch, Strategy
from wt_build.search.trial import Trial


@dataclass(frozen=True)
class Searched:
    evaluator: Evaluator
    tally: Tally
    was_timed_earlier: bool
    # The stored profile's trial if it applies in full, and otherwise the build of what is left.
    stored: Trial | None
    stale: Artifact | None
    # Why the stored profile could not be built, or that the settings now forbid it.
    stored_flaw: str

    @property
    def about_kept_profile(self) -> str:
        """For a tuning that found nothing to replace it. Raises UserError if it misbehaves."""
        flaw, stays = self.stored_flaw, "The earlier profile is still in place"
        advice = "Delete warmtuner.lock to build without it."
        timing = self.stored and self.evaluator.log.timing_of(self.stored.code)
        if timing and (failure := self.evaluator.failures.get(timing.rejected)):
            flaw = f"it gives {failure}"
            if failure.reason.startswith(MISBEHAVIOUR):
                raise UserError(
                    f"nothing was found to replace the earlier profile, which now gives {failure}\n"
                    f"If an edit caused that, undo it. {stays}. {advice}"
                )
        return f"{stays}{', although ' * bool(flaw)}{flaw}. {advice}"

    @property
    def notes(self) -> list[str]:
        failures, notes = self.evaluator.failures, []
        if NO_DATA in failures:
            notes.append(f"PGO was left out: {failures[NO_DATA]}.")
        if 2 * self.tally.rejected.get(WRONG_OUTPUT, 0) > self.tally.trials - self.tally.resumed:
            notes.append(
                f"Most candidates gave {failures.get(WRONG_OUTPUT, WRONG_OUTPUT)}. If it shows "
                "timings or compiler flags, judge it with --check. If not, the program may have "
                "undefined behaviour."
            )
        return notes


def run_strategy(strategy: Strategy, evaluator: Evaluator | RemoteEvaluator) -> None:
    while evaluator.has_time():
        asked = strategy.ask(evaluator.incumbent, evaluator.time_left())
        strategy.tell(finished := evaluator.evaluate(asked) if asked else [])
        if not asked or (
            asked[0].is_sampled and not finished
        ):  # A sample is the quickest to build.
            return


def search(
    session: Session,
    stored: StoredProfiles,
    outlook: Outlook,
    warm: WarmStart | None,
    client: Any = None,
    focus: Sequence[str] = (),
) -> Searched:
    """With a `focus`, only those units are searched, and trials from before an edit count.

    With a Dask `client`, trials are screened on its cluster.
    """
    target, space, runners = stored.target, outlook.space, session.workspace.runners
    journal = journal_of(session, target)
    resumed = len(journal.earlier)
    seed = session.settings.seed + resumed
    evaluator = Evaluator(
        Bench(session, target, seed),
        session.schedule,
        journal,
        lambda count, best: session.progress.searched(resumed + count, best),
    )
    current = stored.current()
    flaw = "the settings no longer allow its flags" * stored.is_ruled_out(space)
    flaw = flaw or "it also changes code that the workload never ran" * stored.changes_unrun_code
    if flaw or (current and not all(map(space.allows, current.decisions))):
        current = None
    seeds: list[Candidate] = journal.seeds()
    for decisions in () if current else stored.seeds():
        seeds.append(frozenset(filter(space.allows, decisions)) | space.recipe({}))
    space = space.focused_on(focus) if focus else space
    earlier = journal.history() + journal.earlier if focus else journal.earlier
    remote = client and RemoteEvaluator(client, evaluator, session, target)
    group_size = Hyperparameters.group_size * (remote.machines if remote else 1)
    learning = Hyperparameters(group_size=group_size)
    learner = Learner(space, outlook.context.facts, seed, warm, learning)

    incumbent = stale = None
    with session.budget.interruptible(runners.cancel), contextlib.suppress(Cancelled):
        with session.stage("searching"), remote or contextlib.nullcontext():
            try:
                if current:
                    built = target.builder.build_profile(current)
                    incumbent = evaluator.start_from(current.decisions, built)
            except TrialError as error:
                flaw = f"it gives {error}"
            stale = None if current or flaw else stored.build_what_applies()
            run_strategy(PolicySearch(space, learner, earlier, seeds), remote or evaluator)
        evaluator.is_shrinking = True
        if evaluator.incumbent.candidate not in (frozenset(), incumbent and incumbent.candidate):
            with session.stage("shrinking the winner"), alone(client):
                shrink(space, evaluator)
    runners.resume()
    session.seconds.update(evaluator.seconds)
    log = evaluator.log
    if not focus:
        save_history(session.workspace.root, log, session.budget.spent)
    screened = remote.screened if remote else 0
    observations = sum(len(trial.credits) or 1 for trial in (*journal.earlier, *log.finished))
    tally = Tally(resumed + len(log.finished), resumed, screened, log.rejected, observations)
    was_timed = any(trial.runs for trial in journal.earlier)
    return Searched(evaluator, tally, was_timed, incumbent, stale, flaw)


def require_fair_search(session: Session, searched: Searched) -> None:
    """To find no gain says something of the program, so no other failure may end that way."""
    evaluator, budget = searched.evaluator, session.budget
    log, failures = evaluator.log, evaluator.failures
    if shortage := failures.get(SHORTAGE):
        raise MachineError(f"the search is incomplete, because {shortage}")
    if budget.interrupted or log.has_had_incumbent:
        return
    reasons = [trial.rejected for trial in log.trials if trial.code != log.baseline.code]
    if reasons and all(map(is_build_failure, reasons)) and not searched.was_timed_earlier:
        raise MachineError(f"no candidate could be built: {failures.get(reasons[0], reasons[0])}")
    if late := evaluator.too_late:
        cause = "a faster candidate was found too late to be built and confirmed."
        raise budget.too_small(cause, 2 * (budget.spent + session.schedule.verifying_seconds(late)))
    if not (searched.tally.trials or evaluator.has_time()):
        raise budget.too_small("no trial could be finished.", 3 * budget.spent)

"""Screens trials on a cluster. Only what wins again on this machine can lead."""

import contextlib
import itertools
import math
import os
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

from wt_build.decisions import Candidate
from wt_build.errors import UserError
from wt_build.project.cluster import Bundle, machine_lock, send
from wt_build.project.settings import Settings, load_settings
from wt_build.search.trial import Trial
from wt_build.tuning.baseline import built
from wt_build.tuning.budget import Budget
from wt_build.tuning.journal import Journal
from wt_build.tuning.schedule import OpenSchedule
from wt_build.tuning.subject import Subject
from wt_build.tuning.trials import Trials

_MOST_HOPEFULS = 2
_TICK_SECONDS, _TICKS_BETWEEN_ROLL_CALLS = 0.05, 20
# Of the time left, so that there is some to try the hopeful ones here.
_WORKERS_SHARE = 0.75


class _Brief(NamedTuple):
    """What holds for a whole tuning, which `name` tells from any other."""

    name: str
    compiler: str
    hot: dict[str, float]


class _Bench:
    """A worker's copy of the project, built once and kept between its tasks."""

    def __init__(self, bundle: Bundle, brief: _Brief) -> None:
        with contextlib.ExitStack() as stack:
            root = stack.enter_context(bundle.unpacked())
            settings = load_settings(root)
            self._workspace, self._baseline = stack.enter_context(built(root, settings))
            self._subject = Subject(self._workspace, settings, self._baseline)
            if self._subject.compiler != brief.compiler:
                raise UserError(f"it has {self._subject.compiler}, not {brief.compiler}")
            if brief.hot.keys() - self._subject.units.keys():
                raise UserError("it builds the hot sources with other options")
            self.close = stack.pop_all().close
        self._subject.hot = brief.hot
        self._budget = Budget(settings.budget_seconds, time.monotonic())
        self._trials: Trials | None = None

    def screen(self, leader: Candidate, trials: list[Trial], until: float) -> list[Trial]:
        self._budget.end = until
        if not self._trials or self._trials.leader.candidate != leader:
            journal, schedule = (
                Journal(self._workspace.new_folder(), ""),
                OpenSchedule(self._budget, self._baseline),
            )
            self._trials = Trials(self._subject, self._baseline, journal, schedule, 0)
            self._trials.start_from(leader)
        if self._trials.leader.candidate != leader and self._trials.has_time():
            failure = next(iter(self._trials.failures.values()), None)
            if failure:
                raise UserError(f"the best candidate so far gives {failure} there")
        return self._trials.measure(trials) if self._trials.has_time() else []


_benches: dict[str, _Bench] = {}


def _close_benches() -> None:
    with machine_lock():
        while _benches:
            _benches.popitem()[1].close()


def _screen(
    bundle: Bundle, brief: _Brief, leader: Candidate, trials: list[Trial], seconds: float
) -> list[Trial]:
    until = time.monotonic() + seconds
    if _benches.keys() - {brief.name}:
        _close_benches()  # Left by a tuning that was killed.
    with machine_lock():
        if time.monotonic() > until:
            return []
        if brief.name not in _benches:
            _benches[brief.name] = _Bench(bundle, brief)
        return _benches[brief.name].screen(leader, trials, until)


class RemoteTrials:
    """The search's evaluator. A candidate is always timed beside the leader on one machine."""

    def __init__(self, client: Any, local: Trials, subject: Subject, settings: Settings) -> None:
        self._client = client
        self._local = local
        self._brief = _Brief(os.urandom(8).hex(), subject.compiler, subject.hot)
        self._bundle = send(client, Bundle.of(subject.workspace.root, settings))
        self.has_time, self.time_left = local.has_time, local.time_left
        self.screened = 0

    @property
    def leader(self) -> Trial:
        return self._local.leader

    @contextlib.contextmanager
    def detour(self, candidate: Candidate) -> Iterator[None]:
        with self._local.detour(candidate, machine_lock):
            yield

    def _workers(self) -> list[str]:
        """One for each machine, since a machine times one thing at a time."""
        try:
            listed = sorted(self._client.nthreads()) if self._client.status == "running" else []
        except OSError:  # The scheduler is gone.
            listed = []
        return list({address.rpartition(":")[0]: address for address in listed}.values())

    @property
    def machines(self) -> int:
        return max(1, len(self._workers()))

    def _on_workers(self, trials: list[Trial]) -> list[Trial]:
        workers, seconds = self._workers()[: len(trials)], _WORKERS_SHARE * self.time_left()
        tasks = [
            self._client.submit(
                _screen,
                *(
                    self._bundle,
                    self._brief,
                    self.leader.candidate,
                    trials[n :: len(workers)],
                    seconds,
                ),
                workers=[worker],
                allow_other_workers=True,
                pure=False,
            )
            for n, worker in enumerate(workers)
        ]
        for tick in itertools.count(1):
            is_deserted = tick % _TICKS_BETWEEN_ROLL_CALLS == 0 and not self._workers()
            if is_deserted or not self.has_time() or all(task.done() for task in tasks):
                break
            time.sleep(_TICK_SECONDS)
        for task in (task for task in tasks if task.status == "error"):
            raise UserError(f"a worker cannot run this project's trials: {task.exception()}")
        # The others are cancelled once nothing refers to them.
        return [trial for task in tasks if task.status == "finished" for trial in task.result()]

    def evaluate(self, trials: list[Trial]) -> list[Trial]:
        screened = self._on_workers(trials)
        self.screened += len(screened)
        if not screened:  # The cluster is gone, or was too slow.
            with machine_lock():
                return self._local.evaluate(trials) if self.has_time() else []
        for trial in (trial for trial in screened if not trial.rejected):
            trial.speedup = self.leader.speedup * math.exp(trial.edge)
            trial.code = f"remote {trial.code}" if trial.noise else self.leader.code
        ranked = sorted((t for t in screened if not t.rejected), key=lambda trial: -trial.edge)
        hopeful = [trial for trial in ranked if trial.edge > trial.noise][:_MOST_HOPEFULS]
        others = [trial for trial in screened if trial not in hopeful]
        self._local.note(others)
        again = [Trial(t.candidate, scope=t.scope, centre=t.centre, group=t.group) for t in hopeful]
        with machine_lock():
            return others + (self._local.evaluate(again) if again and self.has_time() else [])

    def close(self) -> None:
        from distributed import fire_and_forget

        for worker in self._workers():
            fire_and_forget(self._client.submit(_close_benches, workers=[worker], pure=False))

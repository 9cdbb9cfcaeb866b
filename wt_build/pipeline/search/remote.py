"""Screens trials on a cluster. Only what wins again on this machine can lead."""

import contextlib
import itertools
import math
import os
import time
from functools import partial
from typing import Any, NamedTuple

from msgspec.structs import replace

from wt_build.constants import CHALLENGERS_PER_GROUP
from wt_build.core.decisions import Candidate
from wt_build.core.errors import UserError
from wt_build.pipeline.profile.target import Target, find_target
from wt_build.pipeline.record.session import Session, record
from wt_build.pipeline.search.bench import Bench
from wt_build.pipeline.search.cluster import Bundle, machine_lock, send
from wt_build.pipeline.search.evaluator import Evaluator
from wt_build.search.trial import Trial
from wt_build.settings import load_settings

_TICK_SECONDS, _TICKS_BETWEEN_ROLL_CALLS = 0.05, 20
# Of the time left, so that there is some to try the hopeful ones here.
_WORKERS_SHARE = 0.75


class _Brief(NamedTuple):
    """What holds for a whole tuning, which `name` tells from any other."""

    name: str
    compiler: str
    reached: list[str]


class _WorkerCopy:
    """A worker's copy of the project, built once and kept between its tasks."""

    def __init__(self, bundle: Bundle, brief: _Brief) -> None:
        with contextlib.ExitStack() as stack:
            root = stack.enter_context(bundle.unpacked())
            session = stack.enter_context(record(root, load_settings(root)))
            target = find_target(session)
            if target.toolchain.identity != brief.compiler:
                raise UserError(f"it has {target.toolchain.identity}, not {brief.compiler}")
            if {*brief.reached} - target.units.keys():
                raise UserError("it builds the hot sources with other options")
            self.close = stack.pop_all().close
        self._session = session.with_budget(session.settings.budget_seconds, ships=False)
        self._target = target.reaching(brief.reached)
        self._evaluator: Evaluator | None = None

    def screen(self, incumbent: Candidate, trials: list[Trial], until: float) -> list[Trial]:
        self._session.budget.end = until
        evaluator = self._evaluator
        if not evaluator or evaluator.incumbent.candidate != incumbent:
            bench = Bench(self._session, self._target, 0)
            evaluator = self._evaluator = Evaluator(bench, self._session.schedule)
            evaluator.start_from(incumbent)
            if failure := next(iter(evaluator.failures.values()), None):
                raise UserError(f"the best candidate so far gives {failure} there")
        is_ready = evaluator.incumbent.candidate == incumbent and evaluator.has_time()
        return evaluator.evaluate(trials, may_promote=False) if is_ready else []


_copies: dict[str, _WorkerCopy] = {}


def _close_copies() -> None:
    with machine_lock():
        while _copies:
            _copies.popitem()[1].close()


def _screen(
    bundle: Bundle, brief: _Brief, incumbent: Candidate, trials: list[Trial], seconds: float
) -> list[Trial]:
    until = time.monotonic() + seconds
    if _copies.keys() - {brief.name}:
        _close_copies()  # Left by a tuning that was killed.
    with machine_lock():
        if time.monotonic() > until:
            return []
        if brief.name not in _copies:
            _copies[brief.name] = _WorkerCopy(bundle, brief)
        return _copies[brief.name].screen(incumbent, trials, until)


class RemoteEvaluator(contextlib.AbstractContextManager[object]):
    """A candidate is always timed beside the incumbent, on one machine."""

    def __init__(self, client: Any, local: Evaluator, session: Session, target: Target) -> None:
        self._client = client
        self._local = local
        self._budget = session.budget
        reached = list(target.builder.reached)
        self._brief = _Brief(os.urandom(8).hex(), target.toolchain.identity, reached)
        self._bundle = send(client, Bundle.of(session.workspace.root, session.settings))
        self.has_time, self.time_left = local.has_time, local.time_left
        self.screened = 0

    @property
    def incumbent(self) -> Trial:
        return self._local.incumbent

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
        given = self._bundle, self._brief, self.incumbent.candidate
        screen = partial(self._client.submit, _screen, *given, allow_other_workers=True, pure=False)
        tasks = [
            screen(trials[n :: len(workers)], seconds, workers=[worker])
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

    def _on_our_scale(self, trial: Trial) -> Trial:
        speedup = 0.0 if trial.rejected else self.incumbent.speedup * math.exp(trial.log_ratio)
        is_same = not (trial.noise or trial.rejected)
        code = self.incumbent.code if is_same else f"remote {trial.code}"
        return replace(trial, speedup=speedup, code=code, ended=self._budget.spent)

    def evaluate(self, trials: list[Trial]) -> list[Trial]:
        screened = self._on_workers(trials)
        self.screened += len(screened)
        if not screened:  # The cluster is gone, or was too slow.
            with machine_lock():
                return self._local.evaluate(trials) if self.has_time() else []
        screened = list(map(self._on_our_scale, screened))
        ranked = sorted(
            (t for t in screened if not (t.rejected or t.scopes)),
            key=lambda trial: -trial.log_ratio,
        )
        hopeful = [t for t in ranked if t.log_ratio > t.noise][:CHALLENGERS_PER_GROUP]
        others = [trial for trial in screened if trial not in hopeful]
        self._local.note(others)
        again = [Trial(t.candidate, scope=t.scope, centre=t.centre, group=t.group) for t in hopeful]
        with machine_lock():
            return others + (self._local.evaluate(again) if again and self.has_time() else [])

    def __exit__(self, *_: object) -> None:
        from distributed import fire_and_forget

        for worker in self._workers():
            fire_and_forget(self._client.submit(_close_copies, workers=[worker], pure=False))

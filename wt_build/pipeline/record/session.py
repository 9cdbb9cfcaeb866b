"""A project that has been copied and built, and is ready to be measured."""

import contextlib
import fcntl
import importlib
import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

from wt_build.core.errors import UserError
from wt_build.measure.budget import Budget
from wt_build.measure.schedule import Schedule
from wt_build.pipeline.record.baseline import Baseline, establish
from wt_build.pipeline.result import Progress
from wt_build.sandbox.workspace import Workspace
from wt_build.settings import Settings


@dataclass(frozen=True)
class Session:
    workspace: Workspace
    settings: Settings
    baseline: Baseline
    schedule: Schedule
    progress: Progress
    # How long each stage took.
    seconds: dict[str, float] = field(default_factory=dict)

    @property
    def budget(self) -> Budget:
        return self.schedule.budget

    def with_budget(self, seconds: float, ships: bool = True) -> Session:
        """Counted from now."""
        budget = Budget(seconds, time.monotonic())
        return replace(self, schedule=Schedule(budget, self.schedule.costs, ships))

    @contextlib.contextmanager
    def stage(self, name: str) -> Iterator[None]:
        self.progress.stage(name)
        started = time.monotonic()
        try:
            yield
        finally:
            self.seconds[name] = time.monotonic() - started


@contextlib.contextmanager
def only_run(root: Path) -> Iterator[None]:
    """The lock is on the folder itself, which works in a read-only checkout too."""
    folder = os.open(root, os.O_DIRECTORY)
    with contextlib.ExitStack() as stack:
        stack.callback(os.close, folder)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(
                f"another `warmtuner tune`, or a check, report or watch, is running in {root}, and "
                "the two would spoil each other's timings. Wait for it to end."
            ) from None
        yield


@contextlib.contextmanager
def record(
    root: Path,
    settings: Settings,
    budget: Budget | None = None,
    progress: Progress = Progress(),  # noqa: B008
    preload: str = "wt_build.measure.confirmation",
) -> Iterator[Session]:
    """The module `preload` is imported while the project builds: torch and scipy take seconds."""
    budget = budget or Budget(settings.budget_seconds, time.monotonic())
    progress.stage("building the project")
    started = time.monotonic()
    with Workspace(root, settings.commands, settings.isolation) as workspace:
        copying_seconds = time.monotonic() - started
        with ThreadPoolExecutor(1) as pool:
            loading = pool.submit(importlib.import_module, preload)
            baseline = establish(workspace, settings, budget, before_timing=loading.result)
        schedule = Schedule(budget, replace(baseline.costs, cleanup=copying_seconds / 2))
        seconds = {"baseline": budget.spent, "full build": baseline.costs.build}
        yield Session(workspace, settings, baseline, schedule, progress, seconds)

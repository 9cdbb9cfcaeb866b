"""Opens a project for measuring, and loads torch and scipy while its own build runs."""

import contextlib
import fcntl
import importlib
import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wt_build.errors import UserError
from wt_build.project.profile import DamagedLockError, read_profiles
from wt_build.project.settings import Settings
from wt_build.sandbox.workspace import Workspace
from wt_build.search.policy_file import locate
from wt_build.shim import state
from wt_build.tuning.baseline import Baseline, establish
from wt_build.tuning.budget import Budget
from wt_build.tuning.schedule import Schedule

if TYPE_CHECKING:
    from wt_build.tuning.result import Progress, TuningResult


@dataclass(frozen=True)
class Session:
    workspace: Workspace
    settings: Settings
    baseline: Baseline
    schedule: Schedule
    progress: Progress

    def with_budget(self, seconds: float) -> Session:
        """Counted from now."""
        budget = Budget(seconds, time.monotonic())
        return replace(
            self, schedule=Schedule(budget, self.baseline, self.schedule.copying_seconds)
        )


@contextlib.contextmanager
def _only_run(root: Path) -> Iterator[None]:
    """The lock is on the folder itself, which works in a read-only checkout too."""
    folder = os.open(root, os.O_DIRECTORY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(folder)
        raise UserError(
            f"another `warmtuner tune`, or a check, report or watch, is running in {root}, and the "
            "two would spoil each other's timings. Wait for it to end."
        ) from None
    try:
        yield
    finally:
        os.close(folder)


@contextlib.contextmanager
def opened(
    root: Path, settings: Settings, budget: Budget, progress: Progress, needed: str = "verdict"
) -> Iterator[Session]:
    """`needed` is the module of this package that is imported meanwhile."""
    progress.stage("building the project")
    started = time.monotonic()
    with _only_run(root), Workspace(root, settings.commands, settings.isolation) as workspace:
        copying_seconds = time.monotonic() - started
        with ThreadPoolExecutor(1) as pool:
            loading = pool.submit(importlib.import_module, f"wt_build.tuning.{needed}")
            baseline = establish(workspace, settings, budget, before_timing=loading.result)
        schedule = Schedule(budget, baseline, copying_seconds)
        yield Session(workspace, settings, baseline, schedule, progress)


def tune(
    root: Path,
    settings: Settings,
    overrides: dict[str, Any],
    budget: Budget,
    progress: Progress,
    client: Any = None,
) -> TuningResult:
    """`overrides` are saved in the settings once they have proved to work. `client` is Dask's."""
    with contextlib.suppress(DamagedLockError):
        read_profiles(root)  # A lock from a newer release is refused before any time is spent.
    locate(settings.policy, root)
    state.folder(str(root))  # So is a tree that the result could not be written to.
    with opened(root, settings, budget, progress, "run") as session:
        from wt_build.tuning.run import Tuning

        baseline_seconds = budget.spent
        result = Tuning(session, client).run(overrides)
    own = {"baseline": baseline_seconds, "full build": session.baseline.build_seconds}
    result.seconds |= own | {"commands": session.workspace.busy_seconds, "total": budget.spent}
    return result

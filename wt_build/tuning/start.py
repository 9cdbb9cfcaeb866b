"""Opens a project for measuring, and loads torch and scipy while its own build runs."""

import contextlib
import importlib
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock, Timeout

from wt_build.errors import UserError
from wt_build.project.profile import DamagedLockError, read_profiles
from wt_build.project.settings import Settings
from wt_build.project.workspace import Workspace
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
def opened(
    root: Path, settings: Settings, budget: Budget, progress: Progress, needed: str = "verdict"
) -> Iterator[Session]:
    """`needed` is the module of this package that is imported meanwhile."""
    loading = threading.Thread(target=importlib.import_module, args=[f"wt_build.tuning.{needed}"])
    try:
        only_run = FileLock(Path(state.folder(str(root))) / "tuning.lock").acquire(timeout=0)
    except Timeout:
        raise UserError(
            f"another `warmtuner tune`, or a check, report or watch, is running in {root}, and the "
            "two would spoil each other's timings. Wait for it to end."
        ) from None
    progress.stage("building the project")
    started = time.monotonic()
    with only_run, Workspace(root, settings.commands, settings.isolation) as workspace:
        copying_seconds = time.monotonic() - started
        loading.start()
        baseline = establish(workspace, settings, budget, before_timing=loading.join)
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
    with opened(root, settings, budget, progress, "run") as session:
        from wt_build.tuning.run import Tuning

        baseline_seconds = budget.spent
        result = Tuning(session, client).run(overrides)
    own = {"baseline": baseline_seconds, "full build": session.baseline.build_seconds}
    result.seconds |= own | {"commands": session.workspace.busy_seconds, "total": budget.spent}
    return result

"""Starts a tuning, loading torch and scipy while the project's own build runs."""

import contextlib
import importlib
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock, Timeout

from wt_build.errors import UserError
from wt_build.project.profile import DamagedLockError, read_profiles
from wt_build.project.settings import Settings
from wt_build.project.workspace import Workspace
from wt_build.search.policy_file import locate
from wt_build.shim import state
from wt_build.tuning.baseline import establish
from wt_build.tuning.budget import Budget
from wt_build.tuning.schedule import Schedule

if TYPE_CHECKING:
    from wt_build.tuning.result import Progress, TuningResult


def tune(
    root: Path, settings: Settings, overrides: dict[str, Any], budget: Budget, progress: "Progress"
) -> "TuningResult":
    """`overrides` are saved in the settings once they have proved to work."""
    with contextlib.suppress(DamagedLockError):
        read_profiles(root)  # A lock from a newer release is refused before any time is spent.
    locate(settings.policy, root)
    loading = threading.Thread(target=importlib.import_module, args=["wt_build.tuning.run"])
    try:
        only_run = FileLock(Path(state.folder(str(root))) / "tuning.lock").acquire(timeout=0)
    except Timeout:
        raise UserError(
            f"another `warmtuner tune` is running in {root}, and the two would spoil each "
            "other's timings. Wait for it to end."
        ) from None
    progress.stage("building the project")
    started = time.monotonic()
    with only_run, Workspace(root, settings.commands, settings.isolation) as workspace:
        copying_seconds = time.monotonic() - started
        loading.start()
        baseline = establish(workspace, settings, budget, before_timing=loading.join)
        from wt_build.tuning.run import Tuning

        baseline_seconds = budget.spent
        schedule = Schedule(budget, baseline, copying_seconds)
        result = Tuning(workspace, settings, baseline, schedule, progress).run(overrides)
    own = {"baseline": baseline_seconds, "full build": baseline.build_seconds}
    result.seconds |= own | {"commands": workspace.busy_seconds, "total": budget.spent}
    return result

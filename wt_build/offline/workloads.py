"""Finds workloads, which are folders with a `warmtuner.toml`, and readies one for trials."""

import contextlib
import os
import time
from collections.abc import Iterator
from pathlib import Path

from wt_build.errors import UserError
from wt_build.project.settings import Settings
from wt_build.project.workspace import Workspace
from wt_build.shim.units import SETTINGS_FILE
from wt_build.tuning.baseline import Baseline, establish
from wt_build.tuning.budget import Budget


def find_workloads(top: Path) -> dict[str, Path]:
    """By their path from `top`, whose first part names the source project."""
    found = {}
    for folder, below, files in os.walk(top.resolve()):
        below[:] = [] if SETTINGS_FILE in files else sorted(n for n in below if n[0] != ".")
        if SETTINGS_FILE in files:
            name = os.path.relpath(folder, top.resolve())
            found[Path(folder).name if name == "." else name] = Path(folder)
    if not found:
        raise UserError(f"there is no workload in {top}. Each is a folder with a {SETTINGS_FILE}.")
    return found


@contextlib.contextmanager
def built(folder: Path, settings: Settings) -> Iterator[tuple[Workspace, Baseline]]:
    """The workload's own budget only limits how long its build and its runs may take."""
    with Workspace(folder, settings.commands, settings.isolation) as workspace:
        budget = Budget(settings.budget_seconds, time.monotonic())
        yield workspace, establish(workspace, settings, budget, before_timing=lambda: None)

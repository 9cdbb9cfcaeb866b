"""Finds workloads, which are folders with a `warmtuner.toml`."""

import os
from pathlib import Path

from wt_build.core.errors import UserError
from wt_build.core.units import SETTINGS_FILE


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

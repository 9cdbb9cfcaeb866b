"""The folder in which instrumented programs leave their counts."""

from pathlib import Path

from wt_build.core.gcc_flags import SAVING_SOURCE
from wt_build.resources import resource_dir
from wt_build.sandbox.workspace import Workspace
from wt_build.toolchain.interface import Toolchain


def new_counters(workspace: Workspace) -> Path:
    (resource_dir("exported_c") / SAVING_SOURCE).copy_into(folder := workspace.new_folder())
    return folder


def clear_counters(folder: Path, toolchain: Toolchain) -> None:
    """A run adds to what it finds there."""
    for old in list(folder.iterdir()):
        if old.suffix in toolchain.counter_suffixes:
            old.unlink()

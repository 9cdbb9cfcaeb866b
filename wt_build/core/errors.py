"""Failures that users can fix."""

import os
from pathlib import Path


class UserError(Exception):
    """Printed without a traceback. The message names the cause, then the fix."""


class MachineError(UserError):
    """Such as a full disk. It says nothing about the project, so no result is drawn from it."""


def require_writable(path: Path) -> None:
    """Before the work, so that a mistyped name does not waste it."""
    if path.is_dir() or not os.access(path if path.exists() else path.resolve().parent, os.W_OK):
        raise UserError(f"cannot write {path}. Name a file in a folder that exists.")

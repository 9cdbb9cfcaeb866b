"""What commands that build a Python package do beyond the project's folder."""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from wt_build.core.errors import UserError

_BUILDS = re.compile(
    r"\bpip[\d.]*\s[^;&|]*\b(?:install|wheel)\b|-m\s*build\b|\buv\s+(?:build|sync)\b"
)
_INSTALLER = r"pip[\d.]*|python[\d.]*(?=\s[^;&|]*(?:-m\s*pip|setup\.py))"
_INSTALLS = re.compile(
    rf"(?<![^\s;&|(])([^\s=;&|(]*(?:{_INSTALLER}))\s(?:[^;&|]*\s)?install\b([^;&|]*)"
)
_NAMES_ITS_PLACE = re.compile(r"\s(?:-t|--target|--prefix|--root)\b")


def builds_wheels(commands: Sequence[str]) -> bool:
    return any(map(_BUILDS.search, commands))


def environments_written_by(commands: Sequence[str], named: list[Path]) -> list[Path]:
    """The virtual environments that they may install into. `named` has their words as paths."""
    installs = [
        m
        for each in commands
        for m in _INSTALLS.finditer(each)
        if not _NAMES_ITS_PLACE.search(m[2])
    ]
    if not installs:
        return []
    on_path = (shutil.which(m[1]) for m in installs if "/" not in m[1])
    programs = [*named, *map(Path, filter(None, on_path))]
    places = [program.parent.parent for program in programs if program.parent.name == "bin"]
    places += map(Path, filter(None, [os.environ.get("VIRTUAL_ENV")]))
    found = {place.resolve() for place in places if os.path.exists(place / "pyvenv.cfg")}
    has_own = any("/" in install[1] and not os.path.isabs(install[1]) for install in installs)
    if not (found or has_own or any("venv" in command for command in commands)):
        raise UserError(
            f"`{installs[0][0].strip()}` would install every trial into this machine's own Python. "
            "Activate a virtual environment first, which tuning copies and leaves as it is."
        )
    return sorted(found)

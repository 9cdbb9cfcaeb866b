"""The files whose edits matter, told from build products and editors' own files."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from wt_build.core.call import SOURCE_SUFFIXES
from wt_build.core.errors import UserError
from wt_build.core.home import home_of
from wt_build.core.profile import OWN_LOCK, read_profiles
from wt_build.core.units import SETTINGS_FILE, STATE_FOLDER, file_checksum

_HEADERS = (".h", ".hh", ".hpp", ".hxx", ".inc", ".inl")
_SUFFIXES = (*SOURCE_SUFFIXES, *_HEADERS, ".y", ".l", ".mk", ".cmake", ".am")
_NAMES = ("Makefile", "makefile", "GNUmakefile", "CMakeLists.txt", "meson.build", SETTINGS_FILE)
_BUILD_MARKS = ("CMakeCache.txt", "build.ninja", "config.status", "pyvenv.cfg")


def _stamp(path: str) -> tuple[int, int, int] | None:
    with contextlib.suppress(OSError):
        status = os.stat(path)
        return status.st_ctime_ns, status.st_size, status.st_ino
    return None


class Inputs:
    """A note of their contents at one moment."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self.lock = home_of(root).lock
        self._listed: set[str] = set()
        with contextlib.suppress(UserError):  # A merge may have left its marks in the lock.
            units = [unit for profile in read_profiles(root) for unit in profile.units.values()]
            self._listed = {str(root / header) for unit in units for header in unit.headers}
        self._stamps = {
            path: _stamp(path)
            for path in (self.lock, home_of(root).settings, *self._below(str(root)))
        }
        self.checksums = {path: file_checksum(path) for path in self._stamps}

    def _below(self, top: str) -> Iterator[str]:
        for folder, below, files in os.walk(top):
            below[:] = [name for name in below if not self._is_skipped(Path(folder, name))]
            yield from filter(self._is_named, (os.path.join(folder, name) for name in files))

    def _is_skipped(self, folder: Path) -> bool:
        hidden = folder.name.startswith(".") or folder.name == "CMakeFiles"
        return hidden or any(os.path.exists(folder / mark) for mark in _BUILD_MARKS)

    def _is_named(self, path: str) -> bool:
        name = os.path.basename(path)
        usual = not name.startswith((".", "#")) and (name.endswith(_SUFFIXES) or name in _NAMES)
        return usual or path in self._listed

    def is_new_input(self, path: str) -> bool:
        inside = Path(path).parents[: len(Path(path).parts) - len(self._root.parts) - 1]
        new = path not in self.checksums and self._is_named(path) and os.path.isfile(path)
        return new and not any(map(self._is_skipped, inside))

    def new_inputs(self, path: str, is_folder: bool) -> list[str]:
        return list(filter(self.is_new_input, self._below(path) if is_folder else [path]))

    def accept_own_lock(self) -> None:
        """A lock that the refresh itself wrote is no edit."""
        own = file_checksum(str(self._root / STATE_FOLDER / OWN_LOCK))
        if own and own == file_checksum(self.lock):
            self.checksums[self.lock] = own

    def edited(self, path: str, is_folder: bool = False) -> list[str]:
        """The noted files at or below `path` whose contents are no longer the same."""
        noted = [path] if path in self.checksums else []
        if is_folder:
            below = (file for file in self._stamps if file.startswith(path + "/"))
            noted = [file for file in below if _stamp(file) != self._stamps[file]]
        return [file for file in noted if file_checksum(file) != self.checksums[file]]

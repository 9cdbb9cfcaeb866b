"""Notices what a command did to the workspace, and undoes it."""

import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

type _Stamp = tuple[int, ...]
_FOLDER: _Stamp = ()


class _Saved(NamedTuple):
    """A link's target, or where the archive holds a file's contents."""

    mode: int
    modified: int
    contents: str | range


def _stamp(status: os.stat_result) -> _Stamp:
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino, status.st_mode


def _stamps(folder: str) -> dict[str, _Stamp]:
    try:
        descriptor = os.open(folder, os.O_DIRECTORY)
    except FileNotFoundError, NotADirectoryError:
        return {}
    try:
        return {
            entry.name: _FOLDER
            if entry.is_dir(follow_symlinks=False)
            else _stamp(entry.stat(follow_symlinks=False))
            for entry in os.scandir(descriptor)
            # Python's caches check themselves, and undoing them would slow every run.
            if entry.name != "__pycache__"
        }
    finally:
        os.close(descriptor)


def _is_direct(folder: str) -> bool:
    """A link that has taken a folder's place may lead to real files."""
    return os.path.realpath(folder) == folder


def _walk(folder: str) -> Iterator[tuple[str, dict[str, _Stamp]]]:
    pending = [folder]
    for folder in pending:
        yield folder, (stamps := _stamps(folder))
        pending += (f"{folder}/{name}" for name, stamp in stamps.items() if stamp is _FOLDER)


def transfer(source: int, destination: int, span: range) -> None:
    offset = span.start
    while offset < span.stop and (
        sent := os.sendfile(destination, source, offset, span.stop - offset)
    ):
        offset += sent


def remove(path: Path) -> None:
    if path.is_dir(follow_symlinks=False):
        path.chmod(0o700)  # Some tools make their folders read-only.
        for folder, below, _ in path.walk():
            for name in below:
                (folder / name).chmod(0o700)
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()


class Snapshot:
    def __init__(self, top: Path, archive: Path, earlier: Snapshot | None = None) -> None:
        """Contents go into one `archive`, which is far quicker than a file for each. Those that
        an `earlier` snapshot put there are not stored again.
        """
        self._archive = archive
        # By folder, so that looking at a few of them costs nothing for the rest.
        self._folders = dict(_walk(str(top)))
        self._saved: dict[str, dict[str, _Saved]] = {}
        archive.touch()
        with archive.open("r+b", buffering=0) as file:
            file.seek(0, os.SEEK_END)
            for folder, stamps in self._folders.items():
                known = earlier._folders.get(folder, {}) if earlier else {}
                kept = earlier._saved.get(folder, {}) if earlier else {}
                self._saved[folder] = {
                    name: kept[name]
                    if known.get(name) == stamp
                    else self._save(f"{folder}/{name}", stamp, file.fileno())
                    for name, stamp in stamps.items()
                    if stamp is not _FOLDER
                }

    @staticmethod
    def _save(path: str, stamp: _Stamp, archive: int) -> _Saved:
        modified, _, size, _, mode = stamp
        if stat.S_ISLNK(mode):
            return _Saved(mode, modified, os.readlink(path))
        if not size:
            return _Saved(mode, modified, range(0))
        start = os.lseek(archive, 0, os.SEEK_CUR)
        with open(path, "rb", buffering=0) as file:
            transfer(file.fileno(), archive, range(size))
        return _Saved(mode, modified, range(start, start + size))

    def existed(self, path: Path) -> bool:
        return path.name in self._folders.get(str(path.parent), ())

    def changes(self, folders: Iterable[Path] | None = None) -> list[Path]:
        """What was made, altered or deleted, parents first. `folders` narrows the search."""
        found = set()
        searched = self._folders if folders is None else self._folders.keys() & map(str, folders)
        for folder in searched:
            before, now = self._folders[folder], _stamps(folder) if _is_direct(folder) else {}
            for name in () if now == before else now.keys() | before.keys():
                if now.get(name) != before.get(name):
                    found.add(path := f"{folder}/{name}")
                    made = _walk(path) if now.get(name) is _FOLDER else ()
                    found.update(f"{inner}/{n}" for inner, names in made for n in names)
        return sorted(map(Path, found))

    def restore(self, paths: Iterable[Path] | None = None) -> None:
        for path in self.changes() if paths is None else paths:
            folder = str(path.parent)
            if not _is_direct(folder):
                continue
            remove(path)
            if str(path) in self._folders:
                path.mkdir(parents=True)
            elif self.existed(path):
                self._write(path, self._saved[folder][path.name])
                self._folders[folder][path.name] = _stamp(path.lstat())

    def _write(self, path: Path, saved: _Saved) -> None:
        if isinstance(saved.contents, str):
            path.symlink_to(saved.contents)
        else:
            os.mknod(path, saved.mode | stat.S_IWUSR)  # It may be a pipe.
            if saved.contents:
                with self._archive.open("rb") as archive, path.open("wb") as file:
                    transfer(archive.fileno(), file.fileno(), saved.contents)
            path.chmod(saved.mode)
        os.utime(path, ns=(saved.modified, saved.modified), follow_symlinks=False)

"""Notices what a command did to the workspace, and undoes it."""

import os
import shutil
import stat
from collections.abc import Collection, Iterable
from pathlib import Path

from wt_build.project.copying import under

type _State = tuple[int, ...]
_FOLDER: _State = ()


def _scan(folder: str, into: dict[str, _State], known: Collection[str] = ()) -> None:
    """Descends into every folder that is not `known`."""
    for entry in os.scandir(folder):
        status = entry.stat(follow_symlinks=False)
        if stat.S_ISDIR(status.st_mode):
            into[entry.path] = _FOLDER
            if entry.path not in known:
                _scan(entry.path, into, known)
        else:
            into[entry.path] = _state(status)


def _state(status: os.stat_result) -> _State:
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()


class Snapshot:
    def __init__(self, trees: list[Path], spare: Path) -> None:
        """`spare` takes a copy of every file."""
        self._trees = trees
        self._spare = spare
        # By folder, so that looking at a few of them costs nothing for the rest.
        self._folders: dict[str, dict[str, _State]] = {str(tree): {} for tree in trees}
        for tree in trees:
            under(spare, tree).mkdir(parents=True)
        for path, state in self._scan_all().items():
            self._folders[os.path.dirname(path)][path] = state
            if state is _FOLDER:
                self._folders[path] = {}
                under(spare, path).mkdir()
            elif os.path.isfile(path) or os.path.islink(path):
                shutil.copy2(path, under(spare, path), follow_symlinks=False)

    def _scan_all(self) -> dict[str, _State]:
        found: dict[str, _State] = {}
        for tree in self._trees:
            _scan(str(tree), found)
        return found

    def existed(self, path: Path) -> bool:
        return str(path) in self._folders.get(str(path.parent), ())

    def changes(self, folders: Iterable[Path] | None = None) -> list[Path]:
        """What was made, altered or deleted, parents first. `folders` narrows the search."""
        if folders is None:
            now, searched = self._scan_all(), list(self._folders)
        else:
            now, searched = {}, [name for name in map(str, folders) if name in self._folders]
            for folder in filter(os.path.isdir, searched):
                _scan(folder, now, self._folders)
        before = {path: state for name in searched for path, state in self._folders[name].items()}
        return sorted(Path(p) for p in now.keys() | before.keys() if now.get(p) != before.get(p))

    def restore(self, paths: Iterable[Path] | None = None) -> None:
        for path in self.changes() if paths is None else paths:
            remove(path)
            if str(path) in self._folders:
                path.mkdir(parents=True)
            elif self.existed(path) and os.path.lexists(spare := under(self._spare, path)):
                shutil.copy2(spare, path, follow_symlinks=False)
                self._folders[str(path.parent)][str(path)] = _state(path.lstat())

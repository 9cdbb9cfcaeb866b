"""Copies a project and all that it reaches, so that no write through the copy meets a real file.

Where there is a read-only view of the originals, bulky things that builds seldom change are
linked there and not copied: large data behind a link, large Python packages, and git's packs.
"""

import contextlib
import os
import re
import stat
from pathlib import Path
from typing import NamedTuple

from wt_build.core.errors import UserError
from wt_build.core.units import STATE_FOLDER, is_inside
from wt_build.sandbox.snapshot import transfer

_KERNELS_OWN = re.compile(r"/(proc|sys|dev(?!/shm))(/|$)")
_INSTALLED = re.compile(r"/usr/(s?bin|lib\w*|include|share)(/|$)|/nix/store/")

type _Entry = tuple[str, os.stat_result]


class Amount(NamedTuple):
    files: int
    size: int

    @classmethod
    def of(cls, entries: list[_Entry]) -> Amount:
        return cls(len(entries), sum(status.st_size for _, status in entries))

    def less(self, other: Amount) -> Amount:
        return Amount(self.files - other.files, self.size - other.size)


LARGEST_PROJECT = Amount(1_000_000, 20 << 30)
# How much is copied of each bulky folder, and of all the single files behind links.
ALLOWANCE = Amount(10_000, 512 << 20)


def under(base: Path, path: Path | str) -> Path:
    """Copies keep their whole path below `base`, so relative paths between them still hold."""
    return Path(f"{base}{path}")


def link_target(link: str, folders: list[str]) -> str:
    """Relative for a link into one of `folders`, and absolute for any other."""
    named = os.path.join(os.path.dirname(link), os.readlink(link))
    target = os.path.join(os.path.realpath(os.path.dirname(named)), os.path.basename(named))
    if _KERNELS_OWN.match(named):
        return named
    for candidate in (os.path.normpath(target), os.path.realpath(target)):
        if any(is_inside(candidate, folder) for folder in folders):
            return os.path.relpath(candidate, os.path.dirname(link))
    return os.path.realpath(target)


def _is_interpreter(link: str) -> bool:
    path = Path(link)
    return path.name.startswith("python") and os.path.exists(path.parent.parent / "pyvenv.cfg")


def _is_read_only(path: str) -> bool:
    """Such as another user's data, or a read-only mount. A mode that we could change is not."""
    if not os.path.exists(path):
        return False
    is_ours = os.stat(path).st_uid == os.geteuid()
    return bool(os.statvfs(path).f_flag & os.ST_RDONLY) or not (is_ours or os.access(path, os.W_OK))


def _repository_of(git_file: str) -> str:
    """A worktree's or submodule's `.git` is a file that names the real one."""
    folder = Path(git_file).parent
    named = folder / os.fsdecode(Path(git_file).read_bytes()).removeprefix("gitdir:").strip()
    with contextlib.suppress(OSError):
        named /= os.fsdecode((named / "commondir").read_bytes()).strip()
    return os.path.realpath(named) if os.path.exists(named / "objects") else ""


class Copy:
    """`folders` are those whose copy takes their place: the project's, and what it links to."""

    def __init__(self, folders: list[Path], base: Path, originals: Path | None) -> None:
        self.folders = list(map(str, folders))
        self._base = str(base)
        self._originals = str(originals or "")
        self._left, self._left_for_files = LARGEST_PROJECT, ALLOWANCE
        self._links: list[str] = []
        self._repositories: list[str] = []
        # Links in the copy that lead to the original of the same name.
        self._stand_ins: set[str] = set()
        self._filled: set[str] = set()
        self._surrounded = [] if originals else self.folders.copy()
        for folder in self.folders:
            os.makedirs(self._base + folder, exist_ok=True)
            self._copy_whole(folder, folder)
        while self._links or self._repositories:
            if self._links:
                self._copy_link(self._links.pop())
            elif (repository := self._repositories.pop()) and not self._is_copied(repository):
                self._reach(repository, repository)
        # Inputs such as ../data stay within reach, and a linked script finds its neighbours.
        for parent in {parent for path in self._surrounded for parent in Path(path).parents[:2]}:
            self._surround(str(parent))

    def _is_bulky(self, folder: str) -> bool:
        # Git never rewrites a pack, so those are safe to share without the read-only view.
        is_packages = bool(self._originals) and folder.endswith("/site-packages")
        return is_packages or folder.endswith("/.git/objects/pack")

    def _is_copied(self, path: str) -> bool:
        return any(is_inside(path, folder) for folder in self.folders)

    def _may_copy(self, path: str) -> bool:
        return not (is_inside(self._base, path) or _KERNELS_OWN.match(path))

    def _listing(self, path: str, most: Amount) -> list[_Entry] | None:
        """`path` and what is below it, parents first. None if that is more than `most`."""
        entries = [(path, os.lstat(path))]
        size = entries[0][1].st_size
        for folder, status in entries:
            if len(entries) > most.files or size > most.size:
                return None
            if stat.S_ISDIR(status.st_mode) and not self._is_bulky(folder):
                for entry in os.scandir(folder):
                    if entry.name != STATE_FOLDER and entry.path not in self._filled:
                        with contextlib.suppress(FileNotFoundError):  # An editor's passing file.
                            entries.append((entry.path, entry.stat(follow_symlinks=False)))
                            size += entries[-1][1].st_size
        return entries

    def _copy_whole(self, path: str, named_by: str) -> None:
        entries = self._listing(path, self._left) if self._may_copy(path) else None
        if entries is not None:
            self._copy(entries)
        elif path == named_by:
            raise UserError(
                f"tuning works on a copy of {path}, which holds more than "
                f"{LARGEST_PROJECT.files:,} files or {LARGEST_PROJECT.size >> 30} GB. Run it in "
                "the project's own folder, and link large data in from outside."
            )
        else:
            raise UserError(
                f"{named_by} leads to {path}, which is too large to copy, and this machine forbids "
                "the mount namespace that would keep it from being changed. Nothing was run. Mount "
                "it read-only, name it by its own path and not by a link, or allow user namespaces."
            )

    def _copy(self, entries: list[_Entry]) -> None:
        self._left = self._left.less(Amount.of(entries))
        for path, status in entries:
            self._remove_stand_in(path)
            if stat.S_ISDIR(status.st_mode):
                os.makedirs(self._base + path, exist_ok=True)
                self._filled.add(path)
                if self._is_bulky(path):
                    self._copy_what_fits(path)
            elif stat.S_ISLNK(status.st_mode):
                self._links.append(path)
            elif stat.S_ISREG(status.st_mode):
                self._copy_file(path, status)

    def _copy_file(self, path: str, status: os.stat_result) -> None:
        try:
            copy = os.open(self._base + path, os.O_WRONLY | os.O_CREAT | os.O_EXCL)
        except FileExistsError:  # Another link has led here.
            return
        try:
            if status.st_size:
                with open(path, "rb", buffering=0) as file:
                    transfer(file.fileno(), copy, range(status.st_size))
            os.chmod(copy, status.st_mode | stat.S_IWUSR)  # The checkout may be read-only.
            os.utime(copy, ns=(status.st_atime_ns, status.st_mtime_ns))
        finally:
            os.close(copy)
        if path.endswith("/.git") and status.st_size < 4096:
            self._repositories.append(_repository_of(path))

    def _stand_in(self, path: str) -> None:
        if path not in self._filled and not os.path.lexists(self._base + path):
            os.symlink(self._originals + path, self._base + path)
            self._stand_ins.add(path)

    def _remove_stand_in(self, path: str) -> None:
        if path in self._stand_ins:
            self._stand_ins.remove(path)
            os.unlink(self._base + path)

    def _surround(self, folder: str) -> None:
        for name in os.listdir(folder) if os.access(folder, os.R_OK) else ():
            path = os.path.join(folder, name)
            is_alias = os.path.islink(path) and self._is_copied(real := os.path.realpath(path))
            if is_alias and not os.path.lexists(self._base + path):
                os.symlink(self._base + real, self._base + path)
            self._stand_in(path)

    def _open_up(self, folder: str) -> None:
        """Makes it a true folder of the copy, and so too those above it."""
        for parent in map(str, [*reversed(Path(folder).parents), folder]):
            had_stand_in = parent in self._stand_ins
            self._remove_stand_in(parent)
            os.makedirs(self._base + parent, exist_ok=True)
            if had_stand_in:
                self._surround(parent)

    def _try_listing(self, path: str, most: Amount) -> list[_Entry] | None:
        """None too for what cannot be copied."""
        with contextlib.suppress(OSError):
            if self._may_copy(path) and (entries := self._listing(path, most)):
                files = (file for file, status in entries if stat.S_ISREG(status.st_mode))
                return entries if all(os.access(file, os.R_OK) for file in files) else None
        return None

    def _copy_what_fits(self, top: str) -> None:
        """The smallest things first, level by level. The rest is linked to its original."""
        left, pending = ALLOWANCE, [top]
        for folder in pending:
            names = os.listdir(folder) if os.access(folder, os.R_OK) else None
            if names is None or (folder != top and len(names) > left.files):
                continue
            self._open_up(folder)
            self._filled.add(folder)
            paths = {os.path.join(folder, name) for name in names} - self._filled
            listings = {path: self._try_listing(path, left) for path in sorted(paths)}
            amounts = {path: Amount.of(found) for path, found in listings.items() if found}
            for path in sorted(amounts, key=lambda p: amounts[p].size + 4096 * amounts[p].files):
                if min(rest := left.less(amounts[path])) >= 0:
                    left = rest
                    self._copy(listings.pop(path) or [])
            for path in listings:
                self._stand_in(path)
                left = left.less(Amount(1, 0))
                if Path(path).is_dir(follow_symlinks=False) and self._may_copy(path):
                    pending.append(path)

    def _reach(self, target: str, link: str) -> None:
        """Gives something outside the project a place in the copy."""
        self._open_up(os.path.dirname(target))
        if os.path.isdir(target):
            if not self._originals:
                self._copy_whole(target, link)
            elif target not in self._filled:
                self._copy_what_fits(target)
            # Put over a folder above the project, the copy would hide the user's caches too.
            if not any(is_inside(path, target) for path in (self.folders[0], self._base)):
                self.folders = [*(f for f in self.folders if not is_inside(f, target)), target]
            return
        self._surrounded.append(target)
        if not os.path.exists(target):
            return
        if not self._originals:
            self._copy_whole(target, link)
        elif entries := self._try_listing(target, self._left_for_files):
            self._left_for_files = self._left_for_files.less(Amount.of(entries))
            self._copy(entries)
        else:
            self._stand_in(target)

    def _target_in_copy(self, target: str, link: str) -> str:
        if _INSTALLED.match(target) or _is_interpreter(link) or _is_read_only(target):
            return self._originals + target
        self._reach(target, link)
        if self._is_copied(target):
            return os.path.relpath(target, os.path.dirname(link))
        return self._base + target

    def _copy_link(self, link: str) -> None:
        target = link_target(link, self.folders)
        is_data = os.path.isfile(target) or os.path.isdir(target)
        can_be_made = not os.path.exists(target) and os.path.isdir(os.path.dirname(target))
        if os.path.isabs(target) and (is_data or can_be_made) and not _KERNELS_OWN.match(target):
            target = self._target_in_copy(target, link)
        with contextlib.suppress(FileExistsError):
            os.symlink(target, self._base + link)

"""Copies a project, and where the copy cannot be mounted in its place, points it at itself."""

import mmap
import os
import re
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path

from wt_build.errors import UserError
from wt_build.shim.units import STATE_FOLDER, is_inside
from wt_build.toolchain.elf import is_elf, loads_text

MAX_FILES = 1_000_000
MAX_BYTES = 20 << 30
# Ninja's binary log of headers. Without it Ninja rebuilds, which is wanted anyway.
_DISPOSABLE = (".ninja_deps",)
_UNSAFE = (
    "so a build in a copy could write to the original, and this machine forbids the mount "
    "namespace that would prevent it. Nothing was run."
)
_CONFIGURED_PATH = re.compile(
    rb"^(?:CMAKE_(?:HOME_DIRECTORY|CACHEFILE_DIR):INTERNAL=|ac_pwd=')([^'\r\n]+)", re.MULTILINE
)


def _is_only_read(folder: Path) -> bool:
    """Large folders that builds do not write to, which the copy shares with the original."""
    return folder.parts[-2:] == (".git", "objects") or (folder / "pyvenv.cfg").exists()


def _walk(folder: Path) -> Iterator[tuple[Path, os.stat_result]]:
    for entry in os.scandir(folder):
        if entry.name != STATE_FOLDER:
            path, status = Path(entry.path), entry.stat(follow_symlinks=False)
            yield path, status
            if stat.S_ISDIR(status.st_mode) and not _is_only_read(path):
                yield from _walk(path)


def under(base: Path, path: Path | str) -> Path:
    """Copies keep their whole path below `base`, so relative paths between them still hold."""
    return Path(f"{base}{path}")


def copy_folders(folders: list[Path], base: Path) -> list[Path]:
    """Returns the folders that were left empty, to be shared."""
    entries, size = [], 0
    for entry in (entry for folder in folders for entry in _walk(folder)):
        entries.append(entry)
        size += entry[1].st_size
        if len(entries) > MAX_FILES or size > MAX_BYTES:
            raise UserError(
                f"tuning works on a copy of {folders[0]}, which holds more than {MAX_FILES:,} "
                f"files or {MAX_BYTES >> 30} GB. Run it in the project's own folder, and link "
                "large data in from outside."
            )
    shared = []
    for folder in folders:
        under(base, folder).mkdir(parents=True, exist_ok=True)
    for path, status in entries:
        copy = under(base, path)
        if stat.S_ISDIR(status.st_mode):
            copy.mkdir()
            shared += [path] if _is_only_read(path) else []
        elif stat.S_ISLNK(status.st_mode):
            copy.symlink_to(_link_target(path, folders))
        elif stat.S_ISREG(status.st_mode):
            shutil.copy2(path, copy)
    return shared


def _link_target(link: Path, folders: list[Path]) -> str:
    """Links into the project become relative and links out of it absolute."""
    spelled = os.readlink(link)
    named = os.path.join(link.parent, spelled)
    target = os.path.join(os.path.realpath(os.path.dirname(named)), os.path.basename(named))
    for candidate in (os.path.normpath(target), os.path.realpath(target)):
        if any(is_inside(candidate, str(folder)) for folder in folders):
            return os.path.relpath(candidate, link.parent)
    return target


class Relocation:
    """Rewrites the original's path to the copy's, for machines that forbid mount namespaces."""

    def __init__(self, folders: list[Path], base: Path, named: list[Path]) -> None:
        """`named` holds the paths that the user's commands mention."""
        self._folders = folders
        self._base = base
        self._named = named
        self._copies = {os.fsencode(folder): os.fsencode(under(base, folder)) for folder in folders}
        # The project may also go by other names, through links.
        for path in (Path(os.environ.get("PWD", "/")), *named, *self._configured_paths()):
            for alias in (path, *path.parents):
                if ".." not in alias.parts and (real := Path(os.path.realpath(alias))) in folders:
                    self._copies[os.fsencode(alias)] = os.fsencode(under(base, real))
        spellings = b"|".join(map(re.escape, sorted(self._copies, key=len, reverse=True)))
        self._mention = re.compile(
            rb"((?<![\w./)}@+-])|(?<=-[ILBCSo])|(?<=-isystem)|(?<=://))(%s)(?![\w.+-])" % spellings
        )
        # Make, Ninja and the shell each escape odd characters their own way.
        odd = [path for path in self._copies if re.search(rb"[^\w/.+-]", path)]
        loose = (re.sub(rb"\\?[^\w/.+\\-]", rb"[\\\\$'\"]*\g<0>", re.escape(path)) for path in odd)
        self._escaped = re.compile(b"|".join(loose)) if odd else None

    def _configured_paths(self) -> Iterator[Path]:
        for folder in self._folders:
            for path, status in _walk(under(self._base, folder)):
                if path.name in ("CMakeCache.txt", "config.status") and stat.S_ISREG(
                    status.st_mode
                ):
                    found = _CONFIGURED_PATH.findall(path.read_bytes())
                    yield from (Path(os.fsdecode(spelled)) for spelled in found)

    def _rewrite(self, data: bytes) -> bytes:
        return self._mention.sub(lambda match: self._copies[match[2]], data)

    def text(self, text: str) -> str:
        return os.fsdecode(self._rewrite(os.fsencode(text)))

    def apply(self, shared: list[Path]) -> None:
        self._refuse_outside_scripts()
        for folder in self._folders:
            for path, status in list(_walk(under(self._base, folder))):
                if stat.S_ISREG(status.st_mode) and status.st_size:
                    self._relocate(path, status)
        for folder in shared:
            under(self._base, folder).rmdir()
            under(self._base, folder).symlink_to(folder)
        # Inputs such as ../data stay within reach.
        for parent in {parent for folder in self._folders for parent in folder.parents[:2]}:
            for sibling in parent.iterdir() if os.access(parent, os.R_OK) else ():
                copy = under(self._base, sibling)
                if not os.path.lexists(copy):
                    target = sibling.resolve()
                    ours = any(is_inside(str(target), str(folder)) for folder in self._folders)
                    copy.symlink_to(under(self._base, target) if ours else sibling)

    def _refuse_outside_scripts(self) -> None:
        for path in (Path(os.path.realpath(path)) for path in self._named):
            if os.path.isfile(path) and not any(map(path.is_relative_to, self._folders)):
                with path.open("rb") as file:
                    start = file.read(1 << 20)
                if b"\0" not in start and self._mention.search(start):
                    raise UserError(
                        f"{path} is outside the project and names it by its full path, "
                        f"{_UNSAFE} Move that file into the project, or allow user namespaces."
                    )

    def _relocate(self, path: Path, status: os.stat_result) -> None:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
            mentioned = [spelling for spelling in self._copies if data.find(spelling) >= 0]
            is_binary = b"\0" in data[:8192]
            if self._escaped and not is_binary:
                self._refuse_escaped(path, self._escaped.findall(data))
            text = data[:] if mentioned and not is_binary else b""
        if text:
            path.chmod(status.st_mode | stat.S_IWUSR)
            path.write_bytes(self._rewrite(text))
            path.chmod(status.st_mode)
            os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
        elif mentioned and (
            path.name in _DISPOSABLE or (is_elf(path) and loads_text(path, mentioned))
        ):
            path.unlink()  # It could load or write the original's files; the build makes it anew.

    def _refuse_escaped(self, copy: Path, spellings: list[bytes]) -> None:
        if any(spelling not in self._copies for spelling in spellings):
            raise UserError(
                f"{str(copy).removeprefix(str(self._base))} holds the project's own path in an "
                f"escaped form, {_UNSAFE} Delete the configured build files and make configuring "
                "part of --build, or allow user namespaces."
            )

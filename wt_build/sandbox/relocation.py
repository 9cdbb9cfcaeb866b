"""Points a copy at itself, where it cannot be mounted in the original's place."""

import mmap
import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path

from wt_build.core.errors import UserError
from wt_build.sandbox.copying import under
from wt_build.toolchain.elf import is_elf, loads_text

# Ninja's binary log of headers. Without it Ninja rebuilds, which is wanted anyway.
_DISPOSABLE = (".ninja_deps",)
_UNSAFE = (
    "so a build in a copy could write to the original, and this machine forbids the mount "
    "namespace that would prevent it. Nothing was run."
)
_CONFIGURED_PATH = re.compile(
    rb"^(?:CMAKE_(?:HOME_DIRECTORY|CACHEFILE_DIR):INTERNAL=|ac_pwd=')([^'\r\n]+)", re.MULTILINE
)


def _files(folder: str | Path) -> Iterator[str]:
    for entry in list(os.scandir(folder)):
        if entry.is_dir(follow_symlinks=False):
            yield from _files(entry.path)
        elif entry.is_file(follow_symlinks=False):
            yield entry.path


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
        for path in _files(self._base):
            if path.endswith(("/CMakeCache.txt", "/config.status")):
                found = _CONFIGURED_PATH.findall(Path(path).read_bytes())
                yield from (Path(os.fsdecode(spelled)) for spelled in found)

    def _rewrite(self, data: bytes) -> bytes:
        return self._mention.sub(lambda match: self._copies[match[2]], data)

    def text(self, text: str) -> str:
        return os.fsdecode(self._rewrite(os.fsencode(text)))

    def apply(self) -> None:
        self._refuse_outside_scripts()
        for path in map(Path, filter(os.path.getsize, _files(self._base))):
            self._relocate(path, path.stat())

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

"""Which recorded compiles went into each linked product."""

import hashlib
import os
from dataclasses import dataclass, field
from pathlib import Path

from wt_build.build.records import Record
from wt_build.core.link_line import with_files
from wt_build.sandbox.workspace import Workspace
from wt_build.toolchain.elf import code_hash, is_archive, is_elf
from wt_build.toolchain.symbols import archive_members

# An object is the compile that made it, or a file where the shim never saw one.
type Object = Record | Path


# Symbols help the profiler and change no code.
_STRIPPING = ("-s", "-Wl,-s", "-Wl,--strip-all")


@dataclass
class Link:
    """`words` is its command line, with objects and archives (lists) in place of their names."""

    record: Record
    words: list[str | Object | list[Object]] = field(default_factory=list)
    unseen: list[str] = field(default_factory=list)

    @property
    def compiles(self) -> list[Record]:
        objects = (o for word in self.words for o in (word if isinstance(word, list) else [word]))
        return [o for o in objects if isinstance(o, Record)]


def find_products(workspace: Workspace, records: list[Record]) -> dict[Path, Record]:
    """Linked files in the workspace, known by their code: builds rename, copy and strip them."""
    links = [r for r in records if r.kind == "link" and "-r" not in r.call.names]
    by_code: dict[str, list[Record]] = {}
    for link in links:
        by_code.setdefault(code_hash(Path(link.kept_output or "")), []).append(link)
    outputs = {str(workspace.host(link.output)) for link in links}
    products = {}
    # A second earlier, since file systems round their times.
    since = min((os.stat(link.kept_output or "").st_mtime for link in links), default=0) - 1
    for folder, names in workspace.files(with_packages=True):
        for name in names:
            spelled = f"{folder}/{name}"
            if not (spelled in outputs or ".so" in name or os.access(spelled, os.X_OK)):
                continue
            if "/site-packages" in folder and os.lstat(spelled).st_ctime < since:
                continue
            if (path := Path(spelled)).is_file(follow_symlinks=False) and is_elf(path):
                same = by_code.get(code_hash(path) or "none", [])
                in_place = [link for link in same if workspace.host(link.output) == path]
                if same:
                    products[path] = (in_place or same)[-1]
    return products


def _is_object(start: bytes) -> bool:
    """LLVM's bitcode, or ELF of type ET_REL in either byte order."""
    return start.startswith(b"BC\xc0\xde") or (start.startswith(b"\x7fELF") and 1 in start[16:])


class LinkReader:
    def __init__(self, workspace: Workspace, records: list[Record]) -> None:
        self._workspace = workspace
        self._by_path: dict[Path, Record] = {}
        self._by_contents: dict[bytes, Record] = {}
        self._digests: dict[Record, bytes] = {}
        self._foreign = workspace.new_folder()
        for record in records:
            if record.kind == "compile":
                digest = hashlib.sha256(Path(record.kept_output or "").read_bytes()).digest()
                self._digests[record] = digest
                self._by_contents[digest] = self._by_path[workspace.host(record.output)] = record

    def _object(self, contents: bytes, path: Path | None = None) -> Object:
        digest = hashlib.sha256(contents).digest()
        made_there = self._by_path.get(path) if path else None
        if made_there and self._digests[made_there] == digest:
            return made_there
        if digest in self._by_contents:
            return self._by_contents[digest]
        kept = self._foreign / f"{digest.hex()}.o"
        kept.write_bytes(contents)
        return kept

    def _input(self, path: Path, link: Link) -> Object | list[Object] | None:
        """None for what stays as it is: shared libraries, scripts, files outside the project."""
        if not path.is_file():
            return self._by_path.get(path)
        if not path.is_relative_to(self._workspace.scratch):
            return None
        with path.open("rb") as file:
            start = file.read(18)
        found: Object | list[Object]
        if is_archive(path):
            found = [self._member(member, path) for member in archive_members(path)]
        elif _is_object(start):
            found = self._object(path.read_bytes(), path)
        else:
            return None
        if any(isinstance(o, Path) for o in (found if isinstance(found, list) else [found])):
            link.unseen.append(self._workspace.shown(path))
        return found

    def _member(self, member: bytes | str, archive: Path) -> Object:
        if isinstance(member, bytes):
            return self._object(member)
        path = self._workspace.host(member, self._workspace.seen(archive.parent))
        return self._object(path.read_bytes(), path)

    def read(self, record: Record) -> Link:
        link = Link(record)
        locate = self._workspace.locator(record.cwd)
        for argument, path in with_files(record.call, locate):
            if argument.name in ("-o", *_STRIPPING):
                continue
            found = self._input(Path(path), link) if path else None
            link.words += argument.words if found is None else [found]
        return link

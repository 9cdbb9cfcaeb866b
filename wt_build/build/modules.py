"""Keeps a trial's compile of a C++20 module from replacing the interface that others import."""

import os
from pathlib import Path

from wt_build.build.records import Record
from wt_build.sandbox.workspace import Workspace

_MAPPER = "-fmodule-mapper="


def _interfaces(workspace: Workspace, record: Record) -> dict[str, Path]:
    """Where the recorded call finds each module's compiled interface."""
    mappers = [o.name.removeprefix(_MAPPER) for o in record.call.options if _MAPPER in o.name]
    if not mappers:
        cached = workspace.host("gcm.cache", record.cwd).glob("*.gcm")
        return {path.stem.replace("-", ":"): path for path in cached}
    mapper = workspace.host(mappers[-1], record.cwd)
    lines = os.fsdecode(mapper.read_bytes()).splitlines() if mapper.is_file() else []
    places = dict(line.split(maxsplit=1) for line in lines if len(line.split()) > 1)
    root = places.pop("$root", "gcm.cache")
    return {name: workspace.host(Path(root, place), record.cwd) for name, place in places.items()}


def private_interfaces(workspace: Workspace, record: Record) -> list[str]:
    """Options that lead GCC to them through links, which it replaces and does not follow."""
    uses_modules = not record.call.names.isdisjoint(("-fmodules", "-fmodules-ts"))
    if not (
        uses_modules and record.kind == "compile" and (found := _interfaces(workspace, record))
    ):
        return []
    folder, lines = workspace.new_folder(), []
    for number, (name, interface) in enumerate(found.items()):
        (link := folder / f"{number}.gcm").symlink_to(interface)
        lines.append(f"{name} {link}\n")
    (folder / "mapper").write_bytes(os.fsencode("".join(lines)))
    return [f"{_MAPPER}{folder}/mapper"]

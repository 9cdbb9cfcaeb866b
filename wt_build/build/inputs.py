"""The files of the project that a unit includes."""

import os
import re
from collections.abc import Mapping
from functools import lru_cache

from wt_build.build.recording import rerun
from wt_build.build.records import Record
from wt_build.core.call import SOURCE_SUFFIXES
from wt_build.core.units import file_checksum
from wt_build.sandbox.workspace import Workspace
from wt_build.shim import depfile

_INCLUDED = re.compile(rb'^\s*#\s*include\s*["<]([^">]+)', re.MULTILINE)


@lru_cache(1 << 16)
def facts_of(workspace: Workspace, record: Record) -> Mapping[str, str]:
    """What the lock says of every unit."""
    facts = {"object": os.path.basename(record.output), "level": record.call.level}
    return facts | {"source": file_checksum(str(workspace.host(record.source or "")))}


@lru_cache(1 << 10)
def included_files(workspace: Workspace, record: Record) -> dict[str, str]:
    """Each one's name and checksum."""
    printed = rerun(workspace, record, [*record.call.without_outputs(), "-M", "-MT", "o"]).stdout
    spelled = depfile.prerequisites(os.fsdecode(printed))[1:]
    own = (path for path in spelled if not path.startswith(("/usr/include/", "/usr/lib/")))
    paths = (str(workspace.host(path, record.cwd)) for path in own)
    named = {workspace.layout(record.cwd).name(path): path for path in paths}
    return {name: file_checksum(path) for name, path in named.items() if name}


def member_sources(workspace: Workspace, record: Record) -> list[str]:
    """The other sources that a unit includes, as in a unity build."""
    source = workspace.host(record.source or "")
    named = _INCLUDED.findall(source.read_bytes()) if source.exists() else []
    if not any(os.fsdecode(name).endswith(SOURCE_SUFFIXES) for name in named):
        return []
    return [name for name in included_files(workspace, record) if name.endswith(SOURCE_SUFFIXES)]


def bootstrapped_units(compiles: list[Record]) -> set[str]:
    """Those that one build turns into different objects, as around a header that it generates."""
    made: dict[tuple[str, str], list[str]] = {}
    for record in compiles:
        made.setdefault((record.unit, record.output), []).append(record.kept_output or "")
    repeated = ((unit, objects) for (unit, _), objects in made.items() if len(objects) > 1)
    return {unit for unit, objects in repeated if len(set(map(file_checksum, objects))) > 1}

"""Which of a build's programs and libraries a profile changes."""

import tempfile
from dataclasses import replace
from pathlib import Path

from wt_build.build.records import Record
from wt_build.core.plugin_flags import outlines_in
from wt_build.core.profile import Profile, Unit
from wt_build.sandbox.workspace import Workspace
from wt_build.toolchain.elf import code_hash
from wt_build.toolchain.symbols import archive_members, binutils

MEASURED, CHANGED, UNCHANGED = "measured", "changed", "unchanged"


def _code_of(record: Record) -> str:
    return code_hash(Path(record.kept_output or ""))


def _code_facts(unit: Unit, record: Record) -> dict[str, str]:
    ran = (f"{name}:{record.outlines.get(name, '')}" for name in outlines_in(unit.facts))
    return {"code": _code_of(record)} | ({"ran": ",".join(ran)} if "ran" in unit.facts else {})


def with_object_code(profile: Profile, records: list[Record]) -> Profile:
    """So that `show` can tell a tuned object in an archive, and the plugin a changed function."""
    made = {record.unit: record for record in records if record.unit in profile.tuned_units}
    units = {name: profile.units[name] for name in made}
    coded = {
        name: Unit(unit.facts | _code_facts(unit, made[name]), unit.headers, unit.evidence)
        for name, unit in units.items()
    }
    return replace(profile, units=profile.units | coded)


def members_code(archive: Path) -> list[tuple[str, str]]:
    """Each member's name, and the hash of its code and data."""
    names = [Path(name).name for name in binutils("ar", "t", archive)]
    found = []
    with tempfile.TemporaryDirectory() as folder:
        for member in archive_members(archive):
            if isinstance(member, bytes):
                (path := Path(folder, "member")).write_bytes(member)
            found.append(code_hash(path if isinstance(member, bytes) else archive.parent / member))
    return list(zip(names, found, strict=False))


def product_changes(
    workspace: Workspace, own: list[Record], tuned: list[Record], measured: list[Record]
) -> dict[str, str]:
    """With the tuned build in place. `own` and `tuned` are the two builds' calls."""
    before = {record.output: record for record in own}
    links = [r for r in tuned if r.kind == "link" and r.output in before]
    ran, changes = {record.output for record in measured}, {}
    for link in links:
        if (path := workspace.host(link.output)).exists():
            is_same = _code_of(link) == _code_of(before[link.output])
            state = UNCHANGED if is_same else MEASURED if link.output in ran else CHANGED
            changes[workspace.shown(path)] = state
    objects = {Path(r.kept_output or "").read_bytes() for r in tuned if r.injected and r.source}
    places = {workspace.host(record.output) for record in tuned if record.injected}
    since = min((Path(r.kept_output or "").stat().st_mtime for r in tuned), default=0)
    for folder, names in workspace.files():
        for path in (Path(folder, name) for name in names if name.endswith(".a")):
            if path.is_file(follow_symlinks=False) and path.stat().st_mtime >= since:
                is_tuned = any(
                    m in objects if isinstance(m, bytes) else (path.parent / m).resolve() in places
                    for m in archive_members(path)
                )
                changes[workspace.shown(path)] = CHANGED if is_tuned else UNCHANGED
    return dict(sorted(changes.items()))

"""The tuned profile: `warmtuner.lock` and `warmtuner.pgo/`. The shim's `lock` reads the text."""

import hashlib
import itertools
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from wt_build.core import files, lock
from wt_build.core.decisions import Candidate, Decision, having, needing_plugin, unit_of
from wt_build.core.errors import UserError
from wt_build.core.options import find_option
from wt_build.core.plugin_flags import argument_for
from wt_build.core.staleness import edited_inputs, evidence_file, is_whole
from wt_build.core.units import (
    BUILD_FOLDER,
    LOCK_FILE,
    PGO_FOLDER,
    SETTINGS_FILE,
    file_checksum,
    source_of,
)

# In the state folder: the text that tuning wrote last, by which `watch` tells it from another's.
OWN_LOCK = "written.lock"
# With a product's name, the key of a fact.
FINGERPRINT = "fingerprint:"


class DamagedLockError(UserError):
    pass


@dataclass
class Unit:
    """`facts` are the key=value pairs of its line. `headers` maps name to checksum."""

    facts: dict[str, str]
    headers: dict[str, str] = field(default_factory=dict)
    evidence: Path | None = None

    @property
    def is_tuned(self) -> bool:
        return "skipped" not in self.facts

    def with_evidence(self, file: Path, spelling: str) -> "Unit":
        facts = self.facts | {"pgo": file_checksum(str(file)), "spelling": spelling}
        return Unit(facts, self.headers, file)


@dataclass
class Profile:
    compiler: str
    decisions: Candidate
    units: dict[str, Unit]
    products: dict[str, str] = field(default_factory=dict)
    facts: dict[str, str] = field(default_factory=dict)
    exclude: list[str] = field(default_factory=list)
    # Those of the measured products. Only they optimise across units.
    links: list[str] = field(default_factory=list)

    @property
    def is_confined(self) -> bool:
        """Whether its flags reach only the functions that ran."""
        return any("ran" in unit.facts for unit in self.units.values())

    @property
    def needs_plugin(self) -> bool:
        return self.is_confined or bool(needing_plugin(self.decisions))

    @property
    def name(self) -> str:
        """Changes with the PGO data, so that new data never overwrites what a lock points to."""
        data = sorted((name, unit.facts.get("pgo", "")) for name, unit in self.units.items())
        return hashlib.sha256(repr((self.compiler, data)).encode()).hexdigest()[:10]

    @property
    def tuned_units(self) -> dict[str, Unit]:
        return {name: unit for name, unit in self.units.items() if unit.is_tuned}

    @property
    def is_fallback(self) -> bool:
        """Whether it only stands in for another where the plugin cannot be had."""
        return self.facts.get("plugin") == "absent"

    def decisions_by_unit(self) -> dict[str, list[Decision]]:
        """The program's are under the empty name."""
        found: dict[str, list[Decision]] = {"": []}
        for decision in sorted(self.decisions):
            found.setdefault(unit_of(decision.scope), []).append(decision)
        return found

    def stale_units(self, path_of: Callable[[str, str], str | None]) -> dict[str, list[str]]:
        """What is wrong with each. `path_of` places a unit's input, where it can."""
        checksum, stale = cache(file_checksum), {}

        def checksum_of(unit: str, name: str) -> str | None:
            return path if (path := path_of(unit, name)) is None else checksum(path)

        for name, unit in self.tuned_units.items():
            edited = edited_inputs(name, unit.facts, unit.headers, partial(checksum_of, name))
            problems = [
                f"{file} {'changed since tuning' if checksum_of(name, file) else 'is missing'}"
                for file in edited
            ]
            if unit.evidence and not is_whole(str(unit.evidence), unit.facts):
                problems.append(f"PGO data for {source_of(name)} is missing or altered")
            if problems:
                stale[name] = problems
        return stale

    def stale_parts(self, root: Path) -> list[str]:
        """What has changed since tuning. Generated files are checked only while building."""
        stale = self.stale_units(
            lambda _, name: None if name.startswith(BUILD_FOLDER) else f"{root}/{name}"
        )
        return sorted({problem for problems in stale.values() for problem in problems})


def _line(*fields: str) -> str:
    return " ".join(map(lock.escape, fields))


def format_ranges(numbers: list[int]) -> str:
    runs = itertools.groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0])
    spans = ([number for _, number in run] for _, run in runs)
    return ",".join(f"{s[0]}-{s[-1]}" if len(s) > 1 else str(s[0]) for s in spans)


def _profile_lines(profile: Profile) -> list[str]:
    made = profile.decisions_by_unit()
    by_unit = {unit: [_line("set", *decision) for decision in made[unit]] for unit in made}
    headers = sorted({pair for unit in profile.units.values() for pair in unit.headers.items()})
    numbers = {pair: number for number, pair in enumerate(headers)}
    lines = [_line("profile", *profile.compiler.split(), profile.name)]
    needs = {"plugin": "needed"} if profile.needs_plugin else {}
    lines += [_line("fact", *pair) for pair in (profile.facts | needs).items()]
    lines += [_line("exclude", pattern) for pattern in profile.exclude]
    lines += [_line("link", name) for name in profile.links]
    lines += [_line("product", *pair) for pair in sorted(profile.products.items())]
    lines += by_unit[""]
    lines += [_line("header", *pair) for pair in headers]
    for name, unit in sorted(profile.units.items()):
        used = format_ranges([numbers[pair] for pair in unit.headers.items()])
        facts = unit.facts | ({"headers": used} if used else {})
        lines.append(_line("unit", name, *(f"{key}={value}" for key, value in facts.items())))
        lines += by_unit.get(name, [])
    return [*lines, ""]


def lock_text(profiles: list[Profile]) -> bytes:
    lines = [
        "# Written by `warmtuner tune`, and explained by `warmtuner show`. Commit it.",
        f"warmtuner-lock {lock.FORMAT_VERSION}",
        "",
        *(line for profile in profiles for line in _profile_lines(profile)),
        "end\n",
    ]
    return os.fsencode("\n".join(lines))


def _read_profile(section: lock.Section, root: Path) -> Profile:
    profile = Profile(section.compiler, frozenset(), {})
    decisions, headers = [], []
    for keyword, *fields in lock.rows(section.data[section.start : section.end])[1:]:
        match keyword, fields:
            case "fact", [name, value]:
                profile.facts[name] = value
            case "exclude", [pattern]:
                profile.exclude.append(pattern)
            case "link", [name]:
                profile.links.append(name)
            case "product", [name, code]:
                profile.products[name] = code
            case "header", [name, checksum]:
                headers.append((name, checksum))
            case "set", [scope, name, value] if (o := find_option(name)) and o.allows(value):
                decisions.append(Decision(scope, name, value))
                if needing_plugin(frozenset(decisions[-1:])):
                    argument_for(scope, name, value)
            case "unit", [name, *pairs]:
                facts = dict(pair.split("=", 1) for pair in pairs)
                used = dict(headers[n] for n in lock.parse_ranges(facts.pop("headers", "")))
                data = Path(evidence_file(f"{root}/{PGO_FOLDER}/{section.name}", name))
                profile.units[name] = Unit(facts, used, data if "pgo" in facts else None)
                if not facts.keys() & {"source", "skipped"}:
                    raise lock.LockError(f"unit {name} has no source checksum")
            case _:
                raise lock.LockError(f"`{_line(keyword, *fields)}` is not a line that we write")
    profile.decisions = frozenset(decisions)
    return profile


def read_profiles(root: Path) -> list[Profile]:
    path = root / LOCK_FILE
    try:
        return [_read_profile(section, root) for section in lock.read_sections(str(path))]
    except lock.NewerLockError as error:
        raise UserError(f"cannot use {path}: {error}. Upgrade WarmTuner.") from error
    except (ValueError, LookupError) as error:
        raise DamagedLockError(
            f"{path} is damaged: {error}. Restore it from version control, or run `warmtuner tune`."
        ) from error


def write_profiles(root: Path, profiles: list[Profile]) -> None:
    """Data first, then the lock, then tidying: a kill at any point leaves a whole profile."""
    scratch = files.folder(str(root))
    for profile in profiles:
        data = {name: unit.evidence for name, unit in profile.units.items() if unit.evidence}
        folder = root / PGO_FOLDER / profile.name
        for name, source in data.items():
            if source.parent != folder:
                folder.mkdir(parents=True, exist_ok=True)
                files.write_whole(evidence_file(str(folder), name), source.read_bytes(), scratch)
    files.write_whole(str(root / LOCK_FILE), lock_text(profiles), scratch)
    # Objects built before there was a lock depend on this file.
    (root / SETTINGS_FILE).touch()
    in_use = {p.name for p in profiles if having("trained", p.decisions)}
    for unused in (root / PGO_FOLDER).glob("*/*.gcda"):
        if unused.parent.name not in in_use:
            unused.unlink()
    for folder in (*(root / PGO_FOLDER).glob("*/"), root / PGO_FOLDER):
        if folder.is_dir() and not (folder.is_symlink() or any(folder.iterdir())):
            folder.rmdir()

"""The tuned profile: `warmtuner.lock` and `warmtuner.pgo/`. The shim's `lock` reads the text."""

import hashlib
import itertools
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from wt_build.core import files, lock
from wt_build.core.clang_flags import is_clang
from wt_build.core.decisions import Candidate, Decision, needing_plugin, unit_of
from wt_build.core.errors import UserError
from wt_build.core.home import Home, home_of
from wt_build.core.options import find_option
from wt_build.core.plugin_flags import argument_for
from wt_build.core.staleness import (
    BINARY,
    TEXT,
    edited_inputs,
    evidence_checksum,
    evidence_file,
    inputs_of,
    is_whole,
    stored_evidence,
)
from wt_build.core.units import (
    BUILD_FOLDER,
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

    @property
    def checksum_of_evidence(self) -> str:
        return self.facts.get("pgo", "")

    def with_evidence(self, file: Path, spelling: str) -> "Unit":
        facts = self.facts | {"pgo": evidence_checksum(str(file)), "spelling": spelling}
        return Unit(facts | ({"text": "yes"} if file.suffix == TEXT else {}), self.headers, file)

    @property
    def has_lost_evidence(self) -> bool:
        return bool(self.evidence and not is_whole(str(self.evidence), self.facts))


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
    def is_for_training(self) -> bool:
        return any("training" in unit.facts for unit in self.units.values())

    @property
    def needs_plugin(self) -> bool:
        is_narrow = self.is_confined or bool(needing_plugin(self.decisions))
        return is_narrow and not is_clang(self.compiler)

    @property
    def has_values(self) -> bool:
        """Whether its evidence is GCC's own files, as in format 1, which hold run-time values."""
        return any("pgo" in u.facts and "text" not in u.facts for u in self.units.values())

    @property
    def name(self) -> str:
        """That of its evidence's folder. Text keeps its place, so that a renewal gives a diff."""
        data = sorted((name, unit.checksum_of_evidence) for name, unit in self.units.items())
        named = self.compiler, data if self.has_values else self.is_fallback
        return hashlib.sha256(repr(named).encode()).hexdigest()[:10]

    @property
    def tuned_units(self) -> dict[str, Unit]:
        return {name: unit for name, unit in self.units.items() if unit.is_tuned}

    @property
    def is_fallback(self) -> bool:
        """Whether it only stands in for another where the plugin or a guest cannot be had."""
        return lock.ABSENT in (self.facts.get(lock.PLUGIN), self.facts.get(lock.GUESTS))

    @property
    def guests(self) -> list[str]:
        """The other compilers that build some of its units."""
        return sorted({unit.facts["by"] for unit in self.units.values() if "by" in unit.facts})

    def decisions_by_unit(self) -> dict[str, list[Decision]]:
        """The program's are under the empty name."""
        found: dict[str, list[Decision]] = {"": []}
        for decision in sorted(self.decisions):
            found.setdefault(unit_of(decision.scope), []).append(decision)
        return found

    def stale_units(self, path_of: Callable[[str, str], str]) -> dict[str, list[str]]:
        """What has changed for each. `path_of` places a unit's input, where it can."""
        checksum, stale = cache(file_checksum), {}
        for name, unit in self.tuned_units.items():
            inputs, placed = inputs_of(name, unit.facts, unit.headers), partial(path_of, name)
            problems = [
                f"{file} {'changed since tuning' if checksum(placed(file)) else 'is missing'}"
                for file in edited_inputs(inputs, unit.facts, placed, checksum)
            ]
            if unit.has_lost_evidence:
                problems.append(f"PGO data for {source_of(name)} is missing or altered")
            if problems:
                stale[name] = problems
        return stale

    def stale_parts(self, root: Path) -> list[str]:
        """What has changed since tuning. Generated files are checked only while building."""
        stale = self.stale_units(
            lambda _, name: "" if name.startswith(BUILD_FOLDER) else f"{root}/{name}"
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
    needs = {lock.PLUGIN: "needed"} if profile.needs_plugin else {}
    needs |= {lock.GUESTS: ",".join(profile.guests)} if profile.guests else {}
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


def _read_profile(section: lock.Section, home: Home) -> Profile:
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
                folder = f"{home.evidence}/{section.name}"
                data = Path(stored_evidence(folder, name, facts)) if "pgo" in facts else None
                profile.units[name] = Unit(facts, used, data)
                if not facts.keys() & {"source", "skipped"}:
                    raise lock.LockError(f"unit {name} has no source checksum")
            case _:
                raise lock.LockError(f"`{_line(keyword, *fields)}` is not a line that we write")
    profile.decisions = frozenset(decisions)
    return profile


def read_profiles(root: Path) -> list[Profile]:
    path = (home := home_of(root)).lock
    try:
        return [_read_profile(section, home) for section in lock.read_sections(path)]
    except lock.NewerLockError as error:
        raise UserError(f"cannot use {path}: {error}. Upgrade WarmTuner.") from error
    except (ValueError, LookupError) as error:
        raise DamagedLockError(
            f"{path} is damaged: {error}. Restore it from version control, or run `warmtuner tune`."
        ) from error


def evidence_files(home: Home, profiles: list[Profile]) -> dict[Path, Path]:
    """Where each unit's evidence belongs, and where it is now."""
    folders = ((f"{home.evidence}/{profile.name}", profile) for profile in profiles)
    return {
        Path(evidence_file(folder, name, unit.facts)): unit.evidence
        for folder, profile in folders
        for name, unit in profile.units.items()
        if unit.evidence
    }


def write_profiles(root: Path, profiles: list[Profile], settings_file: str = "") -> None:
    """Data first, then the lock, then tidying: a kill at any point leaves a whole profile."""
    home, scratch = Home(str(root), settings_file), files.folder(str(root))
    evidence = evidence_files(home, profiles)
    for place, source in evidence.items():
        if source != place:
            place.parent.mkdir(parents=True, exist_ok=True)
            if place.exists():
                replaced = f"{place}.{evidence_checksum(str(place))}"
                files.write_whole(replaced, place.read_bytes(), scratch)
            files.write_whole(str(place), source.read_bytes(), scratch)
    files.write_whole(home.lock, lock_text(profiles), scratch)
    # Objects built before there was a lock depend on this file.
    Path(home.settings).touch()
    top = Path(home.evidence)
    for file in top.glob("*/*"):
        if {TEXT, BINARY} & {*file.suffixes} and file not in evidence:
            file.unlink()
    for folder in (*top.glob("*/"), top):
        if folder.is_dir() and not (folder.is_symlink() or any(folder.iterdir())):
            folder.rmdir()

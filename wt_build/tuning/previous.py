"""The profile that a retune has to beat."""

import shutil
from functools import cache
from pathlib import Path

from wt_build.decisions import PROGRAM, Candidate, made_at, needing_plugin, unit_of
from wt_build.project.profile import DamagedLockError, Profile, read_profiles, write_profiles
from wt_build.project.settings import Settings
from wt_build.search.space import Space
from wt_build.shim import state
from wt_build.shim.units import LOCK_FILE, file_checksum
from wt_build.tuning.subject import Subject


class StoredProfiles:
    """`rivals` cover some of the same units as this tuning; `others` are left as they are."""

    def __init__(self, root: Path, subject: Subject) -> None:
        self._root = root
        self._subject = subject
        self.damaged = False
        try:
            stored = read_profiles(root)
        except DamagedLockError:
            stored, self.damaged = [], True
        units = subject.units.keys() | subject.skipped.keys()
        self.rivals = [
            p for p in stored if p.compiler == subject.compiler and p.tuned_units.keys() & units
        ]
        self.others = [p for p in stored if all(p is not rival for rival in self.rivals)]

    def valid(self, space: Space) -> Profile | None:
        """The rival that still applies in full, and that today's settings allow."""
        for profile in (profile for profile in self.rivals if not profile.is_fallback):
            program = made_at(profile.decisions, PROGRAM)
            if (
                profile.tuned_units.keys() <= self._subject.units.keys()
                and not self.edited_units(profile)
                and all(map(space.allows, profile.decisions))
                and space.pinned.items() <= program.items()
            ):
                return profile
        return None

    def edited_units(self, profile: Profile) -> set[str]:
        """Judged in the workspace, where generated files exist too."""
        subject, checksum, edited = self._subject, cache(file_checksum), set()
        for name, unit in profile.tuned_units.items():
            if name in subject.units:
                layout = subject.workspace.layout(subject.units[name].cwd)
                expected = {layout.path(header): crc for header, crc in unit.headers.items()}
                expected[str(subject.source(name))] = unit.facts["source"]
                expected |= {str(unit.pgo_data): unit.facts["pgo"]} if unit.pgo_data else {}
                if any(checksum(path) != crc for path, crc in expected.items()):
                    edited.add(name)
        return edited

    def seeds(self, space: Space) -> list[Candidate]:
        """What still applies of the rivals' decisions."""
        known = {unit_of(PROGRAM), *self._subject.units}
        usable = (
            frozenset(d for d in p.decisions if space.allows(d) and unit_of(d.scope) in known)
            for p in self.rivals
        )
        return [decisions | space.recipe({}) for decisions in usable]

    @property
    def needs_plugin(self) -> bool:
        return any(needing_plugin(profile.decisions) for profile in self.rivals)

    def breaks(self, settings: Settings, space: Space) -> bool:
        """Whether a rival holds what the user has since ruled out, such as a newer CPU."""
        return any(
            decision.option in settings.deny
            or (decision.option == "fast-math" and not settings.fast_math)
            or (decision.option == "arch" and not space.allows(decision))
            for profile in self.rivals
            for decision in profile.decisions
        )

    def remove_rivals(self, reason: str) -> str:
        self.rivals = []
        write_profiles(self._root, self.others)
        return f"The earlier profile is removed: {reason}."

    def set_damaged_aside(self) -> str:
        kept = Path(state.folder(str(self._root))) / f"damaged-{LOCK_FILE}"
        shutil.copyfile(self._root / LOCK_FILE, kept)
        return f"{LOCK_FILE} was damaged. Its text is kept as {kept.relative_to(self._root)}."

"""The profile that a retune has to beat."""

import contextlib
import copy
import os
import shutil
from functools import cache
from pathlib import Path

from wt_build.decisions import PROGRAM, Candidate, Decision, made_at, needing_plugin, unit_of
from wt_build.errors import UserError
from wt_build.project.profile import (
    OWN_LOCK,
    DamagedLockError,
    Profile,
    lock_text,
    read_profiles,
    write_profiles,
)
from wt_build.project.settings import Settings
from wt_build.project.variant import TrialError, Variant
from wt_build.search.space import Space
from wt_build.shim import state
from wt_build.shim.plugin import UnavailableError
from wt_build.shim.switches import matches
from wt_build.shim.units import LOCK_FILE, PGO_FOLDER, file_checksum, source_of
from wt_build.toolchain.symbols import binutils
from wt_build.tuning.subject import Subject


class LockChangedError(UserError):
    pass


class StoredProfiles:
    """`rivals` cover some of the same units as this tuning. Any others are left as they are."""

    def __init__(self, root: Path, subject: Subject) -> None:
        self._root = root
        self._subject = subject
        stored = self._read() or []
        self.rivals = [profile for profile in stored if self._is_rival(profile)]
        self._require_untuned_baseline(stored)

    def _require_untuned_baseline(self, stored: list[Profile]) -> None:
        """A step that ignores file times, as ExternalProject does, leaves tuned objects in it."""
        subject = self._subject
        compiled = {source_of(record.unit) for record in subject.compiles}
        units = (pair for profile in stored for pair in profile.tuned_units.items())
        missed = {u.facts.get("object") for name, u in units if source_of(name) not in compiled}
        for name in subject.unseen if missed else ():
            path = subject.workspace.tree / name
            if missed & {os.path.basename(part) for part in (name, *binutils("ar", "t", path))}:
                raise UserError(
                    f"{name} was built with the earlier profile, and the build does not make it "
                    "again when its sources change. Give --clean a command that removes it."
                )

    def _read(self) -> list[Profile] | None:
        """None where the lock is damaged."""
        with contextlib.suppress(DamagedLockError):
            return read_profiles(self._root)
        return None

    def _is_rival(self, profile: Profile) -> bool:
        subject = self._subject
        units = subject.units.keys() | subject.skipped.keys()
        return profile.compiler == subject.compiler and bool(profile.tuned_units.keys() & units)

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
                return copy.deepcopy(profile)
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
        current = (profile for profile in self.rivals if not self.edited_units(profile))
        return any(needing_plugin(profile.decisions) for profile in current)

    def breaks(self, settings: Settings, space: Space) -> bool:
        """Whether a rival holds what the user has since ruled out, such as a newer CPU."""

        def is_ruled_out(decision: Decision) -> bool:
            if decision.option == "arch" and settings.cpu != "native":
                return not space.allows(decision)
            is_unwanted = decision.option == "fast-math" and not settings.fast_math
            return is_unwanted or decision.option in settings.deny

        return any(
            any(map(is_ruled_out, profile.decisions))
            or (needing_plugin(profile.decisions) and not settings.plugin)
            or not space.pinned.items() <= made_at(profile.decisions, PROGRAM).items()
            or any(matches(source_of(unit), settings.exclude) for unit in profile.tuned_units)
            for profile in self.rivals
        )

    def build_what_applies(self) -> Variant | None:
        """What users get today from a rival that no longer applies in full."""
        subject = self._subject
        for profile in sorted(copy.deepcopy(self.rivals), key=lambda rival: rival.is_fallback):
            profile.units = {n: u for n, u in profile.tuned_units.items() if n in subject.units}
            for name in self.edited_units(profile):
                profile.units[name].pgo_data = None
            with contextlib.suppress(TrialError, UnavailableError):
                return subject.build_stored(profile).copied_to(subject.workspace.new_folder())
        return None

    def replace_rivals(self, profiles: list[Profile]) -> list[str]:
        """Writes the lock, and keeps the old one in the state folder. Returns notes."""
        root, stored = self._root, self._read()
        if [p for p in stored or () if self._is_rival(p)] != self.rivals:
            raise LockChangedError(
                f"{LOCK_FILE} changed during the tuning, so it is left as it is. Run "
                "`warmtuner tune` again, which resumes and compares the two."
            )
        folder, notes = Path(state.folder(str(root))), []
        if stored is None:
            kept = shutil.copyfile(root / LOCK_FILE, folder / f"damaged-{LOCK_FILE}")
            notes.append(f"{LOCK_FILE} was damaged. Its text is kept as {kept.relative_to(root)}.")
        if stored is None or self.rivals:
            shutil.rmtree(replaced := folder / "replaced", ignore_errors=True)
            replaced.mkdir()
            for path in filter(Path.exists, (root / LOCK_FILE, root / PGO_FOLDER)):
                path.copy_into(replaced)
        profiles = [*(p for p in stored or () if not self._is_rival(p)), *profiles]
        state.write_whole(str(folder / OWN_LOCK), lock_text(profiles))
        write_profiles(root, profiles)
        return notes

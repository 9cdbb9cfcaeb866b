"""The profiles that a retune has to beat."""

import contextlib
import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from wt_build.build.artifact import Artifact, TrialError
from wt_build.core.decisions import PROGRAM, Candidate, Decision, having, made_at, unit_of
from wt_build.core.errors import UserError
from wt_build.core.plan import outlasts_edits
from wt_build.core.profile import DamagedLockError, Profile, read_profiles
from wt_build.core.units import source_of
from wt_build.pipeline.profile.target import Target
from wt_build.pipeline.record.session import Session
from wt_build.search.space import Space
from wt_build.shim.plugin import UnavailableError
from wt_build.shim.switches import matches
from wt_build.toolchain.symbols import binutils


def read_lock(root: Path) -> list[Profile] | None:
    """None where it is damaged."""
    with contextlib.suppress(DamagedLockError):
        return read_profiles(root)
    return None


@dataclass(frozen=True)
class StoredProfiles:
    target: Target
    # The units of this build, and those of an earlier one that it takes the place of.
    units: frozenset[str]
    # In the lock's order, which has a main profile before its fallback.
    rivals: list[Profile]

    @classmethod
    def read(cls, session: Session, target: Target, outdated: Iterable[str] = ()) -> StoredProfiles:
        stored = read_lock(session.workspace.root) or []
        _require_untuned_baseline(session, target, stored)
        found = cls(target, frozenset([*target.units, *target.skipped, *outdated]), [])
        return replace(found, rivals=list(filter(found.is_rival, stored)))

    def is_rival(self, profile: Profile) -> bool:
        """Whether it covers some of the same units, so that one lock cannot hold both."""
        is_ours = profile.compiler == self.target.toolchain.identity
        return is_ours and not self.units.isdisjoint(profile.tuned_units)

    @property
    def main(self) -> Profile | None:
        return next((profile for profile in self.rivals if not profile.is_fallback), None)

    def edited_units(self, profile: Profile) -> set[str]:
        """Judged in the workspace, where generated files exist too."""
        units, workspace = self.target.units, self.target.builder.workspace

        def path_of(unit: str, name: str) -> str:
            return workspace.layout(units[unit].cwd).path(name) if unit in units else ""

        return profile.stale_units(path_of).keys() & units.keys()

    def current(self) -> Profile | None:
        """The main rival, if none of its units has been edited or has gone."""
        main = self.main
        is_whole = main and main.tuned_units.keys() <= self.target.units.keys()
        return main if main and is_whole and not self.edited_units(main) else None

    @property
    def needs_plugin(self) -> bool:
        return bool((current := self.current()) and current.needs_plugin)

    def seeds(self) -> list[Candidate]:
        """The rivals' decisions, for the units that still exist."""
        known = {unit_of(PROGRAM), *self.target.units}
        return [frozenset(d for d in p.decisions if unit_of(d.scope) in known) for p in self.rivals]

    def is_ruled_out(self, space: Space) -> bool:
        """Whether a rival holds what the user has since forbidden, such as a newer CPU."""
        settings = self.target.builder.settings

        def is_forbidden(decision: Decision) -> bool:
            if decision.option == "arch" and settings.cpu != "native":
                return not space.allows(decision)
            if having("guest", [decision]):
                return not space.allows(decision)
            is_unwanted = decision.option == "fast-math" and not settings.fast_math
            return is_unwanted or decision.option in settings.deny

        return any(
            any(map(is_forbidden, profile.decisions))
            or (profile.needs_plugin and not settings.plugin)
            or not (
                profile.is_fallback
                or space.pinned.items() <= made_at(profile.decisions, PROGRAM).items()
            )
            or any(matches(source_of(unit), settings.exclude) for unit in profile.tuned_units)
            for profile in self.rivals
        )

    @property
    def changes_unrun_code(self) -> bool:
        """Where a new profile would not, so that speed alone must not keep this one."""
        return bool(self.main and self.target.builder.coverage and not self.main.is_confined)

    def build_what_applies(self) -> Artifact | None:
        """What users get today from a rival that no longer applies in full."""
        builder = self.target.builder
        for profile in self.rivals:
            lasts = profile.is_confined or outlasts_edits(made_at(profile.decisions, PROGRAM))
            edited = () if lasts else self.edited_units(profile)
            units = {
                name: replace(unit, evidence=None) if unit.has_lost_evidence else unit
                for name, unit in profile.tuned_units.items()
                if name in builder.units and name not in edited
            }
            with contextlib.suppress(TrialError, UnavailableError):
                built = builder.build_profile(replace(profile, units=units))
                return built.copied_to(builder.workspace.new_folder())
        return None


def _require_untuned_baseline(session: Session, target: Target, stored: list[Profile]) -> None:
    """A step that ignores file times, as ExternalProject does, leaves tuned objects in it."""
    compiled = {source_of(record.unit) for record in session.baseline.compiles}
    units = (pair for profile in stored for pair in profile.tuned_units.items())
    missed = {unit.facts.get("object") for name, unit in units if source_of(name) not in compiled}
    for name in target.unseen if missed else ():
        members = binutils("ar", "t", session.workspace.tree / name)
        if missed & {os.path.basename(part) for part in (name, *members)}:
            raise UserError(
                f"{name} was built with the earlier profile, and the build does not make it "
                "again when its sources change. Give --clean a command that removes it."
            )

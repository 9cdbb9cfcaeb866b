"""Turns a candidate into a profile, and that into an artifact."""

import shutil
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from wt_build.build.artifact import Artifact, StaleDataError, TrialError
from wt_build.build.backends import Backend
from wt_build.build.caps import Caps
from wt_build.build.coverage import Coverage
from wt_build.build.exports import Exports
from wt_build.build.inputs import facts_of
from wt_build.build.records import Record
from wt_build.build.training import Counters, Trainer
from wt_build.core.decisions import (
    PROGRAM,
    Candidate,
    guest_in,
    having,
    in_force,
    is_trained,
    made_at,
    options_with,
    unit_of,
    unit_scope,
)
from wt_build.core.profile import Profile, Unit
from wt_build.core.units import spelling
from wt_build.sandbox.workspace import Workspace
from wt_build.settings import Settings


@dataclass(frozen=True)
class Builder:
    """Every method that builds may raise TrialError or Cancelled."""

    workspace: Workspace
    settings: Settings
    compiler: str
    backend: Backend
    trainer: Trainer
    exports: Exports
    caps: Caps
    units: dict[str, Record]
    # The units with hot code.
    reached: Collection[str]
    # With it, the plugin confines a candidate to the functions that ran.
    coverage: Coverage | None = None
    # False for the recipes that people apply by hand.
    spares_unrun_code: bool = True
    # By name, each other compiler that may build hot units.
    guests: Mapping[str, Coverage] = field(default_factory=dict)

    def reached_by(self, candidate: Candidate) -> Collection[str]:
        """The units that get the program's choices."""
        is_whole = having("whole", candidate) and not self.coverage
        return self.units if is_whole or self.settings.objective == "size" else self.reached

    def trained_through(self, backend: Backend) -> Builder:
        """For the candidates of the project's own compiler."""
        if not (coverage := self.coverage):
            return replace(self, trainer=replace(self.trainer, backend=backend))
        trainer = replace(coverage.trainer, backend=backend)
        return replace(self, coverage=replace(coverage, trainer=trainer))

    def without_plugin(self) -> Builder:
        return replace(self, coverage=None, guests={})

    def as_by_hand(self) -> Builder:
        return replace(self, reached=self.units, coverage=None, guests={}, spares_unrun_code=False)

    def _counters(
        self, candidate: Candidate, names: set[str], retrain: Collection[str]
    ) -> dict[str, Counters]:
        is_wanted = having("trained", candidate)
        if not (coverage := self.coverage):
            return self.trainer.data_for(candidate, names, set(retrain)) if is_wanted else {}
        found: dict[str, Counters] = {}
        for guest, each in {"": coverage, **self.guests}.items():
            if own := {name for name in names if self._guest_of(candidate, name) == guest}:
                counted = each.counters(own) if is_wanted else each.counters_if_any(own)
                found |= {name: counted[name] for name in own & counted.keys()}
        return found

    def _guest_of(self, candidate: Candidate, unit: str) -> str:
        """Empty too for a unit that the chosen one may not build."""
        guest = guest_in(in_force(candidate, unit_scope(unit)))
        return guest * (guest in self.guests and unit in self.guests[guest].trainer.units)

    def profile(self, candidate: Candidate, retrain: Collection[str] = ()) -> Profile:
        """Without the plugin, units in `retrain` get evidence from exactly their own flags."""
        names = {unit_of(d.scope) for d in candidate if d.scope != PROGRAM}
        names.update(self.reached_by(candidate) if made_at(candidate, PROGRAM) else ())
        counted, units = self._counters(candidate, names, retrain) if names else {}, {}
        for name in names:
            record, counters = self.units[name], counted.get(name)
            unit = Unit(dict(facts_of(self.workspace, record)))
            data = counters and (counters.data if self.spares_unrun_code else counters.with_values)
            if data and is_trained(in_force(candidate, unit_scope(name))):
                unit = unit.with_evidence(data, spelling(record.call))
            if self.coverage:
                unit.facts |= self.coverage.facts(name, counters)
                unit.facts |= {"by": guest} if (guest := self._guest_of(candidate, name)) else {}
            elif unit.evidence and self.spares_unrun_code:
                unit.facts["partial"] = "yes"
            units[name] = unit
        links = self.coverage.links if self.coverage and having("cross-unit", candidate) else []
        if links and not having("trained", candidate) and self._could_count(counted):
            raise TrialError("LTO needs PGO's counts, to know which calls ran")
        return Profile(self.compiler, candidate, units, exclude=self.settings.exclude, links=links)

    def _could_count(self, counted: dict[str, Counters]) -> bool:
        is_denied = not options_with("trained").isdisjoint(self.settings.deny)
        return not is_denied and any(counters.data for counters in counted.values())

    def _compile(self, profile: Profile) -> Artifact:
        artifact = self.backend.build(profile)
        if profile.guests or having("cross-unit", profile.decisions):
            self.exports.require_same(artifact.files)
        return artifact

    def build_uncapped(self, candidate: Candidate) -> Artifact:
        try:
            return self._compile(self.profile(candidate))
        except StaleDataError as error:
            return self._compile(self.profile(candidate, error.units))

    def build(self, candidate: Candidate) -> Artifact:
        return self.caps.require_within(self.build_uncapped(candidate))

    def in_scratch(self, profile: Profile) -> Profile:
        """With its evidence copied out of reach of the mount over the project."""
        folder = self.workspace.new_folder()
        units = {
            name: replace(unit, evidence=unit.evidence and Path(shutil.copy(unit.evidence, folder)))
            for name, unit in profile.units.items()
        }
        return replace(profile, units=units)

    def build_profile(self, profile: Profile) -> Artifact:
        """With the evidence that it has."""
        return self.caps.require_within(self._compile(self.in_scratch(profile)))

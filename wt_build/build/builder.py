"""Turns a candidate into a profile, and that into an artifact."""

import shutil
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from wt_build.build.artifact import Artifact, StaleDataError
from wt_build.build.backends import Backend
from wt_build.build.caps import Caps
from wt_build.build.exports import Exports
from wt_build.build.inputs import facts_of
from wt_build.build.records import Record, compiler_seconds
from wt_build.build.training import Trainer
from wt_build.constants import COSTLY_COLD_SHARE
from wt_build.core.decisions import (
    PROGRAM,
    Candidate,
    having,
    in_force,
    is_trained,
    made_at,
    unit_of,
    unit_scope,
)
from wt_build.core.profile import Profile, Unit
from wt_build.core.units import spelling
from wt_build.processes import CORES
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
    hot: Collection[str]

    def reached_by(self, candidate: Candidate) -> Collection[str]:
        """The units that get the program's choices."""
        if having("whole", candidate) or self.settings.objective == "size":
            return self.units
        cold = compiler_seconds(r for unit, r in self.units.items() if unit not in self.hot)
        is_cheap = cold / CORES < COSTLY_COLD_SHARE * self.settings.budget_seconds
        return self.units if is_cheap and having("trained", candidate) else self.hot

    def profile(self, candidate: Candidate, retrain: Collection[str] = ()) -> Profile:
        """Units in `retrain` get evidence from exactly their own flags."""
        names = {unit_of(d.scope) for d in candidate if d.scope != PROGRAM}
        names.update(self.reached_by(candidate) if made_at(candidate, PROGRAM) else ())
        units = {name: Unit(dict(facts_of(self.workspace, self.units[name]))) for name in names}
        if having("trained", candidate):
            for name, counters in self.trainer.data_for(candidate, names, set(retrain)).items():
                if counters.data and is_trained(in_force(candidate, unit_scope(name))):
                    spelled = spelling(self.units[name].call)
                    units[name] = units[name].with_evidence(counters.data, spelled)
        return Profile(self.compiler, candidate, units, exclude=self.settings.exclude)

    def _compile(self, profile: Profile) -> Artifact:
        artifact = self.backend.build(profile)
        if having("cross-unit", profile.decisions):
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

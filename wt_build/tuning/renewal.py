"""Carries a profile's decisions over to edited sources, without searching."""

import contextlib
import copy
import shutil
from dataclasses import replace

from wt_build.decisions import PROGRAM, Candidate, needing_plugin, unit_of
from wt_build.errors import UserError
from wt_build.project.products import is_measured
from wt_build.project.profile import Profile
from wt_build.project.records import replace_remarks
from wt_build.project.variant import SHORTAGE, TrialError
from wt_build.shim.units import STATE_FOLDER
from wt_build.tuning.ordinary import MISBEHAVIOUR
from wt_build.tuning.previous import StoredProfiles
from wt_build.tuning.result import TuningResult
from wt_build.tuning.shipping import Shipping
from wt_build.tuning.start import Session
from wt_build.tuning.subject import Subject

# A gain that is known to be there takes fewer runs to confirm than a tuning allows for.
_CONFIRMING_BUDGET = 1 / 8


class Renewal:
    """`changed` are the units whose source, headers or PGO data differ from the profile's."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.subject = subject = Subject(session.workspace, session.settings, session.baseline)
        self._stored = StoredProfiles(session.workspace.root, subject)
        old = next((p for p in self._stored.rivals if not p.is_fallback), None)
        if not old:
            raise UserError("none fits this build's compiler and options. Run `warmtuner tune`.")
        self._old = old
        self.changed = self._stored.edited_units(self._old)
        known = {unit_of(PROGRAM), *subject.units}
        self.seeds: list[Candidate] = [
            frozenset(d for d in self._old.decisions if unit_of(d.scope) in known)
        ]

    @property
    def is_needless(self) -> bool:
        """As on a branch with its own profile: it still builds the code that was measured."""
        if self.changed or self._old.tuned_units.keys() - self.subject.units.keys():
            return False
        with contextlib.suppress(TrialError):
            built = self.subject.build_stored(copy.deepcopy(self._old))
            return is_measured(built.files.values(), self._old)
        return False

    def _profile(self) -> Profile:
        """Units that are as they were keep their PGO data, so the commit stays small."""
        profile = self.subject.profile(self.seeds[0], frozenset(self.changed))
        folder = self._session.workspace.new_folder()
        for name in (profile.units.keys() & self._old.tuned_units.keys()) - self.changed:
            if (unit := self._old.units[name]).pgo_data and profile.units[name].pgo_data:
                kept = folder / unit.pgo_data.name
                shutil.copyfile(unit.pgo_data, kept)
                facts = profile.units[name].facts | {k: unit.facts[k] for k in ("pgo", "spelling")}
                profile.units[name] = replace(unit, facts=facts, pgo_data=kept)
        return profile

    def run(self) -> TuningResult:
        session, result, subject = self._session, TuningResult(), self.subject
        shipping = Shipping(session, subject, result)
        try:
            profile = self._profile()
            # Only the plugin's report and the cap on compile time need a trial build.
            needs_trial = needing_plugin(profile.decisions) or session.settings.max_compile_growth
            shipping.rebuild(
                profile,
                subject.build_profile(profile) if needs_trial else None,
                is_stored=False,
                is_vetted=False,
            )
            replace_remarks(session.workspace.root / STATE_FOLDER / "records", shipping.records)
            quick = session.with_budget(_CONFIRMING_BUDGET * session.settings.budget_seconds)
            shipping.confirm(quick.schedule, self._stored)
            if not result.profile:
                shipping.confirm(session.schedule, self._stored)
        except TrialError as error:
            # It may be one bad save, and what a search found now would not outlast that.
            if error.reason.startswith((*MISBEHAVIOUR, SHORTAGE)):
                raise UserError(
                    f"a build with it now gives {error}\nIf an edit caused that, undo it. If not, "
                    "run `warmtuner tune` before you use a tuned build."
                ) from error
            result.reason = f"the profile's flags now give {error}"
        return result

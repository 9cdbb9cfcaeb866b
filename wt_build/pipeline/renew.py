"""Carries a profile's decisions over to edited sources: verify and write, with no search."""

import contextlib
from dataclasses import replace

from wt_build.build.artifact import SHORTAGE, TrialError
from wt_build.build.products import is_measured
from wt_build.build.records import replace_remarks
from wt_build.core.errors import UserError
from wt_build.core.profile import Profile
from wt_build.core.units import STATE_FOLDER
from wt_build.measure.workload import MISBEHAVIOUR
from wt_build.pipeline.profile.stored import StoredProfiles
from wt_build.pipeline.record.session import Session
from wt_build.pipeline.result import Verdict
from wt_build.pipeline.verify.winner import judge, rebuild
from wt_build.pipeline.write.lock import write

# A gain that is known to be there takes fewer runs to confirm than a tuning allows for.
_CONFIRMING_BUDGET = 1 / 8


def is_up_to_date(stored: StoredProfiles) -> bool:
    """As on a branch with its own profile: it still builds the code that was measured."""
    with contextlib.suppress(TrialError):
        if current := stored.current():
            return is_measured(stored.target.builder.build_profile(current).files.values(), current)
    return False


def _renewed(stored: StoredProfiles, old: Profile) -> Profile:
    """Units that are as they were keep their evidence, so the commit stays small."""
    builder, edited = stored.target.builder, stored.edited_units(old)
    profile = builder.profile(stored.seeds()[0], edited)
    trained = {name for name, unit in profile.units.items() if unit.evidence} - edited
    same = {n: unit for n, unit in old.tuned_units.items() if n in trained and unit.evidence}
    same = same if old.is_confined == profile.is_confined else {}
    return builder.in_scratch(replace(profile, units=profile.units | same))


def renew(session: Session, stored: StoredProfiles, old: Profile) -> Verdict:
    target, settings = stored.target, session.settings
    try:
        profile = _renewed(stored, old)
        # Only the plugin's report and the cap on compile time need a trial build.
        needs_trial = profile.needs_plugin or settings.max_compile_growth
        trial = target.builder.build_profile(profile) if needs_trial else None
        builds = rebuild(session, target, profile, trial, is_vetted=False)
        replace_remarks(session.workspace.root / STATE_FOLDER / "records", builds[0].records)
        verdict = judge(session.with_budget(_CONFIRMING_BUDGET * settings.budget_seconds), builds)
        verdict = verdict if verdict.profile else judge(session, builds)
    except TrialError as error:
        # It may be one bad save, and what a search found now would not outlast that.
        if error.reason.startswith((*MISBEHAVIOUR, SHORTAGE)):
            raise UserError(
                f"a build with it now gives {error}\nIf an edit caused that, undo it. If not, "
                "run `warmtuner tune` before you use a tuned build."
            ) from error
        return Verdict(f"the profile's flags now give {error}")
    return replace(verdict, notes=write(session, stored, verdict))

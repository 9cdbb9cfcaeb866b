"""`warmtuner check`: whether the committed profile still holds."""

import enum
from dataclasses import dataclass, field, replace
from pathlib import Path

from wt_build.errors import UserError
from wt_build.project.products import is_measured
from wt_build.project.profile import Profile, read_profiles
from wt_build.project.settings import Settings, settings_text
from wt_build.project.variant import TrialError
from wt_build.shim.units import LOCK_FILE
from wt_build.toolchain import gcc
from wt_build.tuning import verdict
from wt_build.tuning.baseline import Baseline
from wt_build.tuning.budget import Budget
from wt_build.tuning.caps import require_within_caps
from wt_build.tuning.ordinary import TESTS_FAILED, OrdinaryBuild, Rebuilder
from wt_build.tuning.result import Progress
from wt_build.tuning.start import Session, opened


class Status(enum.IntEnum):
    """The exit status. Errors have 1, and mistakes in the command line 2."""

    HOLDS = 0
    STALE = 3
    NO_LONGER_FASTER = 4
    WRONG_OUTPUT = 5


@dataclass
class Check:
    """`same_code` is whether the build gave the very code that was measured when tuning."""

    problems: list[tuple[Status, str]] = field(default_factory=list)
    profile: Profile | None = None
    confirmation: verdict.Confirmation | None = None
    same_code: bool | None = None

    @property
    def status(self) -> Status:
        found = {status for status, _ in self.problems}
        # A stale profile explains a lost gain, and nothing excuses a wrong result.
        gravest = (Status.WRONG_OUTPUT, Status.STALE, Status.NO_LONGER_FASTER)
        return next((status for status in gravest if status in found), Status.HOLDS)


def profiles_for(profiles: list[Profile], baseline: Baseline) -> list[Profile]:
    """Those that this build would use: the main one first, then its fallback."""
    units = {(gcc.identity(record.compiler), record.unit) for record in baseline.records}
    fitting = [p for p in profiles if any((p.compiler, unit) in units for unit in p.tuned_units)]
    return sorted(fitting, key=lambda profile: profile.is_fallback)


def build_committed(session: Session, profiles: list[Profile]) -> tuple[OrdinaryBuild, list[str]]:
    """As users get it today, with why it is stale if it is. Raises TrialError."""
    workspace, settings, baseline = session.workspace, session.settings, session.baseline
    stale = profiles[0].stale_parts(workspace.root)
    # The shim does without missing PGO data, so the copy has to lack it too.
    present = [
        replace(
            p,
            units={
                n: replace(u, pgo_data=u.pgo_data if u.pgo_data and u.pgo_data.exists() else None)
                for n, u in p.units.items()
            },
        )
        for p in profiles
    ]
    rebuilder, text = Rebuilder(workspace, settings, baseline), settings_text(workspace.root, {})
    if not stale:
        try:
            return rebuilder.build(present, text), []
        except TrialError as error:
            if error.reason == TESTS_FAILED:
                raise
            stale = [f"it does not apply in full: {error}"]
    return rebuilder.build(present, text, strict=False), stale


def _examine(session: Session, profiles: list[Profile], check: Check) -> None:
    baseline, settings = session.baseline, session.settings
    check.profile = profiles[0]
    try:
        build, stale = build_committed(session, profiles)
    except TrialError as error:
        status = Status.WRONG_OUTPUT if error.reason == TESTS_FAILED else Status.STALE
        check.problems.append((status, str(error)))
        return
    check.problems += [(Status.STALE, reason) for reason in stale]
    check.same_code = is_measured(build.variant.files.values(), profiles[0])
    session.progress.stage("measuring")
    (found,) = verdict.confirm(baseline, [build.variant], session.schedule, settings.seed)
    if isinstance(found, TrialError):
        check.problems.append((Status.WRONG_OUTPUT, f"the tuned build gives {found}"))
        return
    check.confirmation = found
    if found.objection:
        objection = found.objection.replace(verdict.SUBJECT, "the tuned build")
        check.problems.append((Status.NO_LONGER_FASTER, objection))
    try:
        require_within_caps(settings, baseline, build.variant)
    except TrialError as error:
        check.problems.append((Status.STALE, f"it gives {error}"))


def check_profile(root: Path, settings: Settings, budget: Budget, progress: Progress) -> Check:
    if not (stored := read_profiles(root)):
        raise UserError(f"there is no {LOCK_FILE} to check. Run `warmtuner tune`, and commit it.")
    check = Check()
    with opened(root, settings, budget, progress) as session:
        if profiles := profiles_for(stored, session.baseline):
            progress.stage("building with the profile")
            _examine(session, profiles, check)
        else:
            ours = ", ".join(sorted({profile.compiler for profile in stored}))
            reason = f"no profile fits this build's compiler and options (there is one for {ours})"
            check.problems.append((Status.STALE, reason))
    return check

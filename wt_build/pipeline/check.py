"""`warmtuner check`: whether the committed profile still holds."""

import enum
from dataclasses import dataclass, field, replace
from pathlib import Path

from wt_build.build.artifact import TrialError
from wt_build.build.products import is_measured
from wt_build.build.records import Record
from wt_build.core.errors import UserError
from wt_build.core.profile import Profile, read_profiles
from wt_build.core.units import LOCK_FILE, nearest_unit, source_of
from wt_build.measure.budget import Budget
from wt_build.measure.confirmation import SUBJECT, Confirmation, confirm
from wt_build.measure.workload import TESTS_FAILED
from wt_build.pipeline.record.baseline import Baseline
from wt_build.pipeline.record.session import Session, only_run, record
from wt_build.pipeline.result import Progress
from wt_build.pipeline.verify.ordinary import OrdinaryBuild, Rebuilder
from wt_build.settings import Settings
from wt_build.toolchain.detection import identity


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
    confirmation: Confirmation | None = None
    same_code: bool | None = None

    @property
    def status(self) -> Status:
        found = {status for status, _ in self.problems}
        # A stale profile explains a lost gain, and nothing excuses a wrong result.
        gravest = (Status.WRONG_OUTPUT, Status.STALE, Status.NO_LONGER_FASTER)
        return next((status for status in gravest if status in found), Status.HOLDS)


def profiles_for(profiles: list[Profile], baseline: Baseline) -> list[Profile]:
    """Those that this build would use: the main one first, then its fallback."""

    def is_used(profile: Profile, record: Record) -> bool:
        source = source_of(record.unit)
        namesakes = [(n, u.facts) for n, u in profile.units.items() if source_of(n) == source]
        unit = record.unit if record.unit in profile.units else nearest_unit(record.call, namesakes)
        return unit in profile.tuned_units and identity(record.compiler) == profile.compiler

    fitting = [p for p in profiles if any(is_used(p, r) for r in baseline.compiles if r.unit)]
    return sorted(fitting, key=lambda profile: profile.is_fallback)


def _without_missing_evidence(profile: Profile) -> Profile:
    """The shim does without missing PGO data, so the copy has to lack it too."""
    lost = {n: u for n, u in profile.units.items() if u.evidence and not u.evidence.exists()}
    without = {name: replace(unit, evidence=None) for name, unit in lost.items()}
    return replace(profile, units=profile.units | without)


def build_committed(session: Session, profiles: list[Profile]) -> tuple[OrdinaryBuild, list[str]]:
    """As users get it today, with why it is stale if it is. Raises TrialError."""
    # With the plugin, the strict build says whether an edit has touched a tuned function.
    stale = [] if profiles[0].is_confined else profiles[0].stale_parts(session.workspace.root)
    present = list(map(_without_missing_evidence, profiles))
    rebuilder = Rebuilder(session)
    if not stale:
        try:
            return rebuilder.build(present), []
        except TrialError as error:
            if error.reason == TESTS_FAILED:
                raise
            stale = [f"it does not apply in full: {error}"]
    return rebuilder.build(present, strict=False), stale


def _examine(session: Session, profiles: list[Profile], check: Check) -> None:
    baseline, check.profile = session.baseline, profiles[0]
    try:
        build, stale = build_committed(session, profiles)
    except TrialError as error:
        status = Status.WRONG_OUTPUT if error.reason == TESTS_FAILED else Status.STALE
        check.problems.append((status, str(error)))
        return
    check.problems += [(Status.STALE, reason) for reason in stale]
    check.same_code = is_measured(build.artifact.files.values(), profiles[0])
    session.progress.stage("measuring")
    measuring = baseline.artifact, baseline.workload, baseline.holdout
    (found,) = confirm(*measuring, [build.artifact], session.schedule, session.settings.seed)
    if isinstance(found, TrialError):
        check.problems.append((Status.WRONG_OUTPUT, f"the tuned build gives {found}"))
        return
    check.confirmation = found
    if found.objection:
        objection = found.objection.replace(SUBJECT, "the tuned build")
        check.problems.append((Status.NO_LONGER_FASTER, objection))
    try:
        baseline.caps.require_within(build.artifact)
    except TrialError as error:
        check.problems.append((Status.STALE, f"it gives {error}"))


def check_profile(root: Path, settings: Settings, budget: Budget, progress: Progress) -> Check:
    if not (stored := read_profiles(root)):
        raise UserError(f"there is no {LOCK_FILE} to check. Run `warmtuner tune`, and commit it.")
    check = Check()
    with only_run(root), record(root, settings, budget, progress) as session:
        if profiles := profiles_for(stored, session.baseline):
            progress.stage("building with the profile")
            _examine(session, profiles, check)
        else:
            ours = ", ".join(sorted({profile.compiler for profile in stored}))
            reason = f"no profile fits this build's compiler and options (there is one for {ours})"
            check.problems.append((Status.STALE, reason))
    return check

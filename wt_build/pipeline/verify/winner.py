"""Builds a winner as the user will, and confirms it. From here on only that build counts."""

import contextlib
from dataclasses import replace

from wt_build.build.artifact import Artifact, TrialError
from wt_build.constants import MOST_FINALISTS
from wt_build.core.decisions import BASELINE, Candidate, having, needing_plugin, unit_of
from wt_build.core.lock import ABSENT, GUESTS, PLUGIN
from wt_build.core.plugin_flags import argument_for
from wt_build.core.profile import Profile
from wt_build.measure.confirmation import Confirmation, confirm, is_slower
from wt_build.pipeline.profile.target import Target
from wt_build.pipeline.record.session import Session
from wt_build.pipeline.result import Verdict
from wt_build.pipeline.search.bench import check_on_older_cpus
from wt_build.pipeline.search.run import Searched
from wt_build.pipeline.verify.annotation import annotated
from wt_build.pipeline.verify.ordinary import OrdinaryBuild, Rebuilder
from wt_build.processes import CORES
from wt_build.search.shares import shares_of_gain

_OTHER_CODE = (
    "The ordinary build gives other code than the trial did, as when it embeds a date or random "
    "number. The ordinary build's is what was checked and measured."
)


def verify(
    session: Session, target: Target, searched: Searched, is_stored_confirmed: bool
) -> Verdict:
    """A winner that is rejected gives way to the next best, once even past the budget."""
    evaluator, schedule, stored = searched.evaluator, session.schedule, searched.stored
    better = "smaller" if session.settings.objective == "size" else "faster"
    reason = f"no candidate was {better} than the project's own flags"
    errors: list[TrialError] = []
    for attempt in range(MOST_FINALISTS):
        if stored:
            evaluator.give_way_to(stored)
        trial = evaluator.artifact_of(evaluator.incumbent)
        if not trial.profile or (attempt > 1 and not schedule.can_verify(trial)):
            break
        is_stored = bool(stored and stored.candidate == trial.profile.decisions)
        if is_stored and is_stored_confirmed:
            return Verdict(is_stored=True)
        notes = [f"A faster candidate was rejected: {error}" for error in errors]
        alone = evaluator.log.best_without("guest") if trial.profile.guests else BASELINE
        try:
            with session.stage("checking the ordinary build"):
                builds = rebuild(session, target, trial, is_stored, alone=alone)
            with session.stage("confirming"):
                verdict = judge(session, builds, searched.stale)
        except TrialError as error:
            reason = f"the best candidate was rejected: {error}"
            errors.append(error)
            is_last = attempt == MOST_FINALISTS - 2 or not schedule.can_verify(trial, 2)
            evaluator.reject_incumbent(error, is_last)
        else:
            notes += [_OTHER_CODE] * (builds[0].artifact.code != trial.code)
            winner = verdict.profile.decisions if verdict.profile else BASELINE
            shares = shares_of_gain(winner, evaluator.log)
            return replace(verdict, is_stored=is_stored, notes=notes, shares=shares)
    return Verdict(reason, notes=[f"A faster candidate was rejected: {e}" for e in errors[:-1]])


def _fallback_seconds(session: Session, target: Target, profile: Profile) -> float:
    """Roughly. It needs a training build of its own."""
    seconds = [target.units[unit].seconds for unit in profile.tuned_units]
    builds, costs = 1 + bool(having("trained", profile.decisions)), session.baseline.costs
    testing = costs.build + costs.tests if session.settings.test else 0
    return 1.3 * builds * max(sum(seconds) / CORES, *seconds) + testing


def _without_guests(session: Session, target: Target, alone: Candidate) -> list[OrdinaryBuild]:
    with contextlib.suppress(TrialError):
        if alone:
            trial = target.builder.build(alone)
            built = _built_ordinarily(session, target, _final(session, target, trial), trial, False)
            assert built.artifact.profile
            marked = replace(built.artifact.profile, facts={GUESTS: ABSENT})
            return [replace(built, artifact=replace(built.artifact, profile=marked))]
    return []


def _final(session: Session, target: Target, trial: Artifact) -> Profile:
    """Its profile as the lock will have it."""
    profile = trial.profile
    assert profile
    narrow = needing_plugin(profile.decisions)
    idle = {d for d in narrow if (unit_of(d.scope), argument_for(*d)) in trial.skipped}
    return annotated(session, target, replace(profile, decisions=profile.decisions - idle))


def _built_ordinarily(
    session: Session, target: Target, profile: Profile, trial: Artifact, is_vetted: bool
) -> OrdinaryBuild:
    built = Rebuilder(session).build([profile])
    session.baseline.caps.require_within(built.artifact)
    if built.artifact.code != trial.code or not is_vetted:
        check_on_older_cpus(session, target, built.artifact)
    return built


def rebuild(
    session: Session,
    target: Target,
    trial: Artifact,
    is_stored: bool = False,
    is_vetted: bool = True,
    alone: Candidate = BASELINE,
) -> list[OrdinaryBuild]:
    """The winner, then its fallback for machines without the plugin. Raises TrialError.

    The fallback of a winner with guests is `alone`, which has none.
    """
    profile = trial.profile if is_stored and trial.profile else _final(session, target, trial)
    built = _built_ordinarily(session, target, profile, trial, is_vetted)
    is_other_code = built.artifact.code != trial.code
    if profile.guests:
        return [built, *([] if is_stored else _without_guests(session, target, alone))]
    plain = profile.decisions - needing_plugin(profile.decisions)
    plain -= having("plugin", plain)
    if profile.is_confined:  # Plain flags would take these to every unit.
        plain -= having("whole", plain) | having("cpu", plain)
    is_wanted = plain and profile.needs_plugin and not (is_stored or is_other_code)
    if is_wanted and session.schedule.has_spare(_fallback_seconds(session, target, profile)):
        with contextlib.suppress(TrialError):
            # Trial builds have just proved true to life, so only --test needs an ordinary one.
            fallback = target.builder.without_plugin().build(plain)
            assert fallback.profile
            described = annotated(session, target, fallback.profile)
            if session.settings.test:
                fallback = Rebuilder(session).build([described]).artifact
            described = replace(described, facts={PLUGIN: ABSENT})
            return [built, replace(built, artifact=replace(fallback, profile=described))]
    return [built]


def judge(session: Session, builds: list[OrdinaryBuild], stale: Artifact | None = None) -> Verdict:
    """`stale` is what is left of the stored profile. Raises TrialError."""
    baseline, artifacts = session.baseline, [build.artifact for build in builds]
    measuring = baseline.artifact, baseline.workload, baseline.holdout
    found = confirm(*measuring, artifacts, session.schedule, session.settings.seed, stale)
    if isinstance(main := found[0], TrialError):
        raise main
    if loss := main.loss:
        raise loss
    if main.holdout and is_slower(main.holdout) and not main.by_size:
        raise TrialError("it is slower on --holdout", f" ({main.holdout.ratio:.3f}x)")
    if main.objection:
        return Verdict(main.objection, confirmation=main)
    confirmed = [
        (artifact, each)
        for artifact, each in zip(artifacts, found, strict=True)
        if isinstance(each, Confirmation) and not each.objection
    ]
    return Verdict("", confirmed, main, builds[0].command, changes=builds[0].changes)

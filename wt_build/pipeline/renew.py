"""Carries a profile's decisions over to today's sources, options and compiler, with no search."""

import contextlib
from dataclasses import replace
from pathlib import Path

from wt_build.build.artifact import SHORTAGE, TrialError
from wt_build.build.products import is_measured
from wt_build.build.records import replace_remarks
from wt_build.core.decisions import (
    PROGRAM,
    Candidate,
    from_choices,
    having,
    needing_plugin,
    options_with,
    unit_of,
)
from wt_build.core.errors import UserError
from wt_build.core.lock import ABSENT, GUESTS
from wt_build.core.options import OWN_COMPILER
from wt_build.core.profile import Profile, read_profiles
from wt_build.core.units import LOCK_FILE, STATE_FOLDER, source_of
from wt_build.measure.budget import Budget
from wt_build.measure.workload import MISBEHAVIOUR
from wt_build.pipeline.profile.stored import StoredProfiles
from wt_build.pipeline.profile.target import Target, find_target
from wt_build.pipeline.record.session import Session, only_run, record
from wt_build.pipeline.result import Progress, Verdict
from wt_build.pipeline.verify.winner import judge, rebuild
from wt_build.pipeline.write.lock import write
from wt_build.settings import Settings

# A gain that is known to be there takes fewer runs to confirm than a tuning allows for.
_CONFIRMING_BUDGET = 1 / 8


def predecessor(session: Session, target: Target) -> tuple[Profile, StoredProfiles]:
    """The stored profile that is closest to this build, and those that its renewal replaces."""
    stored, compiler = StoredProfiles.read(session, target), target.toolchain.identity
    sources = set(map(source_of, target.units))
    mains = (p for p in read_profiles(session.workspace.root)[::-1] if not p.is_fallback)
    related = [p for p in mains if not sources.isdisjoint(map(source_of, p.tuned_units))]
    old = stored.main or max(related, key=lambda p: p.compiler == compiler, default=None)
    if not old:
        raise UserError("this build compiles none of the profile's sources. Run `warmtuner tune`.")
    if old.needs_plugin and target.plugin_problem:
        raise UserError(f"the profile needs the GCC plugin, but {target.plugin_problem}.")
    outdated = old.tuned_units if old.compiler == compiler else ()
    return old, StoredProfiles.read(session, target, outdated)


def _is_up_to_date(stored: StoredProfiles) -> bool:
    """As on a branch with its own profile: it still builds the code that was measured."""
    with contextlib.suppress(TrialError):
        if (current := stored.current()) and not (stored.changes_unrun_code or current.has_values):
            return is_measured(stored.target.builder.build_profile(current).files.values(), current)
    return False


def _carried_over(old: Profile, target: Target) -> Candidate:
    """Less what the sources, the compiler and the settings no longer allow."""
    builder, toolchains = target.builder, [target.toolchain, *target.guests.values()]
    accepted = [toolchain.accepted_values() for toolchain in toolchains]
    by_family = {name.partition("-")[0]: name for name in target.guests}
    by_source = {source_of(unit): unit for unit in (*target.units, *builder.reached)}
    refused = {*builder.settings.deny, *["fast-math"] * (not builder.settings.fast_math)}
    decisions = old.decisions - needing_plugin(
        old.decisions if not builder.coverage else frozenset()
    )
    if builder.coverage and having("cross-unit", decisions):  # The counts tell which calls ran.
        decisions |= from_choices(PROGRAM, dict.fromkeys(options_with("trained"), "on"))
    carried = set()
    for made in decisions:
        unit = unit_of(made.scope)
        now = (
            unit
            if made.scope == PROGRAM or unit in target.units
            else by_source.get(source_of(unit))
        )
        if (
            having("guest", [made]) and made.value not in target.guests
        ):  # A new version takes its place.
            made = made._replace(value=by_family.get(made.value.partition("-")[0], OWN_COMPILER))
        is_taken = any(made.value in table.get(made.option, ()) for table in accepted)
        is_known = is_taken or having("cpu", [made]) or having("guest", [made])
        if now is not None and is_known and made.option not in refused:
            carried.add(made._replace(scope=made.scope.replace(unit, now, 1)))
    return frozenset(carried)


def renew(session: Session, stored: StoredProfiles, old: Profile) -> Verdict:
    """It `is_stored` where there was nothing to do."""
    target, settings = stored.target, session.settings
    if _is_up_to_date(stored):
        return Verdict(is_stored=True)
    try:
        with session.stage("training"):
            if not (candidate := _carried_over(old, target)):
                return Verdict("none of the profile's decisions applies any more")
            trial = target.builder.build(candidate)
        with session.stage("checking the ordinary build"):
            spare = (p for p in stored.rivals if p.facts.get(GUESTS) == ABSENT)
            alone = _carried_over(next(spare, old), target)
            alone -= having("guest", alone)
            builds = rebuild(session, target, trial, is_vetted=False, alone=alone)
        replace_remarks(session.workspace.root / STATE_FOLDER / "records", builds[0].records)
        with session.stage("confirming"):
            brief = session.with_budget(_CONFIRMING_BUDGET * settings.budget_seconds)
            verdict = judge(brief, builds)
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


def renew_profile(root: Path, settings: Settings, budget: Budget, progress: Progress) -> Verdict:
    if not read_profiles(root):
        raise UserError(f"there is no {LOCK_FILE} to renew. Run `warmtuner tune`.")
    with only_run(root), record(root, settings, budget, progress) as session:
        with session.stage("finding the hot code"):
            old, stored = predecessor(session, find_target(session))
        return renew(session, stored, old)

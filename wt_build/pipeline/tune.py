"""`warmtuner tune`: record, profile, search, verify, write."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wt_build.core import files
from wt_build.core.profile import DamagedLockError, read_profiles
from wt_build.core.units import source_of
from wt_build.measure.budget import Budget
from wt_build.pipeline.profile.guests import toolchain_named
from wt_build.pipeline.record.session import Session, only_run, record
from wt_build.pipeline.result import Progress, Tally, TuningResult, Verdict
from wt_build.pretrained.header import locate
from wt_build.settings import Settings, save_settings

if TYPE_CHECKING:
    from wt_build.pipeline.profile.target import Target

_NEEDS_TORCH = "wt_build.pipeline.search.run"


def tune(
    root: Path,
    settings: Settings,
    overrides: dict[str, Any],
    budget: Budget,
    progress: Progress,
    client: Any = None,
) -> TuningResult:
    """`overrides` are saved in the settings once they have proved to work. `client` is Dask's."""
    # A newer lock, a bad policy or compiler, or a read-only tree is refused at once.
    with contextlib.suppress(DamagedLockError):
        read_profiles(root)
    locate(settings.policy, root)
    for command in settings.try_compiler:
        toolchain_named(command)
    files.folder(str(root))

    # 1. Record.
    with only_run(root), record(root, settings, budget, progress, _NEEDS_TORCH) as session:
        result = tune_recorded(session, overrides, client)
    result.seconds["total"] = budget.spent
    return result


def tune_recorded(
    session: Session,
    overrides: dict[str, Any],
    client: Any = None,
    known: Target | None = None,
    focus: Sequence[str] = (),
) -> TuningResult:
    """`watch` has a `known` target already, and may `focus` on the units that were edited."""
    # These need torch, which has been loading while the project was built.
    from wt_build.pipeline.profile.space import look_over
    from wt_build.pipeline.profile.stored import StoredProfiles
    from wt_build.pipeline.profile.target import find_target
    from wt_build.pipeline.search.cluster import alone
    from wt_build.pipeline.search.run import require_fair_search, search
    from wt_build.pipeline.verify.winner import verify
    from wt_build.pipeline.write.lock import write
    from wt_build.pretrained.warm_start import WarmingUp

    settings, root, budget = session.settings, session.workspace.root, session.budget
    started = budget.spent

    # 2. Profile. The policy loads meanwhile; its records are of speed, and say nothing of size.
    checkpoint = locate(settings.policy, root) if settings.objective == "time" else None
    with contextlib.closing(WarmingUp(checkpoint)) as warming:
        with session.stage("finding the hot code"):
            target = known or find_target(session)
            stored = StoredProfiles.read(session, target)
            is_idle = bool(target.reason_for_idleness)
            outlook = None if is_idle else look_over(session, target, stored.needs_plugin)
        with session.stage("reading the hot code"):
            warm = warming.finish(outlook.context.code, budget.seconds) if outlook else None
    save_settings(root, overrides)
    if not outlook:
        return _result(session, target, Verdict(target.reason_for_idleness), Tally(), [])
    session.seconds["before the first trial"] = budget.spent - started

    # 3. Search.
    searched = search(session, stored, outlook, warm, client, focus)
    notes = [*outlook.notes, *([warm.note] if warm and warm.note else []), *searched.notes]

    # 4. Verify.
    with alone(client), budget.interruptible(lambda: None):
        verdict = verify(session, target, searched, is_stored_confirmed=bool(focus))
    if not (verdict.profile or verdict.is_stored):
        require_fair_search(session, searched)
        notes += [searched.about_kept_profile] if stored.rivals else []

    # 5. Write.
    notes += verdict.notes + write(session, stored, verdict)
    return _result(session, target, verdict, searched.tally, notes)


def _result(
    session: Session, target: Target, verdict: Verdict, tally: Tally, notes: list[str]
) -> TuningResult:
    hot = {source_of(unit): share for unit, share in target.hot.items()}
    how = target.spots.method, session.workspace.isolation, session.budget.interrupted
    seconds = session.seconds | {"commands": session.workspace.busy_seconds}
    return TuningResult(verdict, tally, hot, *how, target.notes + notes, seconds)

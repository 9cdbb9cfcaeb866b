"""One refresh after an edit: renew the profile, then retune the hot units that changed."""

import sys
from pathlib import Path

from wt_build.core.errors import UserError
from wt_build.core.profile import read_profiles
from wt_build.core.units import source_of
from wt_build.pipeline.record.session import only_run, record
from wt_build.processes import end_with_parent
from wt_build.settings import load_settings
from wt_build.watch.watcher import say

_RETUNING_SHARE = 0.2


def refresh(root: Path, retuning_seconds: float | None) -> None:
    if not read_profiles(root):
        say("There is no profile here to keep fresh.")
        return
    settings = load_settings(root)
    with only_run(root), record(root, settings) as session:
        from wt_build.pipeline.profile.target import find_target
        from wt_build.pipeline.renew import predecessor, renew
        from wt_build.report.summary import headline

        old, stored = predecessor(session, target := find_target(session))
        edited, verdict = stored.edited_units(old), renew(session, stored, old)
        if verdict.is_stored:
            say("The profile is up to date.")
            return
        renewed = f"Renewed in {session.budget.spent:.0f} s. " if verdict.profile else ""
        say(renewed + headline(verdict))
        for note in verdict.notes:
            say(note)
        if focus := [unit for unit in target.hot if unit in edited or not verdict.profile]:
            from wt_build.pipeline.tune import tune_recorded

            say(f"Retuning {', '.join(map(source_of, focus))}.")
            searching = retuning_seconds or _RETUNING_SHARE * settings.budget_seconds
            verifying = session.schedule.verifying_seconds(session.baseline.artifact)
            # Without a gain to build on, the recipes are in question again too.
            focus = focus if verdict.profile else []
            retuning = session.with_budget(searching + verifying)
            verdict = tune_recorded(retuning, {}, None, target, focus).verdict
            say("Nothing beat the renewed profile." if verdict.is_stored else headline(verdict))


if __name__ == "__main__":
    end_with_parent()
    try:
        refresh(Path(sys.argv[1]), float(sys.argv[2]) if sys.argv[2:] else None)
    except (UserError, OSError) as error:
        say(f"The profile stays as it is: {error}")
        sys.exit(1)

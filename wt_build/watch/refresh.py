"""One refresh after an edit: renew the profile, then retune the hot units that changed."""

import os
import sys
import threading
import time
from pathlib import Path

from wt_build.errors import UserError
from wt_build.project.profile import read_profiles
from wt_build.project.settings import load_settings
from wt_build.report.progress import NoProgress
from wt_build.shim.units import source_of
from wt_build.tuning.budget import Budget
from wt_build.tuning.start import opened
from wt_build.watch.watcher import say

_RETUNING_SHARE = 0.2


def refresh(root: Path, retuning_seconds: float | None) -> None:
    if not read_profiles(root):
        say("There is no profile here to keep fresh.")
        return
    settings = load_settings(root)
    budget = Budget(settings.budget_seconds, time.monotonic())
    with opened(root, settings, budget, NoProgress()) as session:
        from wt_build.report.summary import headline
        from wt_build.tuning.renewal import Renewal
        from wt_build.tuning.run import Tuning

        renewal = Renewal(session)
        if renewal.is_needless:
            say("The profile is up to date.")
            return
        result = renewal.run()
        say(
            f"Renewed in {budget.spent:.0f} s. {headline(result)}"
            if result.profile
            else headline(result)
        )
        for note in result.notes:
            say(note)
        subject = renewal.subject
        if focus := [u for u in subject.hot if u in renewal.changed or not result.profile]:
            say(f"Retuning {', '.join(map(source_of, focus))}.")
            searching = retuning_seconds or _RETUNING_SHARE * settings.budget_seconds
            session = session.with_budget(
                searching + session.schedule.shipping_seconds(session.baseline.variant)
            )
            # Without a gain to build on, the recipes are in question again too.
            result = Tuning(session).run(
                {}, subject, focus if result.profile else None, renewal.seeds
            )
            say("Nothing beat the renewed profile." if result.kept_previous else headline(result))


def _end_with_the_watcher() -> None:
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_end_with_the_watcher, daemon=True).start()
    try:
        refresh(Path(sys.argv[1]), float(sys.argv[2]) if sys.argv[2:] else None)
    except (UserError, OSError) as error:
        say(f"The profile stays as it is: {error}")
        sys.exit(1)

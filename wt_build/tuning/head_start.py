"""Surveying a large unit takes as long as compiling it, so the first trial is built meanwhile."""

import contextlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from wt_build.decisions import PROGRAM, Candidate, from_choices
from wt_build.project.builders import Replay
from wt_build.project.settings import Settings
from wt_build.tuning.subject import SLOW_COMPILE_SECONDS, Subject


def can_start_ahead(subject: Subject, settings: Settings) -> bool:
    is_slow = any(subject.units[unit].seconds > SLOW_COMPILE_SECONDS for unit in subject.hot)
    is_allowed = settings.objective == "time" and "pgo" not in settings.deny and not settings.pinned
    return is_slow and is_allowed and isinstance(subject.builder, Replay)


@contextlib.contextmanager
def head_start(subject: Subject) -> Iterator[Candidate]:
    """The first wave must hold this candidate. Its trial then takes over the compiles."""
    # Large units seldom have one loop that decides, and this recipe helps them most often.
    recipe = from_choices(
        PROGRAM, {"pgo": "on"} | ({} if subject.own_level == "3" else {"level": "3"})
    )
    runners = subject.workspace.runners
    with ThreadPoolExecutor(1) as pool:
        pool.submit(subject.build, recipe)
        try:
            yield recipe
        finally:
            runners.cancel()
    runners.resume()

"""The wall-clock budget, and Ctrl-C."""

import contextlib
import math
import signal
import time
from collections.abc import Callable, Iterator

from wt_build.core.errors import UserError


class Budget:
    def __init__(
        self, seconds: float, started: float, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.now = clock
        self.seconds = seconds
        self.started = started
        self.end = started + seconds
        self.interrupted = False

    @property
    def left(self) -> float:
        return self.end - self.now()

    @property
    def spent(self) -> float:
        return self.now() - self.started

    def too_small(self, cause: str, needed: float) -> UserError:
        advice = max(10 * math.ceil(needed / 10), 2 * self.seconds)
        return self._refusal(cause, f"{advice:.0f}s or more")

    def too_small_to_finish(self, cause: str, times: int) -> UserError:
        """How long the command takes is not known, so the advice is a rule and not a figure."""
        return self._refusal(cause, f"{times} times as long as that takes, plus 30s")

    def _refusal(self, cause: str, advice: str) -> UserError:
        return UserError(
            f"a budget of {self.seconds:g} s is too small: {cause} Give --budget {advice}, or "
            "make the build or the workload quicker."
        )

    @contextlib.contextmanager
    def interruptible(self, stop: Callable[[], None]) -> Iterator[None]:
        """In here, a first Ctrl-C only calls `stop`. A second one ends the command as usual."""

        def first(*_: object) -> None:
            signal.signal(signal.SIGINT, signal.default_int_handler)
            self.interrupted = True
            stop()

        previous = signal.getsignal(signal.SIGINT)
        if not self.interrupted:
            signal.signal(signal.SIGINT, first)
        try:
            yield
        finally:
            later = signal.default_int_handler if self.interrupted else previous
            signal.signal(signal.SIGINT, later)

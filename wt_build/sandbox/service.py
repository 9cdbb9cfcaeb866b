"""A command that runs in the background, such as a server, with all that it starts."""

import contextlib
import json
import time
from collections.abc import Callable
from typing import Any

import psutil

from wt_build.sandbox.result import Result
from wt_build.sandbox.runners import Runner

_TICK_SECONDS = 0.005


def _cpu_seconds(process: psutil.Process) -> float:
    """With its children that have ended. The first part is clock_getcpuclockid's clock."""
    times = process.cpu_times()
    return float(
        time.clock_gettime(~process.pid << 3 | 2) + times.children_user + times.children_system
    )


class Service:
    def __init__(
        self, runner: Runner, request: dict[str, Any], result_of: Callable[[dict[str, Any]], Result]
    ) -> None:
        self._runner = runner
        self._parent = psutil.Process(runner.pid)
        self._result_of = result_of
        self._reply: dict[str, Any] = {}
        runner.send(json.dumps(request | {"spares_daemons": True, "is_service": True}))

    @property
    def processes(self) -> list[psutil.Process]:
        """Those that still run."""
        found = []
        for process in self._parent.children(recursive=True):
            with contextlib.suppress(psutil.Error):
                found += [process] * (process.status() != psutil.STATUS_ZOMBIE)
        return found

    @property
    def cpu_seconds(self) -> float:
        """It only rises, and counts from no fixed moment."""
        while True:  # One that ends meanwhile would count twice, or not at all.
            listed = self._parent.children(recursive=True)
            with contextlib.suppress(psutil.Error, OSError):
                orphans = self._parent.cpu_times()
                total = (
                    sum(map(_cpu_seconds, listed)) + orphans.children_user + orphans.children_system
                )
                if all(process.is_running() for process in listed):
                    return float(total)

    @property
    def mapped_files(self) -> set[str]:
        found: set[str] = set()
        for process in self.processes:
            with contextlib.suppress(psutil.Error):
                found.update(region.path for region in process.memory_maps())
        return found

    def result_if_ended(self) -> Result | None:
        """A command that exits with 0 may have left a daemon in its place."""
        if not self._reply and self._runner.has_reply():
            self._reply = self._runner.receive()
        if self._reply and (self._reply.get("status") != 0 or not self.processes):
            return self._result_of(self._reply)
        return None

    def stop(self, seconds: float) -> bool:
        """Whether SIGTERM ended it within that time, which lets it tidy up and save its counts."""
        until = time.monotonic() + seconds
        for process in self.processes:
            with contextlib.suppress(psutil.Error):
                process.terminate()
        while (left := self.processes) and time.monotonic() < until:
            time.sleep(_TICK_SECONDS)
        if not self._reply:
            self._runner.send("")
            self._reply = self._runner.receive()
        self._runner.end_daemons()
        return not left

"""Keeps the program up as a server while its clients run."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from wt_build.core.errors import UserError
from wt_build.sandbox.result import Result
from wt_build.sandbox.service import Service
from wt_build.sandbox.workspace import Workspace

MAX_START_SECONDS = 60
_ASKING_SECONDS, _STOPPING_SECONDS, _IMPATIENT_SECONDS = 2.0, 10.0, 0.1
# The variable that lists the server's processes, and shell words that have perf follow those.
PROCESSES = "WARMTUNER_SERVER"
ATTACHING = f"${{{PROCESSES}:+-p ${PROCESSES}}}"


class ServerError(Exception):
    def __init__(self, problem: str, result: Result) -> None:
        super().__init__(problem)
        self.result = replace(result, status=result.status or 1)


class Server:
    def __init__(self, workspace: Workspace, command: str, ready: str) -> None:
        self._workspace = workspace
        self._command = command
        self._ready = ready
        self._stopping_seconds = _STOPPING_SECONDS
        # What its processes had loaded, which tells it from its clients.
        self.files: set[Path] = set()

    def _ask(self, seconds: float) -> Result:
        return self._workspace.run(self._ready, timeout=seconds)

    def _require_alive(self, service: Service, when: str) -> None:
        if result := service.result_if_ended():
            problem = f"the server `{self._command}` ended with status {result.status} {when}."
            if "already in use" in result.tail.lower():
                problem += " Its port is taken. Give it a free one, and let it reuse that at once."
            raise ServerError(problem, result)

    def _await(self, service: Service, seconds: float) -> None:
        started = time.monotonic()
        while not (answer := self._ask(max(0.1, started + seconds - time.monotonic()))).ok:
            self._require_alive(service, "before it was ready")
            if (waited := time.monotonic() - started) > seconds:
                problem = (
                    f"the server `{self._command}` was not ready after {seconds:.0f} s: "
                    f"--ready `{self._ready}` still fails."
                )
                raise ServerError(problem, replace(answer, timed_out=False))
            time.sleep(0.005 + waited / 10)

    @contextlib.contextmanager
    def running(self, timeout: float, is_baseline: bool) -> Iterator[Service]:
        """Raises ServerError."""
        if self._ask(min(timeout, _ASKING_SECONDS)).ok:
            raise UserError(
                f"--ready `{self._ready}` succeeds before the server is started, so its port may "
                "be taken, and another program would be measured. Stop that, choose another port, "
                "or give a command that fails while the server is down."
            )
        service = self._workspace.start(self._command)
        try:
            self._await(service, min(timeout, MAX_START_SECONDS))
            yield service
            self._require_alive(service, "while its client ran")
            if is_baseline:
                self.files.update(map(self._workspace.host, service.mapped_files))
        finally:
            # One that ignores SIGTERM is waited for only once.
            if not service.stop(self._stopping_seconds) and is_baseline:
                self._stopping_seconds = _IMPATIENT_SECONDS

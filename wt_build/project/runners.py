"""A pool of `runner` processes, one for each core."""

import json
import os
import queue
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

CORES = len(os.sched_getaffinity(0))


class Cancelled(Exception):
    """The command was stopped, by Ctrl-C or a deadline, and tells nothing."""


class _Runner:
    def __init__(self, mounts: list[tuple[Path, Path]]) -> None:
        script = Path(__file__).with_name("runner.py")
        self._process = subprocess.Popen(
            [sys.executable, "-IS", script],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd="/",
            start_new_session=True,  # Ctrl-C is the tuner's to handle.
        )
        if mounts:
            self.send(json.dumps({"mounts": [list(map(str, pair)) for pair in mounts]}))
            if error := self.receive().get("error"):
                self.close()
                raise PermissionError(error)

    def send(self, line: str) -> None:
        assert self._process.stdin
        self._process.stdin.write(line.encode() + b"\n")
        self._process.stdin.flush()

    def receive(self) -> dict[str, Any]:
        assert self._process.stdout
        if not (line := self._process.stdout.readline()):
            raise OSError("the process that runs commands in the workspace was killed")
        return dict(json.loads(line))

    def close(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()
        self._process.wait()


class Runners:
    """Raises PermissionError where `mounts` are asked for and namespaces are forbidden."""

    def __init__(self, mounts: list[tuple[Path, Path]]) -> None:
        self._mounts = mounts
        self._all = [_Runner(mounts)]
        self._idle: queue.LifoQueue[_Runner | None] = queue.LifoQueue()
        for runner in [*[None] * (CORES - 1), *self._all]:  # The rest start when first needed.
            self._idle.put(runner)
        self._busy: set[_Runner] = set()
        self._cancelled = False
        self._lock = threading.RLock()

    def run(self, request: dict[str, Any]) -> dict[str, Any]:
        runner = self._idle.get()
        try:
            if runner is None:
                runner = _Runner(self._mounts)
                self._all.append(runner)
            with self._lock:
                if self._cancelled:
                    raise Cancelled
                runner.send(json.dumps(request))
                self._busy.add(runner)
            reply = runner.receive()
            with self._lock:
                self._busy.discard(runner)
        finally:
            self._idle.put(runner)
        if reply.get("ended") == "cancelled":
            raise Cancelled
        return reply

    def cancel(self) -> None:
        """Stop what is running, and refuse new commands until `resume`."""
        with self._lock:
            self._cancelled = True
            for runner in self._busy:
                runner.send("")

    def resume(self) -> None:
        self._cancelled = False

    def close(self) -> None:
        with self._lock:
            self._cancelled = True
            self._busy.clear()
        for runner in self._all:
            runner.close()

"""A pool of `runner` processes, one for each core."""

import contextlib
import json
import queue
import select
import subprocess
import sys
import threading
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from wt_build.core.errors import MachineError
from wt_build.processes import CORES


class Cancelled(Exception):
    """The command was stopped, by Ctrl-C or a deadline, and tells nothing."""


class Namespace(NamedTuple):
    """`originals` shows every real file, read-only. Each of `mounts` puts a copy in its place."""

    originals: str
    mounts: list[tuple[str, str]]


def link_to_originals(scratch: Path) -> Path:
    """Leads to the same files inside a namespace and outside it."""
    link = scratch / "read-only/files"
    link.parent.mkdir()
    link.symlink_to("/")
    return link


def namespace_refusal(originals: Path) -> str:
    """Why this machine allows no mount namespace. Empty if it does."""
    try:
        Runner(Namespace(str(originals), [])).close()
    except PermissionError as error:
        return str(error)
    return ""


class Runner:
    def __init__(self, namespace: Namespace | None) -> None:
        script = Path(__file__).with_name("runner.py")
        self._process = subprocess.Popen(
            [sys.executable, "-IS", script],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd="/",
            start_new_session=True,  # Ctrl-C is the tuner's to handle.
        )
        if namespace:
            self.send(json.dumps(namespace._asdict()))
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
            raise MachineError("the process that runs commands in the workspace was killed.")
        return dict(json.loads(line))

    @property
    def pid(self) -> int:
        return self._process.pid

    def has_reply(self) -> bool:
        assert self._process.stdout
        return bool(select.select([self._process.stdout], [], [], 0)[0])

    def end_daemons(self) -> None:
        self.send(json.dumps({"end_daemons": True}))
        self.receive()

    def close(self) -> None:
        assert self._process.stdin
        with contextlib.suppress(BrokenPipeError):
            self._process.stdin.close()
        self._process.wait()


class Runners:
    def __init__(self, namespace: Namespace | None) -> None:
        self._namespace = namespace
        self._all = [Runner(namespace)]
        self._idle: queue.LifoQueue[Runner | None] = queue.LifoQueue()
        for runner in [*[None] * (CORES - 1), *self._all]:  # The rest start when first needed.
            self._idle.put(runner)
        self._busy: set[Runner] = set()
        self._reserved: dict[int, Runner] = {}
        self._cancelled = False
        self._lock = threading.RLock()

    @contextlib.contextmanager
    def _borrowed(self) -> Iterator[Runner]:
        runner = self._idle.get()
        try:
            if runner is None:
                runner = Runner(self._namespace)
                self._all.append(runner)
            yield runner
        finally:
            self._idle.put(runner)

    @contextlib.contextmanager
    def sharing_daemons(self) -> Iterator[None]:
        """In here, a daemon that one of this thread's commands starts lives on for the next."""
        with self._borrowed() as runner:
            self._reserved[threading.get_ident()] = runner
            try:
                yield
            finally:
                del self._reserved[threading.get_ident()]
                if runner not in self._busy:  # Or Ctrl-C is ending everything.
                    runner.end_daemons()

    @cached_property
    def for_service(self) -> Runner:
        """One beside the pool, so that all the processes below it are the service's."""
        self._all.append(runner := Runner(self._namespace))
        return runner

    def run(self, request: dict[str, Any]) -> dict[str, Any]:
        reserved = self._reserved.get(threading.get_ident())
        with contextlib.nullcontext(reserved) if reserved else self._borrowed() as runner:
            with self._lock:
                if self._cancelled:
                    raise Cancelled
                runner.send(json.dumps(request | {"spares_daemons": bool(reserved)}))
                self._busy.add(runner)
            reply = runner.receive()
            with self._lock:
                self._busy.discard(runner)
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

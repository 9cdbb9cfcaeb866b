"""Waits for edits, and refreshes the profile in a child that a further edit can end at once."""

import contextlib
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer

from wt_build.core.errors import UserError
from wt_build.core.profile import OWN_LOCK, read_profiles
from wt_build.core.units import STATE_FOLDER
from wt_build.watch.inputs import Inputs

_SETTLING_SECONDS = 1.0
# Events can stop unannounced, as on a network disk, so the files are also looked at now and then.
_LEAST_POLLING_SECONDS, _POLLING_SHARE = 5.0, 0.005
_CHANGES = [
    events.FileCreatedEvent, events.FileModifiedEvent, events.FileDeletedEvent,
    events.FileMovedEvent, events.DirDeletedEvent, events.DirMovedEvent, events.EventsLostEvent,
]  # fmt: skip


def say(line: str) -> None:
    print(f"{time.strftime('%H:%M:%S')} {line}", flush=True)


class Watcher(events.FileSystemEventHandler):
    def __init__(self, root: Path, retuning_seconds: float | None) -> None:
        self._root = root
        self._arguments = [str(root), *([str(retuning_seconds)] if retuning_seconds else [])]
        # A changed path and whether it is a folder, or a child that has ended.
        self._news: queue.SimpleQueue[tuple[str, bool] | subprocess.Popen[bytes]] = (
            queue.SimpleQueue()
        )
        self._child: subprocess.Popen[bytes] | None = None
        # Until a refresh succeeds, even a new file may be what the build was missing.
        self._is_behind = False
        self._next_poll = 0.0

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        for path in filter(None, (event.src_path, event.dest_path)):
            self._news.put((os.fsdecode(path), event.is_directory))

    def _edits(self, inputs: Inputs, path: str, is_folder: bool) -> list[str]:
        if self._child:
            inputs.accept_own_lock()
        new = inputs.new_inputs(path, is_folder) if self._is_behind else []
        return inputs.edited(path, is_folder) + new

    def _start(self) -> None:
        (self._root / STATE_FOLDER / OWN_LOCK).unlink(missing_ok=True)
        argv = [sys.executable, "-P", "-m", "wt_build.watch.refresh", *self._arguments]
        self._child = child = subprocess.Popen(argv, stdin=subprocess.PIPE, start_new_session=True)
        threading.Thread(target=self._wait_for, args=[child], daemon=True).start()

    def _wait_for(self, child: subprocess.Popen[bytes]) -> None:
        child.wait()
        self._news.put(child)

    def _stop(self) -> bool:
        """Whether it was still at work. A tuning may be killed at any point."""
        child, self._child = self._child, None
        if child:
            child.kill()
            child.wait()
        return bool(child)

    def _next_edit(self, inputs: Inputs) -> list[str]:
        while True:
            try:
                news = self._news.get(timeout=max(0, self._next_poll - time.monotonic()))
            except queue.Empty:
                news = None
            if isinstance(news, tuple) and (edits := self._edits(inputs, *news)):
                return edits
            has_ended = news is not None and news is self._child
            if (has_ended or time.monotonic() > self._next_poll) and (edits := self._poll(inputs)):
                return edits
            if has_ended and self._child:
                self._is_behind, self._child = bool(self._child.returncode), None
                say("Waiting for edits.")

    def _poll(self, inputs: Inputs) -> list[str]:
        started = time.monotonic()
        edits = self._edits(inputs, str(self._root), True)
        pause = (time.monotonic() - started) / _POLLING_SHARE
        self._next_poll = time.monotonic() + max(_LEAST_POLLING_SECONDS, pause)
        return edits

    def _settle(self, inputs: Inputs) -> None:
        quiet_from = time.monotonic() + _SETTLING_SECONDS
        with contextlib.suppress(queue.Empty):
            while (left := quiet_from - time.monotonic()) > 0:
                news = self._news.get(timeout=left)
                if isinstance(news, tuple) and news[0] in inputs.checksums:
                    quiet_from = time.monotonic() + _SETTLING_SECONDS

    def _follow(self) -> None:
        inputs = Inputs(self._root)
        say(f"Watching {len(inputs.checksums) - 1} files in {self._root}.")
        if any(profile.stale_parts(self._root) for profile in read_profiles(self._root)):
            self._start()
        while True:
            edits = self._next_edit(inputs)
            self._is_behind |= self._stop()
            self._settle(inputs)
            before, inputs = inputs, Inputs(self._root)
            # An editor may save by deleting the file and writing it anew.
            if self._is_behind or before.checksums.items() - inputs.checksums.items():
                say(f"{os.path.relpath(edits[0], self._root)} changed.")
                self._start()

    def run(self) -> None:
        if not read_profiles(self._root):
            raise UserError("there is no profile to keep fresh. Run `warmtuner tune` first.")
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.default_int_handler)
        observer = Observer()
        observer.schedule(self, str(self._root), recursive=True, event_filter=_CHANGES)
        try:
            observer.start()
        except OSError as error:  # The user's inotify watches or instances are all taken.
            say(f"Edits are noticed every few seconds, and not at once: {error}.")
        try:
            self._follow()
        except KeyboardInterrupt:
            pass
        finally:
            self._stop()
            observer.stop()

"""Runs and times commands for a workspace, from inside its mount namespace if it has one.

This is a program, started with `python -IS` and spoken to in JSON lines. Being a small process of
its own, it adds little to a timing, and it stops what it started when the tuner is killed.
"""

import contextlib
import ctypes
import json
import os
import resource
import select
import signal
import sys
import time
from typing import Any

_MS_BIND, _MS_REC, _MS_PRIVATE = 0x1000, 0x4000, 0x40000
_libc = ctypes.CDLL(None, use_errno=True)


def _check(result: int) -> None:
    if result:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _mount_privately(mounts: list[list[str]]) -> None:
    user, group = os.geteuid(), os.getegid()
    try:
        os.unshare(os.CLONE_NEWNS)
    except PermissionError:
        os.unshare(os.CLONE_NEWUSER | os.CLONE_NEWNS)
        maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
        for name, text in maps.items():
            with open(f"/proc/self/{name}", "w") as file:
                file.write(text)
    _check(_libc.mount(None, b"/", None, _MS_REC | _MS_PRIVATE, None))
    for source, target in mounts:
        _check(
            _libc.mount(os.fsencode(source), os.fsencode(target), None, _MS_BIND | _MS_REC, None)
        )


def _stop(group: int, child_exits: int) -> None:
    # SIGTERM first: Ninja must hear it to stop the compilers that it put in groups of their own.
    with contextlib.suppress(ProcessLookupError):
        os.killpg(group, signal.SIGTERM)
        select.select([child_exits], [], [], 0.5)
        os.killpg(group, signal.SIGKILL)


def _run(request: dict[str, Any], child_exits: int) -> dict[str, Any]:
    os.chdir(request["cwd"])
    os.environ["PATH"] = request["env"].get("PATH", os.defpath)
    write = os.O_WRONLY | os.O_CREAT | os.O_APPEND
    streams = [
        (request["stdin"], os.O_RDONLY),
        (request["stdout"], write),
        (request["stderr"], write),
    ]
    started = time.perf_counter()
    child = os.posix_spawnp(
        request["argv"][0],
        request["argv"],
        request["env"],
        file_actions=[(os.POSIX_SPAWN_OPEN, n, *stream, 0o600) for n, stream in enumerate(streams)],
        setpgroup=0,
        setsigdef=(signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT),
    )
    ended = "exit"
    while not (waited := os.waitpid(child, os.WNOHANG))[0]:
        left = max(0, request["timeout"] - (time.perf_counter() - started))
        ready = select.select([child_exits, 0], [], [], left)[0]
        if child_exits not in ready:
            # The tuner cancels by sending a blank line, or by dying.
            ended = "cancelled" if ready else "timeout"
            _stop(child, child_exits)
            waited = os.waitpid(child, 0)
            break
        os.read(child_exits, 4096)
    seconds = time.perf_counter() - started
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(child, signal.SIGKILL)  # What it left running would disturb the next timing.
    return {"status": os.waitstatus_to_exitcode(waited[1]), "seconds": seconds, "ended": ended}


def _serve() -> None:
    child_exits, wakeup = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    pending = b""
    while chunk := os.read(0, 1 << 20):
        *lines, pending = (pending + chunk).split(b"\n")
        for number, line in enumerate(lines):
            if not line:
                continue
            request = json.loads(line)
            try:
                if "mounts" in request:
                    _mount_privately(request["mounts"])
                    reply: dict[str, Any] = {}
                elif lines[number + 1 :]:
                    reply = {"status": -1, "seconds": 0, "ended": "cancelled"}
                else:
                    reply = _run(request, child_exits)
            except OSError as error:
                reply = {"error": str(error)}
            sys.stdout.write(json.dumps(reply) + "\n")
            sys.stdout.flush()


if __name__ == "__main__":
    with contextlib.suppress(BrokenPipeError):
        _serve()
    os._exit(0)

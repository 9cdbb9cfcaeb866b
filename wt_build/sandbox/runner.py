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

# Of a command's messages, this much is kept at each end.
KEPT_BYTES = 4 << 20
_TRIMMING_SECONDS = 0.1
_MS_BIND, _MS_REC, _MS_PRIVATE = 0x1000, 0x4000, 0x40000
_SYS_MOUNT_SETATTR, _AT_RECURSIVE, _MOUNT_ATTR_RDONLY = 442, 0x8000, 1
_PR_SET_CHILD_SUBREAPER = 36
_PUNCH_HOLE_KEEPING_SIZE = 3
_libc = ctypes.CDLL(None, use_errno=True)


def _check(result: int) -> None:
    if result:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _enter_namespace() -> None:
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


def _bind(source: str, target: str) -> None:
    _check(_libc.mount(os.fsencode(source), os.fsencode(target), None, _MS_BIND | _MS_REC, None))


def _mount_read_only_view(place: str) -> None:
    """Outside the namespace `place` is a link to /, which a small file system hides here."""
    _check(_libc.mount(b"none", os.fsencode(os.path.dirname(place)), b"tmpfs", 0, None))
    os.mkdir(place)
    _bind("/", place)
    attributes = (ctypes.c_uint64 * 4)(_MOUNT_ATTR_RDONLY)
    size = ctypes.c_size_t(ctypes.sizeof(attributes))
    _check(
        _libc.syscall(_SYS_MOUNT_SETATTR, -1, os.fsencode(place), _AT_RECURSIVE, attributes, size)
    )


def _children() -> list[int]:
    found = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError), open(f"/proc/{pid}/stat", "rb") as file:
            if int(file.read().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(pid))
    return found


def _end_descendants() -> None:
    """Orphans become this process's children, daemons too, so each round finds the next ones."""
    with contextlib.suppress(ChildProcessError):
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                killed = []
                for pid in _children():
                    with contextlib.suppress(PermissionError):  # It has become another user's.
                        os.kill(pid, signal.SIGKILL)
                        killed.append(pid)
                if not killed:
                    return
                for pid in killed:
                    os.waitpid(pid, 0)


def _stop(group: int, child_exits: int) -> None:
    # SIGTERM first, so that a build tool can delete what it was half way through.
    with contextlib.suppress(ProcessLookupError):
        os.killpg(group, signal.SIGTERM)
        select.select([child_exits], [], [], 0.5)
        os.killpg(group, signal.SIGKILL)


def _trim(path: str) -> None:
    """Frees the middle of a long log, since $TMPDIR may be memory."""
    if (middle := os.stat(path).st_size - 2 * KEPT_BYTES) > 0:
        with open(path, "r+b") as file:
            span = ctypes.c_int64(KEPT_BYTES), ctypes.c_int64(middle)
            _libc.fallocate(file.fileno(), _PUNCH_HOLE_KEEPING_SIZE, *span)


def _status_of(child: int) -> int | None:
    """Orphans that have ended are collected too, since a script may be waiting for one to go."""
    while (waited := os.waitpid(-1, os.WNOHANG))[0]:
        if waited[0] == child:
            return waited[1]
    return None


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
    while (status := _status_of(child)) is None:
        left = max(0, request["timeout"] - (time.perf_counter() - started))
        ready = select.select([child_exits, 0], [], [], min(left, _TRIMMING_SECONDS))[0]
        if 0 in ready or not left:
            # The tuner cancels by sending a blank line, or by dying.
            ended = "cancelled" if 0 in ready else "timeout"
            _stop(child, child_exits)
            status = os.waitpid(child, 0)[1]
            break
        if ready:
            os.read(child_exits, 4096)
        else:
            for log in request["logs"]:
                _trim(log)
    seconds = time.perf_counter() - started
    with contextlib.suppress(ProcessLookupError, PermissionError):
        if "is_service" not in request:  # What it left running would disturb the next timing.
            os.killpg(child, signal.SIGKILL)
    if not request["spares_daemons"]:
        _end_descendants()
    return {"status": os.waitstatus_to_exitcode(status), "seconds": seconds, "ended": ended}


def _answer(request: dict[str, Any], is_cancelled: bool, child_exits: int) -> dict[str, Any]:
    if "mounts" in request:
        _enter_namespace()
        _mount_read_only_view(request["originals"])
        for source, target in request["mounts"]:
            _bind(source, target)
    elif "end_daemons" in request:
        _end_descendants()
    elif is_cancelled:
        return {"status": -1, "seconds": 0, "ended": "cancelled"}
    else:
        return _run(request, child_exits)
    return {}


def _serve() -> None:
    child_exits, wakeup = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    _check(_libc.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
    pending = b""
    while chunk := os.read(0, 1 << 20):
        *lines, pending = (pending + chunk).split(b"\n")
        for number, line in enumerate(lines):
            if not line:
                continue
            try:
                reply = _answer(json.loads(line), bool(lines[number + 1 :]), child_exits)
            except OSError as error:
                reply = {"error": str(error)}
            sys.stdout.write(json.dumps(reply) + "\n")
            sys.stdout.flush()


if __name__ == "__main__":
    try:
        with contextlib.suppress(BrokenPipeError):
            _serve()
    finally:
        _end_descendants()
    os._exit(0)

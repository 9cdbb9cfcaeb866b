"""Runs the real compiler so that callers cannot tell the shim is there."""

import _signal  # type: ignore[import-not-found]  # `signal` would import enum: 3 ms a call.
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

_STOP_SIGNALS = (_signal.SIGINT, _signal.SIGTERM, _signal.SIGHUP, _signal.SIGQUIT)


def undo_python_startup(original_ctype: str) -> None:
    """`original_ctype` is `=VALUE`, or empty where LC_CTYPE was not set."""
    for number in (_signal.SIGPIPE, _signal.SIGXFSZ):
        _signal.signal(number, _signal.SIG_DFL)
    if _signal.getsignal(_signal.SIGINT) != _signal.SIG_IGN:
        _signal.signal(_signal.SIGINT, _signal.SIG_DFL)
    if original_ctype:
        os.environ["LC_CTYPE"] = original_ctype[1:]
    else:
        os.environ.pop("LC_CTYPE", None)


def say(message: str) -> None:
    if sys.stderr:
        os.write(2, os.fsencode(f"warmtuner: {message}\n"))


def fail(message: str, status: int = 1) -> "NoReturn":
    say(f"error: {message}")
    os._exit(status)


def become(program: str, argv: list[str]) -> "NoReturn":
    try:
        os.execv(program, argv)
    except OSError as error:
        fail(f"cannot run {program}: {error.strerror}", 127)


def _read_while_running(pipe: int, child: int) -> bytes:
    """Not to the pipe's end: a compiler cache may leave a server that holds it open."""

    def stop_waiting(*_: object) -> None:
        os.set_blocking(pipe, not os.waitid(os.P_PID, child, os.WEXITED | os.WNOHANG | os.WNOWAIT))

    _signal.signal(_signal.SIGCHLD, stop_waiting)
    stop_waiting()
    chunks = []
    try:
        while chunk := os.read(pipe, 1 << 16):
            chunks.append(chunk)
    except BlockingIOError:
        pass
    # Python prints a traceback if the signal arrives just as SIG_DFL takes a handler's place.
    _signal.signal(_signal.SIGCHLD, lambda *_: None)
    os.close(pipe)
    return b"".join(chunks)


def run(argv: list[str], quietly: bool = False) -> tuple[int, bytes]:
    """The exit status or minus the signal, and the diagnostics if they were held back.

    Other descriptors, make's jobserver too, stay open.
    """
    pipe = os.pipe() if quietly else None
    redirect = [(os.POSIX_SPAWN_DUP2, pipe[1], 2)] if pipe else []
    child = os.posix_spawn(argv[0], argv, os.environ, file_actions=redirect)
    received = []

    def forward(number: int, _frame: object) -> None:
        received.append(number)
        os.kill(child, number)

    watched = [number for number in _STOP_SIGNALS if _signal.getsignal(number) != _signal.SIG_IGN]
    for number in watched:
        _signal.signal(number, forward)
    diagnostics = b""
    if pipe:
        os.close(pipe[1])
        diagnostics = _read_while_running(pipe[0], child)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    for number in watched:
        _signal.signal(number, _signal.SIG_DFL)
    return -received[0] if received else status, diagnostics


def pass_on(diagnostics: bytes) -> None:
    if diagnostics and sys.stderr:
        sys.stderr.buffer.write(diagnostics)
        sys.stderr.flush()


def end_like(status: int) -> "NoReturn":
    if status < 0:
        os.kill(os.getpid(), -status)
    os._exit(status if status >= 0 else 128 - status)

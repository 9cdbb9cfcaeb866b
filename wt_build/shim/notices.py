"""Says a thing once per build, however many compiles run into it."""

import os

from wt_build.core.units import checksum
from wt_build.shim import process

_BUILD_TOOLS = ("make", "gmake", "ninja", "samu", "cmake", "warmtuner")

RENEW = "Run `warmtuner renew` to bring the profile up to date."
RETUNE = "Run `warmtuner tune` to make a new one."


def _process(pid: int) -> tuple[str, int, str]:
    """Name, parent and start time."""
    with open(f"/proc/{pid}/stat", errors="replace") as file:
        name, _, rest = file.read().partition("(")[2].rpartition(")")
    fields = rest.split()
    return name, int(fields[1]), fields[19]


def _ancestors() -> list[tuple[str, str]]:
    """The name and a unique id of each process above this one, nearest first."""
    found = []
    pid = os.getppid()
    try:
        while pid > 0:
            name, parent, started = _process(pid)
            found.append((name, f"{pid}-{started}"))
            pid = parent
    except OSError:
        pass  # /proc may hide other users' processes.
    return found or [("", str(os.getppid()))]


def parent_name() -> str:
    return _ancestors()[0][0]


def nearest_build_tool() -> str:
    return next((name for name, _ in _ancestors() if name in _BUILD_TOOLS), "")


def _current_build() -> str:
    """Names the outermost build tool above this call, or else its parent."""
    above = _ancestors()
    return next((id_ for name, id_ in above[::-1] if name in _BUILD_TOOLS), above[0][1])


def say_once(message: str) -> None:
    try:
        marker = f"warmtuner-{_current_build()}-{checksum(os.fsencode(message))}"
        folder = os.environ.get("XDG_RUNTIME_DIR") or os.environ.get("TMPDIR") or "/tmp"
        os.close(os.open(f"{folder}/{marker}", os.O_CREAT | os.O_EXCL, 0o600))
    except FileExistsError:
        return
    except OSError:
        pass  # Saying it twice beats not saying it.
    process.say(message)

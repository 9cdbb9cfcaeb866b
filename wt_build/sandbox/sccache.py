"""An sccache server of the sandbox's own.

One that is running already would compile in the real tree, and fill the real cache.
"""

import socket
import time
from collections.abc import Mapping
from pathlib import Path

PREFIX = "SCCACHE_"
# With this, `sccache` leaves a server running and reports to nobody. Started by a compile, an
# older one may report before its client listens, and the compile then fails.
STARTING = {"SCCACHE_START_SERVER": "1"}
_STARTING_SECONDS = 10


def private_settings(folder: Path) -> dict[str, str]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    settings = {"SERVER_PORT": port, "DIR": folder, "CONF": folder / "none", "RECACHE": 1}
    return {PREFIX + name: str(value) for name, value in settings.items()}


def wait_for_server(environment: Mapping[str, str]) -> None:
    """If it never listens, a build that uses it will say why."""
    address = "127.0.0.1", int(environment["SCCACHE_SERVER_PORT"])
    until = time.monotonic() + _STARTING_SECONDS
    while time.monotonic() < until:
        with socket.socket() as probe:
            if not probe.connect_ex(address):
                return
        time.sleep(0.002)

"""Runs work on a project at the workers of a dask.distributed cluster."""

import contextlib
import io
import os
import socket
import tarfile
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock
from platformdirs import user_cache_path

from wt_build.core.errors import UserError
from wt_build.core.units import STATE_FOLDER
from wt_build.sandbox.copying import link_target, under
from wt_build.sandbox.relocation import Relocation
from wt_build.sandbox.workspace import Workspace
from wt_build.settings import Settings

MAX_BUNDLE_BYTES = 1 << 30
_CONNECTING_SECONDS = 10


def machine_lock() -> FileLock:
    """Held while building as well as timing. Named by host, as machines may share a home."""
    folder = user_cache_path("warmtuner", ensure_exists=True)
    return FileLock(folder / f"timing-{socket.gethostname()}.lock")


def alone(client: Any) -> contextlib.AbstractContextManager[object]:
    """With a cluster, a worker may share this machine."""
    return machine_lock() if client else contextlib.nullcontext()


class Bundle(NamedTuple):
    """A project as it is now. The first of `folders` is its top."""

    folders: list[Path]
    archive: bytes

    @classmethod
    def of(cls, root: Path, settings: Settings) -> Bundle:
        folders, packed = Workspace(root, settings.commands).folders, io.BytesIO()
        trials = folders[0] / STATE_FOLDER / "trials"

        def as_sent(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
            if packed.tell() > MAX_BUNDLE_BYTES:
                raise UserError(f"{root} is too large to send to workers: over 1 GB, compressed.")
            path = Path("/", member.name)
            if member.issym():
                member.linkname = link_target(str(path), list(map(str, folders)))
            is_sent = member.isdir() or member.isreg() or member.issym() or member.islnk()
            is_history = path.parent.parts[-2:] == (".git", "objects")
            is_local = path.name == STATE_FOLDER or os.path.exists(path / "pyvenv.cfg")
            return member if is_sent and not (is_history or is_local) else None

        with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1) as archive:
            for folder in [*folders, *[trials] * trials.is_dir()]:
                archive.add(folder, filter=as_sent)
        return cls(folders, packed.getvalue())

    @contextlib.contextmanager
    def unpacked(self) -> Iterator[Path]:
        """On a worker. Paths are rewritten, so that no build can reach the sender's own tree."""
        from distributed import get_worker

        with tempfile.TemporaryDirectory(dir=get_worker().local_directory) as base:
            with tarfile.open(fileobj=io.BytesIO(self.archive)) as archive:
                archive.extractall(base, filter="tar")
            Relocation(self.folders, Path(base), []).apply()
            yield under(Path(base), self.folders[0])


def _same(bundle: Bundle) -> Bundle:
    return bundle


@contextlib.contextmanager
def connected(address: str) -> Iterator[Any]:
    """A client, once the scheduler has a worker."""
    from distributed import Client

    try:
        client = Client(address, timeout=_CONNECTING_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(f"cannot reach a Dask scheduler at {address}: {error}.") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_CONNECTING_SECONDS)
        except TimeoutError as error:
            raise UserError(f"the scheduler at {address} has no worker. Start one.") from error
        yield client


def send(client: Any, bundle: Bundle) -> Any:
    """As a task's result, which the scheduler makes again if the worker that holds it is lost."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # About its size.
        return client.submit(_same, bundle, pure=False)

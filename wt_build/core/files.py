"""The project's `.warmtuner` folder, the user's cache, and writes that are never seen half done."""

import os

from wt_build.core.units import STATE_FOLDER, checksum


def folder(root: str) -> str:
    path = f"{root}/{STATE_FOLDER}"
    if not os.path.exists(f"{path}/.gitignore"):
        os.makedirs(path, exist_ok=True)
        write_whole(f"{path}/.gitignore", b"*\n")
    return path


def cache_entry(kind: str, program: str) -> str:
    """A path in the user's cache that changes whenever the file `program` does."""
    status = os.stat(program)
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    build = f"{checksum(os.fsencode(program))}-{status.st_size}-{status.st_mtime_ns}"
    return f"{cache}/warmtuner/{kind}/{build}"


def temporary_name() -> str:
    """For a folder. `tempfile` takes longer to import than the shim takes to run."""
    return f"{os.environ.get('TMPDIR') or '/tmp'}/wt-{os.urandom(8).hex()}"


def remove_tree(top: str) -> None:
    for below, _, names in os.walk(top, topdown=False):
        for name in names:
            os.unlink(f"{below}/{name}")
        os.rmdir(below)


def write_whole(path: str, data: bytes, scratch: str = "") -> None:
    """Writes through a link or a device, and keeps a file's mode and owner.

    `scratch` is where a kill may leave the unfinished copy; by default, beside the file.
    """
    real = os.path.realpath(path)
    old = os.stat(path) if os.path.exists(path) else None
    parent = os.path.dirname(real)
    if old and _must_be_written_in_place(path, old, parent):
        with open(path, "wb") as file:
            file.write(data)
        return
    aside = scratch if real == path and _can_move(scratch, parent) else parent
    unfinished = f"{aside}/.{os.urandom(8).hex()}.part"
    descriptor = os.open(unfinished, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if old else 0o666)
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
        if old:
            _keep_access(unfinished, old)
        os.replace(unfinished, real)
    except OSError as error:
        os.unlink(unfinished)
        raise OSError(error.errno, error.strerror, path) from error


def _can_move(scratch: str, parent: str) -> bool:
    return bool(scratch) and os.stat(scratch).st_dev == os.stat(parent).st_dev


def _must_be_written_in_place(path: str, old: os.stat_result, parent: str) -> bool:
    """/dev/stdout may lead to a plain file, which is held open by its old name."""
    is_shared = old.st_nlink > 1 or path.startswith(("/dev/std", "/dev/fd/", "/proc/"))
    return is_shared or not os.path.isfile(path) or not os.access(parent, os.W_OK)


def _keep_access(path: str, old: os.stat_result) -> None:
    try:  # noqa: SIM105
        os.chown(path, old.st_uid if os.geteuid() == 0 else -1, old.st_gid)
    except OSError:
        pass  # We are not in that group.
    os.chmod(path, old.st_mode)

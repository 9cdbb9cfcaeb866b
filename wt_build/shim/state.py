"""The project's `.warmtuner` folder, the user's cache, and writes that are never seen half done."""

import os

from wt_build.shim.units import STATE_FOLDER, checksum


def folder(root: str) -> str:
    path = f"{root}/{STATE_FOLDER}"
    if not os.path.exists(f"{path}/.gitignore"):
        os.makedirs(path, exist_ok=True)
        write_whole(f"{path}/.gitignore", b"*\n")
    return path


def cache_entry(kind: str, program: str) -> str:
    """A path in the user's cache that changes whenever `program` is installed anew."""
    status = os.stat(program)
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    build = f"{checksum(os.fsencode(program))}-{status.st_size}-{status.st_mtime_ns}"
    return f"{cache}/warmtuner/{kind}/{build}"


def write_whole(path: str, data: bytes, scratch: str = "") -> None:
    """`scratch` is where a kill may leave the unfinished copy; by default, beside `path`."""
    unfinished = f"{scratch or os.path.dirname(path)}/.{os.urandom(8).hex()}.part"
    with open(unfinished, "wb") as file:
        file.write(data)
    os.replace(unfinished, path)

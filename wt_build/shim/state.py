"""The project's `.warmtuner` folder, and writes that are never seen half done."""

import os

from wt_build.shim.units import STATE_FOLDER


def folder(root: str) -> str:
    path = f"{root}/{STATE_FOLDER}"
    if not os.path.exists(f"{path}/.gitignore"):
        os.makedirs(path, exist_ok=True)
        write_whole(f"{path}/.gitignore", b"*\n")
    return path


def write_whole(path: str, data: bytes, scratch: str = "") -> None:
    """`scratch` is where a kill may leave the unfinished copy; by default, beside `path`."""
    unfinished = f"{scratch or os.path.dirname(path)}/.{os.urandom(8).hex()}.part"
    with open(unfinished, "wb") as file:
        file.write(data)
    os.replace(unfinished, path)

"""The environment in which a build's compiler calls reach the shim."""

import contextlib
import os
import shutil
import sysconfig
import tempfile
from collections.abc import Mapping
from importlib.metadata import distribution
from pathlib import Path

from platformdirs import user_cache_path

from wt_build.core.errors import UserError
from wt_build.core.units import checksum
from wt_build.shim.compilers import is_driver_name, which


def scripts_folder() -> Path:
    """Where the installer put wt-cc."""
    usual = Path(sysconfig.get_path("scripts"))
    if (usual / "wt-shim").exists():
        return usual
    for file in distribution("warmtuner").files or ():
        if file.name == "wt-shim":
            return Path(str(file.locate())).resolve().parent
    raise UserError("wt-cc is not installed beside warmtuner. Install the package again with pip.")


def _links(purpose: str, targets: dict[str, Path]) -> Path:
    """A folder of links. It outlives the build: CMake and configure remember full paths."""
    key = checksum(os.fsencode(repr(sorted(targets.items()))))
    folder = user_cache_path("warmtuner") / purpose / key
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:  # Package builds often have no home to write to.
        folder = Path(tempfile.mkdtemp(prefix=f"warmtuner-{purpose}-"))
    for name, target in targets.items():
        with contextlib.suppress(FileExistsError):
            (folder / name).symlink_to(target)
    return folder


def _stand_ins(path: str) -> Path:
    """Links to the shim, one for each compiler on `path`."""
    scripts = scripts_folder()
    folders = (f for f in path.split(":") if os.path.isdir(f) and os.access(f, os.R_OK))
    names = {name for folder in folders for name in os.listdir(folder) if is_driver_name(name)}
    # Builds that find ccache put it first, which would hide the profile from it.
    names = {name for name in (*names, "ccache", "sccache") if which(name)}
    return _links(
        "compilers", {"wt-shim": scripts / "wt-shim"} | dict.fromkeys(names, scripts / "wt-cc")
    )


def with_scripts(environment: Mapping[str, str]) -> dict[str, str]:
    """Makes sure that `wt-cc` and `warmtuner` name this installation."""
    path, scripts = environment.get("PATH", os.defpath), scripts_folder()
    if shutil.which("wt-cc", path=path) == str(scripts / "wt-cc"):
        return {"PATH": path}
    # Only our own commands: the folder may also hold a python or cmake that the build must not get.
    commands = {file.name: file for file in (*scripts.glob("wt-*"), scripts / "warmtuner")}
    return {"PATH": f"{_links('commands', commands)}:{path}"}


def intercepting(environment: Mapping[str, str], root: Path | None) -> dict[str, str]:
    """The variables that `warmtuner exec` changes."""
    path = with_scripts(environment)["PATH"]
    changes = {"PATH": f"{_stand_ins(path)}:{path}"}
    if root:
        changes["WARMTUNER_PROJECT"] = str(root)
    for variable, shim in (("CC", "wt-cc"), ("CXX", "wt-c++")):
        if "/" in environment.get(variable, "").partition(" ")[0]:  # PATH cannot catch this one.
            changes[variable] = f"{shim} {environment[variable]}"
    return changes

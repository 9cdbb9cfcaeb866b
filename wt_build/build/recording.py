"""Runs the project's own build in a workspace and records its compiler calls."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from wt_build.build.interception import intercepting
from wt_build.build.records import Record, load_records
from wt_build.core.call import SOURCE_SUFFIXES
from wt_build.core.errors import UserError
from wt_build.core.halves import Run
from wt_build.core.units import LOCK_FILE, OUTSIDE_PROJECT, PGO_FOLDER, SETTINGS_FILE
from wt_build.sandbox.result import Result
from wt_build.sandbox.workspace import Workspace
from wt_build.shim.record import KEEPING

_KEPT = "kept"
_WEEK = 7 * 86400
_GENERATORS_INPUTS = (".y", ".yy", ".l", ".ll", ".rl", ".re", ".gperf", ".in", ".proto", ".pyx")
_TOUCHED = SOURCE_SUFFIXES + _GENERATORS_INPUTS


class BuildTimeoutError(UserError):
    pass


def shim_environment(workspace: Workspace) -> dict[str, str]:
    """Every way into the shim at once. The records say which of them the build took."""
    # A Python has a compiler and options of its own for extensions, which CC would replace.
    defaults = {} if workspace.builds_wheels else {"CC": "wt-cc", "CXX": "wt-c++"}
    unset = {name: shim for name, shim in defaults.items() if name not in workspace.environment}
    return unset | intercepting(workspace.environment, workspace.view)


def force_rebuild(
    workspace: Workspace, clean: str | None, env: Mapping[str, str], timeout: float
) -> None:
    """Touching sources works with any build tool, and deletes nothing that it cannot make again."""
    if clean:
        workspace.run(clean, env=env, timeout=timeout)  # It may fail where nothing is built yet.
    for folder, names in workspace.files():
        named = (Path(folder, name) for name in names if name.endswith(_TOUCHED))
        paths = [path for path in named if not path.is_symlink()]
        sources = {
            path: path.stat().st_mtime_ns for path in paths if path.name.endswith(SOURCE_SUFFIXES)
        }
        for path in sources:
            os.utime(path)
        made_at = {path.name.partition(".")[0]: (path, at) for path, at in sources.items()}
        for path in (path for path in paths if path.name.endswith(_GENERATORS_INPUTS)):
            source, at = made_at.get(path.name.partition(".")[0], (None, 0))
            if source and path.stat().st_mtime_ns > at:  # Its source must still be made anew.
                os.utime(path, ns=(later := source.stat().st_mtime_ns + 1, later))


def bring_back_deleted_folders(workspace: Workspace) -> None:
    """Those that the recorded calls were made in, or read from."""
    noted = {
        os.fsdecode(note.read_bytes()): note for note in workspace.scratch.glob(f"{_KEPT}/*.path")
    }
    for folder in sorted(noted):
        if not (place := workspace.host(folder)).exists():
            place.parent.mkdir(parents=True, exist_ok=True)
            noted[folder].with_suffix("").rename(place)


def remove_profile(workspace: Workspace) -> None:
    (workspace.tree / LOCK_FILE).unlink(missing_ok=True)
    if (data := workspace.tree / PGO_FOLDER).is_symlink():
        data.unlink()
    shutil.rmtree(data, ignore_errors=True)


def run_recorded(
    workspace: Workspace, command: str, env: Mapping[str, str], timeout: float
) -> tuple[Result, list[Record]]:
    env = {**env, "WARMTUNER_RECORD": str(folder := workspace.new_folder())}
    with workspace.building():
        result = workspace.run(command, env=env, timeout=timeout)
    return result, load_records(folder, drop_deleted=False)


def rerun(workspace: Workspace, record: Record, args: list[str], timeout: float = _WEEK) -> Result:
    """Runs a recorded call's compiler with other arguments."""
    return run_beside(workspace, record, [record.compiler, *args], timeout)


def run_beside(workspace: Workspace, record: Record, argv: list[str], timeout: float) -> Result:
    """In a recorded call's folder and environment."""
    environment = record.environment | {"LANGUAGE": "C", "WARMTUNER": "off"}
    return workspace.run(argv, record.cwd, environment, timeout)


def timeout_for(usual_seconds: float) -> float:
    return 10 + 15 * usual_seconds


def tool_runner(
    workspace: Workspace, record: Record, usual_seconds: float, results: list[Result]
) -> Run:
    """For whole commands beside a recorded call. Each one's result is added to `results`."""

    def run(argv: list[str]) -> tuple[int, bytes]:
        results.append(result := run_beside(workspace, record, argv, timeout_for(usual_seconds)))
        return not result.ok, result.stdout + result.stderr.encode()

    return run


def record_build(
    workspace: Workspace,
    command: str,
    harvest: bool = False,
    clean: str | None = None,
    timeout: float = _WEEK,
) -> list[Record]:
    """Rebuild everything with the project's own flags."""
    remove_profile(workspace)
    (workspace.tree / SETTINGS_FILE).unlink(missing_ok=True)
    (workspace.tree / SETTINGS_FILE).touch()
    env = shim_environment(workspace) | ({"WARMTUNER_HARVEST": "1"} if harvest else {})
    env |= {KEEPING: str(workspace.scratch / _KEPT)} if workspace.builds_wheels else {}
    force_rebuild(workspace, clean, env, timeout)
    result, records = run_recorded(workspace, command, env, timeout)
    if result.timed_out:
        raise BuildTimeoutError(f"the build `{command}` had not ended after {timeout:.0f} s.")
    if not result.ok:
        outside = OUTSIDE_PROJECT in result.stderr + result.stdout.decode(errors="replace")
        fix = (
            "Use a build directory inside the project" if outside else "Fix it, or correct --build"
        )
        raise UserError(
            f"the build `{command}` failed with status {result.status}. {fix}.{result.tail}"
        )
    if not any(record.kind == "compile" for record in records):
        raise UserError(
            f"the build `{command}` compiled nothing through the shim, even with every source "
            "marked as changed. If it names its compiler by a full path, pass ours "
            "(--build 'make CC=wt-cc CXX=wt-c++'); if it goes by file contents, give --clean."
        )
    return records

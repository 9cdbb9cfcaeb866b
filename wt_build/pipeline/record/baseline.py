"""The project's own build: recorded, run and found fit for tuning."""

import contextlib
import os
import shlex
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from wt_build.build import recording
from wt_build.build.artifact import Artifact
from wt_build.build.caps import Caps
from wt_build.build.exports import Exports
from wt_build.build.graph import find_products
from wt_build.build.libtool import bypass_wrappers
from wt_build.build.records import Record, compiler_seconds
from wt_build.constants import (
    BUILD_SHARE,
    FEWEST_RUNS,
    FIRST_RUN_SHARE,
    SHORTEST_RUN_SECONDS,
    TEST_SHARE,
)
from wt_build.core.errors import UserError
from wt_build.core.own_flags import NO_OPTIMISATION, reason_to_leave_alone
from wt_build.measure.budget import Budget
from wt_build.measure.schedule import Costs
from wt_build.measure.workload import Workload, WorkloadTimeoutError
from wt_build.sandbox.snapshot import Snapshot
from wt_build.sandbox.workspace import Workspace
from wt_build.settings import Settings
from wt_build.toolchain.detection import SUPPORTED, identity, toolchain_of

_CMAKE_HOOK = 'cmake -DCMAKE_PROJECT_INCLUDE="$(warmtuner cmake-dir)/WarmTuner.cmake" '


@dataclass(frozen=True)
class Baseline:
    """`build` is the user's command, with a first step where it needs one to reach the shim."""

    build: str
    records: list[Record]
    # What the workload runs, with the link that made each.
    products: dict[Path, Record]
    artifact: Artifact
    exports: Exports
    snapshot: Snapshot
    workload: Workload
    holdout: Workload | None
    costs: Costs
    caps: Caps

    @property
    def compiles(self) -> list[Record]:
        return [record for record in self.records if record.kind == "compile"]

    @property
    def links(self) -> list[Record]:
        return list(self.products.values())


def _cmake_folder(workspace: Workspace, build: str) -> str:
    """The configured CMake directory that the build command names, if it names one."""
    named = [word.removeprefix("-C") for word in shlex.split(build)]
    view = str(workspace.view)
    found = (w for w in (*named, ".") if os.path.exists(workspace.host(w, view) / "CMakeCache.txt"))
    return next(found, "")


def record_own_build(
    workspace: Workspace, settings: Settings, budget: Budget
) -> tuple[str, list[Record]]:
    def attempt(build: str) -> tuple[str, list[Record]]:
        limit = BUILD_SHARE * budget.seconds
        try:
            return build, recording.record_build(workspace, build, False, settings.clean, limit)
        except recording.BuildTimeoutError as error:
            raise budget.too_small_to_finish(f"{error} Tuning builds several times.", 8) from error

    # CMake remembers its compiler's full path, which only its launchers get past.
    folder = _cmake_folder(workspace, settings.build)
    cache = workspace.host(folder, str(workspace.view)) / "CMakeCache.txt"
    if folder and not any(s in cache.read_bytes() for s in (b"WARMTUNER_", b"/wt-cc")):
        return attempt(f"{_CMAKE_HOOK}{shlex.quote(folder)} && {settings.build}")
    return attempt(settings.build)


def require_tunable(records: list[Record]) -> None:
    compiles = [record for record in records if record.unit]
    if not compiles:
        raise UserError(
            "the build compiles no C or C++ file from this folder. Run warmtuner at the top of "
            "the project's sources."
        )
    if not any(toolchain_of(record.compiler) for record in compiles):
        raise UserError(
            f"the build compiles with {identity(compiles[0].compiler).rpartition(' ')[0]}, and "
            f"tuning needs {SUPPORTED}. Choose one in --build, as in 'make CC=gcc'."
        )
    reasons = {reason_to_leave_alone(record.call) for record in compiles}
    if reasons == {NO_OPTIMISATION}:
        raise UserError(
            "the build has no optimisation at all (no -O, -O0 or -Og), and WarmTuner leaves debug "
            "builds alone. Tune a release build: add -O2 to CFLAGS, or -DCMAKE_BUILD_TYPE=Release."
        )
    if "" not in reasons:
        raise UserError(f"no source can be tuned: {max(reasons)}. Tune a release build.")


def _learn(workload: Workload, budget: Budget, runs: int) -> None:
    try:
        workload.learn_baseline(
            max(1, FIRST_RUN_SHARE * budget.left), max(1, 2 * budget.seconds / runs)
        )
    except WorkloadTimeoutError as error:
        cause = f"{error} Tuning runs it at least {runs} times."
        if error.seconds:
            raise budget.too_small(cause, 3 * (budget.spent + error.seconds * runs)) from error
        raise budget.too_small_to_finish(cause, 3 * runs) from error
    if workload.round_seconds * runs > budget.left:
        cause = (
            f"getting ready took {budget.spent:.0f} s, and tuning needs at least {runs} runs of "
            f"{workload.round_seconds:.2f} s."
        )
        raise budget.too_small(cause, 3 * (budget.spent + workload.round_seconds * runs))


def _learn_holdout(
    workspace: Workspace, snapshot: Snapshot, settings: Settings, linked: list[Path], budget: Budget
) -> Workload:
    """--check, --output and --metric were written for the workload, and serve only if they fit."""
    full = replace(settings, run=[settings.holdout], weight=[])
    ways = [full, replace(full, check=""), replace(full, check="", output=[])]
    ways += [replace(way, metric="", guard=[]) for way in ways]
    *preferred, plain = [way for number, way in enumerate(ways) if way not in ways[number + 1 :]]
    for way in preferred:
        with contextlib.suppress(UserError):
            _learn(holdout := Workload(workspace, snapshot, way, linked), budget, FEWEST_RUNS // 2)
            return holdout
    _learn(holdout := Workload(workspace, snapshot, plain, linked), budget, FEWEST_RUNS // 2)
    return holdout


def _used_products(products: dict[Path, Record], workload: Workload) -> dict[Path, Record]:
    """Those read since `_forget_access`. A server's clients are left as they are."""
    read = (
        workload.server.files if workload.server else {p for p in products if p.stat().st_atime_ns}
    )
    used = {path: link for path, link in products.items() if path in read}
    # A program that is linked again looks for a library where that was built, not where installed.
    libraries = [link for link in used.values() if "-shared" in link.call.names]
    has_program = len(libraries) < len(used)
    return used | {
        path: link for path, link in products.items() if has_program and link in libraries
    }


def _forget_access(paths: list[Path]) -> None:
    for path in paths:
        os.utime(path, ns=(0, path.stat().st_mtime_ns))


def _notes_access(workspace: Workspace) -> bool:
    probe = workspace.new_folder() / "probe"
    probe.write_text("read me")
    _forget_access([probe])
    probe.read_text()
    return probe.stat().st_atime_ns != 0


def _time_tests(workspace: Workspace, snapshot: Snapshot, command: str, budget: Budget) -> float:
    limit = TEST_SHARE * budget.seconds
    result = workspace.run(command, env=recording.shim_environment(workspace), timeout=limit)
    snapshot.restore()
    if result.timed_out:
        cause = f"--test had not ended after {limit:.0f} s, and it runs before and after tuning."
        raise budget.too_small_to_finish(cause, 8)
    if not result.ok:
        raise UserError(
            f"--test `{command}` fails on the project's own build, so it cannot judge a tuned "
            f"one. Fix it, or leave it out.{result.tail}"
        )
    return result.seconds


def establish(
    workspace: Workspace, settings: Settings, budget: Budget, before_timing: Callable[[], object]
) -> Baseline:
    started = time.monotonic()
    build, records = record_own_build(workspace, settings, budget)
    build_seconds = time.monotonic() - started
    require_tunable(records)
    linked = find_products(workspace, records)
    recording.bring_back_deleted_folders(workspace)
    if not linked:
        raise UserError(
            "the build leaves no program or shared library that the compiler linked. Let --build "
            "link the program that the workload runs."
        )
    bypass_wrappers(workspace, list(linked))
    snapshot = workspace.snapshot()
    workload = Workload(workspace, snapshot, settings, list(linked))
    exports = Exports(linked)
    _forget_access(list(linked))
    before_timing()
    _learn(workload, budget, FEWEST_RUNS)
    used = (
        _used_products(linked, workload) if workload.server or _notes_access(workspace) else linked
    )
    subject = "server" if workload.server else "workload"
    if not (products := used):
        names = ", ".join(sorted(workspace.shown(path) for path in linked)[:5])
        raise UserError(
            f"the {subject} never runs what the build made "
            f"({names}). If it runs an installed copy, let --build install that inside the "
            "project, or name the built one by its path, as in ./program."
        )
    is_timed = settings.objective == "time" and not settings.metric
    if is_timed and workload.usual_cost < SHORTEST_RUN_SECONDS:
        raise UserError(
            f"the {subject} takes {1000 * workload.usual_cost:.1f} ms, too short to time. "
            f"Give it a larger input: it needs {1000 * SHORTEST_RUN_SECONDS:.0f} ms, and 0.1 to "
            "1 s is best."
        )
    holdout = None
    if settings.holdout:
        holdout = _learn_holdout(workspace, snapshot, settings, list(linked), budget)
        products = products | _used_products(linked, holdout)
    artifact = Artifact.collect(list(products), workspace.new_folder())
    test_seconds = _time_tests(workspace, snapshot, settings.test, budget) if settings.test else 0
    run = 1.1 * workload.round_seconds + 0.003  # Restoring files comes on top of the run itself.
    others = test_seconds, holdout.round_seconds if holdout else 0.0, workload.search_seconds
    costs = Costs(run, build_seconds, compiler_seconds(records), *others)
    caps = Caps(settings, artifact.size, costs.compiler)
    return Baseline(
        build, records, products, artifact, exports, snapshot, workload, holdout, costs, caps
    )

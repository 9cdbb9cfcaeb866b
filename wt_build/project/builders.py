"""Builds a profile in the workspace: by replaying recorded calls, or else by the real build."""

import os
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path
from typing import NamedTuple, Protocol

from wt_build.decisions import in_force, needing_plugin, unit_of, unit_scope
from wt_build.project import recording
from wt_build.project.graph import Link, Object
from wt_build.project.modules import private_interfaces
from wt_build.project.profile import Profile, write_profiles
from wt_build.project.records import Record, compiler_seconds
from wt_build.project.variant import SHORTAGE, StaleDataError, TrialError, Variant, require_built
from wt_build.sandbox.result import Result
from wt_build.sandbox.runners import CORES, Cancelled
from wt_build.sandbox.snapshot import Snapshot
from wt_build.sandbox.workspace import Workspace
from wt_build.shim import inject, plugin
from wt_build.shim.response import write_words
from wt_build.shim.units import file_stem, spelling
from wt_build.toolchain.gcc import lto_plugin, plugin_for

_SHOW_MISSING_DATA = ("-Wmissing-profile", "-Wno-error=missing-profile")


class Builder(Protocol):
    def build(self, profile: Profile) -> Variant:
        """Units with a `training` fact are instrumented. Raises TrialError or Cancelled."""


class _Made(NamedTuple):
    path: Path
    seconds: float
    skipped: tuple[str, ...] = ()


def _must_be_made_again(done: Future[_Made]) -> bool:
    if error := done.exception():
        return isinstance(error, Cancelled) or getattr(error, "reason", "") == SHORTAGE
    return not done.result().path.exists()


def _patience(usual_seconds: float) -> float:
    return 10 + 15 * usual_seconds


class Replay:
    """Recompiles only the units whose flags differ, and relinks only what they go into."""

    def __init__(self, workspace: Workspace, links: dict[Path, Link], counters: Path) -> None:
        self._workspace = workspace
        self._links = links
        self._counters = counters
        self.compiles = list(dict.fromkeys(c for link in links.values() for c in link.compiles))
        self._pool = ThreadPoolExecutor(CORES)
        self._made: dict[Hashable, Future[_Made]] = {}
        self._lock = threading.Lock()

    def _once(self, key: Hashable, make: Callable[[], _Made]) -> Future[_Made]:
        with self._lock:
            known = self._made.get(key)
            if known is None or (known.done() and _must_be_made_again(known)):
                known = self._made[key] = self._pool.submit(make)
            return known

    def _run(self, record: Record, args: list[str], output: Path, patience: float) -> Result:
        moved = self._workspace.environment.get("WARMTUNER_PREFIX_MAP", "")
        args = [
            *args,
            *inject.relocation_flags(moved),
            *private_interfaces(self._workspace, record),
        ]
        if len(args) > 1000:
            args = [write_words(f"{output}.args", args)]
        self._workspace.may_hold_strays = True
        argv = [record.compiler, *args, "-o", str(output)]
        environment = record.environment | {"LANGUAGE": "C", "WARMTUNER": "off"}
        return self._workspace.run(argv, record.cwd, environment, patience)

    def _tuned_args(self, record: Record, profile: Profile) -> list[str]:
        """Empty where the profile leaves the unit alone."""
        unit, call = profile.units.get(record.unit), record.call
        if unit is None or not unit.is_tuned:
            return []
        choices = in_force(profile.decisions, unit_scope(record.unit))
        flags = inject.flags_for(call, choices)
        narrow = sorted(
            list(d) for d in needing_plugin(profile.decisions) if unit_of(d.scope) == record.unit
        )
        if narrow:
            flags += plugin.flags_for(call, choices, narrow, plugin_for(record.compiler))
        # Fat LTO objects too: slim ones would be quicker, but link to slightly other code.
        args = [*call.without_outputs(), "-c", *flags]
        if training := unit.facts.get("training"):
            return inject.with_pgo_training(
                call, args, str(self._counters), training, "threads" in unit.facts
            )
        if unit.pgo_data:
            respelled = unit.facts["spelling"] != spelling(call)
            folder, name = str(unit.pgo_data.parent), file_stem(record.unit)
            return [*inject.with_pgo(call, args, folder, name, respelled), *_SHOW_MISSING_DATA]
        return args if flags else []

    def _compile(self, record: Record, args: list[str]) -> _Made:
        output = self._workspace.new_folder() / os.path.basename(record.output)
        result = self._run(record, args, output, _patience(record.seconds))
        if "coverage-mismatch" in result.stderr:
            raise StaleDataError({record.unit})
        require_built(result, "compiling")
        if "profile count data file not found" in result.stderr:
            raise TrialError("GCC did not read the PGO data", result.tail)
        _, report = plugin.split_report(result.stderr.encode())
        skipped = (f"{row[1]}={row[2]}" for row in report if row[0] == "skipped")
        return _Made(output, result.seconds, tuple(skipped))

    def _link(self, link: Link, objects: dict[Record, Path], extra: list[str]) -> _Made:
        folder = self._workspace.new_folder()

        def file_of(item: Object) -> str:
            return str(item if isinstance(item, Path) else objects.get(item, item.kept_output))

        args: list[str] = []
        for word in link.words:
            if isinstance(word, list):
                archive = folder / f"{len(args)}.a"
                members = write_words(f"{archive}.args", [file_of(member) for member in word])
                plugin = ["--plugin", lto_plugin(link.record.compiler)]
                made = self._workspace.run(["ar", "qcsT", *plugin, archive, members])
                require_built(made, "archiving")
                args.append(str(archive))
            else:
                args.append(word if isinstance(word, str) else file_of(word))
        output = folder / os.path.basename(link.record.output)
        compile_seconds = compiler_seconds(link.compiles)
        result = self._run(link.record, args + extra, output, _patience(compile_seconds))
        require_built(result, "linking")
        return _Made(output, result.seconds)

    def build(self, profile: Profile) -> Variant:
        commands = {record: self._tuned_args(record, profile) for record in self.compiles}
        uses_lto = any("-flto=auto" in args for args in commands.values())
        trains = any("training" in unit.facts for unit in profile.units.values())
        return self._build({r: args for r, args in commands.items() if args}, uses_lto, trains)

    def untuned(self, recompiling: list[Record]) -> Variant:
        """Must give the baseline's code, or replaying is no stand-in for the real build."""
        return self.with_flags({record: [] for record in recompiling})

    def with_flags(self, flags: dict[Record, list[str]]) -> Variant:
        commands = {r: [*r.call.without_outputs(), "-c", *added] for r, added in flags.items()}
        return self._build(commands, False, False)

    def _build(self, commands: dict[Record, list[str]], uses_lto: bool, trains: bool) -> Variant:
        longest_first = sorted(commands, key=lambda record: -record.seconds)
        compiles = {
            r: self._once((r, *commands[r]), partial(self._compile, r, commands[r]))
            for r in longest_first
        }
        wait(compiles.values())
        errors = [future.exception() for future in compiles.values()]
        if stale := [error for error in errors if isinstance(error, StaleDataError)]:
            raise StaleDataError({unit for error in stale for unit in error.units})
        objects = {record: future.result().path for record, future in compiles.items()}
        links = {}
        for place, link in self._links.items():
            extra = inject.link_flags(link.record.call) * uses_lto + ["-fprofile-generate"] * trains
            key = (link.record, *extra, *(objects.get(record) for record in link.compiles))
            links[place] = self._once(key, partial(self._link, link, objects, extra))
        work = sum(future.result().seconds - r.seconds for r, future in compiles.items())
        linking = sum(future.result().seconds for future in links.values())
        work += linking * CORES * uses_lto
        skipped = frozenset(
            (r.unit, s) for r, made in compiles.items() for s in made.result().skipped
        )
        return Variant({place: made.result().path for place, made in links.items()}, work, skipped)


class RealBuild:
    """Runs the project's build for each candidate: slow, but right whatever the build does."""

    def __init__(
        self,
        workspace: Workspace,
        command: str,
        snapshot: Snapshot,
        products: list[Path],
        counters: Path,
        usual_seconds: float,
        clean: str,
    ) -> None:
        self._workspace = workspace
        self._command = command
        self._snapshot = snapshot
        self._products = products
        self._counters = counters
        self._usual_seconds = usual_seconds
        self._patience = _patience(usual_seconds)
        self._clean = clean

    def build(self, profile: Profile) -> Variant:
        workspace = self._workspace
        environment = recording.shim_environment(workspace) | {"WARMTUNER": "strict"}
        if any("training" in unit.facts for unit in profile.units.values()):
            environment["WARMTUNER_TRAIN"] = str(self._counters)
        with workspace.exclusive:
            try:
                write_profiles(workspace.tree, [profile])
                recording.force_rebuild(workspace, self._clean, environment, self._patience)
                result, _ = recording.run_recorded(
                    workspace, self._command, environment, self._patience
                )
                if "coverage-mismatch" in result.stderr:
                    raise StaleDataError({n for n, u in profile.units.items() if u.pgo_data})
                require_built(result, "the build")
                work = max(0.0, result.seconds - self._usual_seconds) * CORES
                return Variant.collect(self._products, workspace.new_folder(), work)
            finally:
                self._snapshot.restore()

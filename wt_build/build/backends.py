"""Builds a profile in the workspace, by replaying the recorded calls that it changes."""

import contextlib
import os
import shutil
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, Protocol

from wt_build.build import recording
from wt_build.build.artifact import SHORTAGE, Artifact, StaleDataError, TrialError, require_built
from wt_build.build.cache import BuildCache, Made
from wt_build.build.graph import Link, Object
from wt_build.build.guests import GuestCompiler
from wt_build.build.modules import private_interfaces
from wt_build.build.records import Record, compiler_seconds
from wt_build.core import own_flags
from wt_build.core.call import Call
from wt_build.core.clang_flags import Rewrite
from wt_build.core.counts import for_compiler
from wt_build.core.decisions import BASELINE, PROGRAM, Decision, having, made_at
from wt_build.core.files import write_whole
from wt_build.core.halves import Halves, HalvesError, compile_halves
from wt_build.core.hot_link import HotLink, LinkRules
from wt_build.core.llvm.compiling import compile_tuned
from wt_build.core.plan import Attempt, Driver, for_training_link, plan_compile, plan_link
from wt_build.core.profile import Profile, Unit
from wt_build.core.response import write_words
from wt_build.core.staleness import BINARY
from wt_build.core.units import file_stem
from wt_build.processes import CORES
from wt_build.sandbox.result import Result
from wt_build.sandbox.runners import Cancelled
from wt_build.sandbox.workspace import Workspace
from wt_build.toolchain.interface import Toolchain

# What debug information adds to a compile, and the rest of a unit beside the whole of it.
_DEBUGGING_FACTOR, _REST_SHARE = 1.25, 0.6
_NO_DEBUGGING = "-g0"


class Backend(Protocol):
    def build(self, profile: Profile) -> Artifact:
        """Units with a `training` fact are instrumented. Raises TrialError or Cancelled."""


class _Command(NamedTuple):
    args: tuple[str, ...]
    half: str = ""
    rewrite: Rewrite | None = None
    guest: str = ""
    # The checksum of its evidence, or None for a command whose object is not to be kept.
    evidence: str | None = None


def _must_be_made_again(done: Future[Made]) -> bool:
    if error := done.exception():
        return isinstance(error, Cancelled) or getattr(error, "reason", "") == SHORTAGE
    return not done.result().path.exists()


def _for_compiler(name: str, unit: Unit, compiler: str) -> str:
    """Its evidence, which lies in a scratch folder."""
    if not (unit.evidence and "text" in unit.facts):
        return str(unit.evidence or "")
    if not (counters := unit.evidence.with_name(file_stem(name) + BINARY)).exists():
        write_whole(str(counters), for_compiler(unit.evidence.read_bytes(), compiler))
    return str(counters)


class Replay:
    """Recompiles only the units whose flags differ, and relinks only what they go into."""

    def __init__(
        self,
        workspace: Workspace,
        toolchain: Toolchain,
        links: dict[Path, Link],
        counters: Path,
        is_thrifty: bool,
    ) -> None:
        """One that `is_thrifty` skips work that changes no code, and only estimates its time."""
        self._is_thrifty = is_thrifty
        self._cache = BuildCache(workspace)
        self._rests: dict[Record, dict[str, bytes]] = {}
        self._toolchain = toolchain
        self._workspace = workspace
        self._links = links
        self._counters = counters
        self.compiles = list(dict.fromkeys(c for link in links.values() for c in link.compiles))
        records = [link.record for link in links.values()]
        self._rules = [LinkRules(each.call, workspace.locator(each.cwd)) for each in records]
        self.guests: dict[str, GuestCompiler] = {}
        self._pool = ThreadPoolExecutor(CORES)
        self._made: dict[Hashable, Future[Made]] = {}
        self._lock = threading.Lock()

    def _once(self, key: Hashable, make: Callable[[], Made]) -> Future[Made]:
        with self._lock:
            known = self._made.get(key)
            if known is None or (known.done() and _must_be_made_again(known)):
                known = self._made[key] = self._pool.submit(make)
            return known

    def _toolchain_for(self, guest: str) -> Toolchain:
        if guest and guest not in self.guests:
            raise TrialError("it needs another compiler", f" ({guest})")
        return self.guests[guest].toolchain if guest else self._toolchain

    def _run(self, record: Record, args: list[str], timeout: float, guest: str = "") -> Result:
        moved = self._workspace.environment.get("WARMTUNER_PREFIX_MAP", "")
        args = args + own_flags.relocation_flags(moved)
        args += private_interfaces(self._workspace, record)
        if len(args) > 1000:
            args = [write_words(f"{self._workspace.new_folder()}/args", args)]
        self._workspace.may_hold_strays = True
        driver = self._toolchain_for(guest).path if guest else record.compiler
        return recording.run_beside(self._workspace, record, [driver, *args], timeout)

    def _planned(
        self, record: Record, profile: Profile, by_unit: dict[str, list[Decision]]
    ) -> _Command | None:
        """None where the profile leaves the unit alone."""
        unit, call = profile.units.get(record.unit), record.call
        if unit is None or not unit.is_tuned:
            return None
        decisions = [*by_unit[""], *by_unit.get(record.unit, ())]
        toolchain = self._toolchain_for(guest := unit.facts.get("by", ""))
        if guest and record.unit not in self.guests[guest].calls:
            raise TrialError("another compiler may no longer build it")
        call = self.guests[guest].calls[record.unit] if guest else call
        plugin = toolchain.plugin() if guest or profile.needs_plugin else ""
        compiler, args = toolchain.identity, [*call.without_outputs(), "-c"]
        evidence, counters = _for_compiler(record.unit, unit, compiler), str(self._counters)
        attempts = plan_compile(
            compiler, call, args, record.unit, unit.facts, decisions, plugin, evidence, counters
        )
        checks = toolchain.trial_flags() if evidence else []
        best = attempts[0] if attempts else None
        if not best:
            return None
        if "training" in unit.facts:
            return _Command(tuple(best.args), best.half, best.rewrite, guest)
        may_skip = self._is_thrifty and profile.is_confined and toolchain.has_neutral_debugging
        if may_skip and any(name.startswith("-g") for name in call.names):
            checks.append(_NO_DEBUGGING)
        return _Command(
            (*best.args, *checks), best.half, best.rewrite, guest, unit.checksum_of_evidence
        )

    def _object(self, record: Record, command: _Command) -> Made:
        output = self._workspace.new_folder() / os.path.basename(record.output)
        compiler = self._toolchain_for(command.guest).identity
        how = compiler, command._replace(rewrite=None), command.rewrite and vars(command.rewrite)
        is_kept = self._is_thrifty and command.evidence is not None
        key = self._cache.key(record, how) if is_kept else ""
        return self._cache.through(key, output, partial(self._compile, record, command, output))

    def _compile(self, record: Record, command: _Command, output: Path) -> Made:
        results: list[Result] = []
        toolchain = self._toolchain_for(command.guest)
        own = self.guests[command.guest].calls[record.unit] if command.guest else record.call
        if has_no_debugging := command.args[-1] == _NO_DEBUGGING:
            own = Call([*own.expanded, _NO_DEBUGGING], own.cwd)
        unspent = 0.0

        def run(args: list[str]) -> tuple[int, bytes]:
            results.append(
                result := self._run(
                    record, args, recording.timeout_for(record.seconds), command.guest
                )
            )
            diagnosis = toolchain.diagnose(result.stderr)
            if diagnosis.is_evidence_stale:
                raise StaleDataError({record.unit})
            require_built(result, "compiling")
            if diagnosis.is_evidence_unread:
                raise TrialError("the compiler did not read the PGO data", result.tail)
            return 0, result.stderr.encode()

        def needs_only(halves: Halves) -> bool:
            """A trial needs the ordinary object only for a link that turns the halves down."""
            spared.append(all(rules.lets_move(halves, output.name) for rules in self._rules))
            return spared[0]

        scratch, spared = str(output.parent), list[bool]()
        if command.rewrite:
            # The halves note the object's own name.
            tuned = Call([*command.args, "-o", record.call.output], record.cwd)
            steps = command.rewrite, command.half, str(output), scratch, run, needs_only
            try:
                messages = os.fsdecode(compile_tuned(tuned, *steps))
            except HalvesError as error:
                raise TrialError("compiling failed", f": {os.fsdecode(error.printed)}") from error
            finally:
                for text in output.parent.glob("*.ll"):
                    text.unlink()
        else:
            tuned = Call(list(command.args), record.cwd)
            rests = self._rests.setdefault(record, {}) if self._is_thrifty else {}
            halves = command.half and compile_halves(tuned, own, command.half, scratch, run, rests)
            unspent = _REST_SHARE * record.seconds * (bool(halves) and len(results) == 1)
            if not (halves and needs_only(halves)):
                run([*command.args, "-o", str(output)])
            if halves:
                halves.attach(str(output), any(spared))
            messages = results[0].stderr
        seconds = sum(result.seconds for result in results) * _DEBUGGING_FACTOR**has_no_debugging
        seconds += unspent + any(spared) * record.seconds
        return Made(output, seconds, toolchain.diagnose(messages).skipped)

    def _join(self, link: Link, args: list[str], plugin: str, output: Path) -> Made:
        record, results = link.record, list[Result]()
        run = recording.tool_runner(
            self._workspace, record, compiler_seconds(link.compiles), results
        )
        self._workspace.may_hold_strays = True
        call, locate = Call(args, record.cwd), self._workspace.locator(record.cwd)
        scratch, others = self._workspace.new_folder(), (g.toolchain for g in self.guests.values())
        drivers = [Driver(record.compiler, self._toolchain.identity, plugin)]
        drivers += [Driver(each.path, each.identity, each.plugin()) for each in others]
        with contextlib.suppress(HalvesError):
            HotLink(call, drivers, str(scratch), run, locate).link(str(output))
        shutil.rmtree(scratch)
        require_built(results[-1], "linking")
        if not output.exists():
            raise TrialError("linking failed", ": Clang's IR could not be read")
        return Made(output, sum(result.seconds for result in results))

    def _link(self, link: Link, objects: dict[Record, Made], attempt: Attempt) -> Made:
        folder = self._workspace.new_folder()

        def file_of(item: Object) -> str:
            if isinstance(item, Path):
                return str(item)
            return str(objects[item].path if item in objects else item.kept_output)

        args: list[str] = []
        for word in link.words:
            if isinstance(word, list):
                archive = folder / f"{len(args)}.a"
                members = write_words(f"{archive}.args", [file_of(member) for member in word])
                plugin = self._toolchain.archiver_options()
                made = self._workspace.run(["ar", "qcsT", *plugin, archive, members])
                require_built(made, "archiving")
                args.append(str(archive))
            else:
                args.append(word if isinstance(word, str) else file_of(word))
        output = folder / os.path.basename(link.record.output)
        if attempt.plugin:
            keys = [objects[record].key for record in link.compiles if record in objects]
            key = self._cache.key(link.record, keys) if keys and all(keys) else ""
            return self._cache.through(
                key, output, partial(self._join, link, args, attempt.plugin, output)
            )
        args += [*attempt.added, "-o", str(output)]
        result = self._run(
            link.record, args, recording.timeout_for(compiler_seconds(link.compiles))
        )
        require_built(result, "linking")
        return Made(output, result.seconds)

    def build(self, profile: Profile) -> Artifact:
        decisions = profile.decisions_by_unit()
        commands = {r: self._planned(r, profile, decisions) for r in self.compiles}
        tuned = {record: command for record, command in commands.items() if command}
        return replace(self._build(tuned, profile), profile=profile)

    def with_flags(self, flags: dict[Record, list[str]]) -> Artifact:
        commands = {r: _Command((*r.call.without_outputs(), "-c", *flags[r])) for r in flags}
        return self._build(commands, Profile(self._toolchain.identity, BASELINE, {}))

    def _build(self, commands: dict[Record, _Command], profile: Profile) -> Artifact:
        longest_first = sorted(commands, key=lambda record: -record.seconds)
        compiles = {
            r: self._once((r, commands[r]), partial(self._object, r, commands[r]))
            for r in longest_first
        }
        wait(compiles.values())
        errors = [future.exception() for future in compiles.values()]
        if stale := [error for error in errors if isinstance(error, StaleDataError)]:
            raise StaleDataError({unit for error in stale for unit in error.units})
        objects = {record: future.result() for record, future in compiles.items()}
        links, choices = {}, made_at(profile.decisions, PROGRAM)
        plugin = self._toolchain.plugin() if profile.links else ""
        trainer = self._toolchain_for(next(iter(profile.guests), ""))
        training = []
        if profile.is_for_training and profile.guests:
            training = trainer.counting_library(self._counters)
        elif profile.is_for_training:
            training = for_training_link(trainer.identity, profile.is_confined, str(self._counters))
        for place, link in self._links.items():
            attempt, *_ = plan_link(link.record.call, [], choices, training, plugin) or [
                Attempt([], [])
            ]
            key = (link.record, attempt.plugin, *attempt.added, *map(objects.get, link.compiles))
            links[place] = self._once(key, partial(self._link, link, objects, attempt))
        work = sum(made.seconds - record.seconds for record, made in objects.items())
        linking = sum(future.result().seconds for future in links.values())
        work += linking * CORES * bool(having("cross-unit", profile.decisions))
        skipped = {(r.unit, s) for r, made in objects.items() for s in made.skipped}
        files = {place: made.result().path for place, made in links.items()}
        return Artifact(files, work, skipped=frozenset(skipped))

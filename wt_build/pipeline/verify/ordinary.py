"""Finds the command that builds the winner in the user's own tree, by running it in a copy."""

import os
import shlex
from dataclasses import dataclass, replace

from wt_build.build import recording
from wt_build.build.artifact import SHORTAGE, Artifact, TrialError
from wt_build.build.changes import product_changes, with_object_code
from wt_build.build.interception import with_scripts
from wt_build.build.records import Record
from wt_build.core.errors import MachineError
from wt_build.core.profile import Profile, write_profiles
from wt_build.core.units import SETTINGS_FILE, source_of
from wt_build.measure.workload import TESTS_FAILED
from wt_build.pipeline.profile.stored import read_lock
from wt_build.pipeline.record.session import Session
from wt_build.settings import settings_text

_NOT_TUNED = "the ordinary build is not tuned"
_SHELL_SYNTAX = frozenset(";&|<>()`\n")
_MAKE_OPTIONS_WITH_VALUE = ("-C", "-f", "-I")


@dataclass(frozen=True)
class OrdinaryBuild:
    command: str
    artifact: Artifact
    records: list[Record]
    # What became of each program and library.
    changes: dict[str, str]


def _is_simple(command: str) -> bool:
    return _SHELL_SYNTAX.isdisjoint(command) and "=" not in command.split()[0]


def guess_clean(build: str) -> str:
    """The usual way to clean for the last step of `build`; empty if there is none."""
    step = build.rpartition("&&")[2].strip()
    try:
        tool, *words = shlex.split(step)
    except ValueError:
        return ""
    place = []
    for word, following in zip(words, [*words[1:], ""], strict=False):
        if word in (*_MAKE_OPTIONS_WITH_VALUE, "--build", "--config"):
            place += [word, following]
        elif word.startswith(("-C", "--directory=")):
            place.append(word)
    endings = {
        "make": ["clean"],
        "gmake": ["clean"],
        "ninja": ["-t", "clean"],
        "cmake": ["--target", "clean"],
    }
    if tool == "meson":
        return shlex.join(["meson", "compile", *place, "--clean"])
    ending = endings.get(os.path.basename(tool))
    return shlex.join([tool, *place, *ending]) if ending else ""


def _through_shim(build: str, records: list[Record], environment: dict[str, str]) -> list[str]:
    """The ways to spell the build so that it reaches the shim, the plainest first."""
    ways = {record.invoked_as for record in records}
    line = build if _is_simple(build) else f"sh -c {shlex.quote(build)}"
    variables = {"CC": "wt-cc", "CXX": "wt-c++"}
    prefix = " ".join(f"{name}={shim}" for name, shim in variables.items() if shim in ways)
    if ways == {"launcher"} or ("wt-c" in build and ways <= set(variables.values())):
        return [build, f"warmtuner exec -- {line}"]
    if ways <= set(variables.values()) and not environment.keys() & variables.keys():
        return [f"{prefix} {line}", f"warmtuner exec -- {line}"]
    return [f"warmtuner exec -- {line}"]


class Rebuilder:
    def __init__(self, session: Session) -> None:
        self._workspace = session.workspace
        self._settings = session.settings
        self._baseline = session.baseline
        self._environment = with_scripts(session.workspace.environment)
        self._timeout = 30 + 20 * (session.baseline.costs.build + session.baseline.costs.tests)

    def _first_step(self, profile: Profile) -> str:
        """What makes the build compile the tuned units again, tried on the built baseline."""
        workspace = self._workspace
        profiles = [profile, *(read_lock(workspace.root) or ())]  # The user's objects have these.
        tuned = {source_of(unit) for each in profiles for unit in each.tuned_units}
        records = [record for record in self._baseline.records if source_of(record.unit) in tuned]
        made = [workspace.host(record.output) for record in records] + list(self._baseline.products)
        # In a tree that is not configured yet, cleaning fails and is not needed.
        joint = " && " if _is_simple(self._baseline.build) else "; "
        if clean := self._settings.clean or guess_clean(self._baseline.build):
            cleaned = workspace.run(clean, env=self._environment, timeout=self._timeout)
            if cleaned.ok and not any(path.exists() for path in made):
                return clean + joint
        sources = (workspace.host(record.source or "") for record in records)
        names = sorted({os.path.join(".", workspace.shown(source)) for source in sources})
        return shlex.join(["touch", "-c", *names]) + " && "

    def _try(self, command: str, profiles: list[Profile], strict: bool) -> OrdinaryBuild:
        workspace = self._workspace
        workspace.reset()
        recording.remove_profile(workspace)
        (workspace.tree / SETTINGS_FILE).unlink(missing_ok=True)
        (workspace.tree / SETTINGS_FILE).write_bytes(settings_text(workspace.root, {}))
        write_profiles(workspace.tree, profiles)
        # Strict, so that nothing is quietly built with less than the profile.
        environment = self._environment | {"WARMTUNER": "strict" if strict else "on"}
        environment |= {"WARMTUNER_HARVEST": "1"} if self._settings.harvest else {}
        result, records = recording.run_recorded(workspace, command, environment, self._timeout)
        if result.shortage:
            raise MachineError(f"the build stopped, because {SHORTAGE}:{result.tail}")
        if not result.ok:
            raise TrialError("the ordinary build failed" if records else _NOT_TUNED, result.tail)
        wanted = profiles[0].tuned_units.keys() & {record.unit for record in self._baseline.records}
        missed = wanted - {record.unit for record in records}
        if missed or not all(path.exists() for path in self._baseline.products):
            names = ", ".join(sorted(map(source_of, missed))[:5]) or "the program"
            raise TrialError(_NOT_TUNED, f": it did not rebuild {names}")
        self._baseline.exports.require_same()  # The workload may not use them all.
        artifact = Artifact.collect(list(self._baseline.products), workspace.new_folder())
        changes = product_changes(workspace, self._baseline.records, records, self._baseline.links)
        artifact = replace(artifact, profile=with_object_code(profiles[0], records))
        return OrdinaryBuild(command, artifact, records, changes)

    def build(self, profiles: list[Profile], strict: bool = True) -> OrdinaryBuild:
        """Builds from a fresh copy of the user's tree, and runs --test there. Raises TrialError."""
        baseline, workspace = self._baseline, self._workspace
        try:
            first = self._first_step(profiles[0])
            ways = _through_shim(baseline.build, baseline.records, workspace.environment)
            commands = [first + way for way in ways]
            if all(record.invoked_as == "launcher" for record in baseline.records):
                commands.insert(0, baseline.build)  # The CMake module sees to rebuilding.
            for command in commands:
                try:
                    built = self._try(command, profiles, strict)
                    break
                except TrialError as error:
                    if command == commands[-1] or error.reason != _NOT_TUNED:
                        raise
            if self._settings.test:
                environment = recording.shim_environment(workspace)
                tested = workspace.run(self._settings.test, None, environment, self._timeout)
                if not tested.ok:
                    raise TrialError(TESTS_FAILED, tested.tail)
            return built
        finally:
            baseline.snapshot.restore()

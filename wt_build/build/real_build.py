"""Runs the project's own build for a profile: slow, but right whatever the build does."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from wt_build.build import recording
from wt_build.build.artifact import Artifact, StaleDataError, require_built
from wt_build.build.counters import clear_counters
from wt_build.core.profile import Profile, write_profiles
from wt_build.processes import CORES
from wt_build.sandbox.snapshot import Snapshot
from wt_build.sandbox.workspace import Workspace
from wt_build.toolchain.interface import Toolchain


@dataclass(frozen=True)
class RealBuild:
    workspace: Workspace
    toolchain: Toolchain
    command: str
    snapshot: Snapshot
    products: list[Path]
    counters: Path
    usual_seconds: float
    clean: str
    # Runs in the tree that a training build has left, and is given that build's environment.
    train: Callable[[dict[str, str]], object] = lambda environment: None

    def build(self, profile: Profile) -> Artifact:
        workspace, timeout = self.workspace, recording.timeout_for(self.usual_seconds)
        environment = recording.shim_environment(workspace) | {"WARMTUNER": "strict"}
        if profile.is_for_training:
            environment["WARMTUNER_TRAIN"] = str(self.counters)
        with workspace.exclusive:
            try:
                write_profiles(workspace.tree, [profile])
                recording.force_rebuild(workspace, self.clean, environment, timeout)
                result, _ = recording.run_recorded(workspace, self.command, environment, timeout)
                if self.toolchain.diagnose(result.stderr).is_evidence_stale:
                    raise StaleDataError({n for n, u in profile.units.items() if u.evidence})
                require_built(result, "the build")
                work = max(0.0, result.seconds - self.usual_seconds) * CORES
                built = Artifact.collect(self.products, workspace.new_folder())
                if profile.is_for_training:
                    clear_counters(
                        self.counters, self.toolchain
                    )  # The build may run its own tools.
                    self.train(environment)
                return replace(built, added_work=work, profile=profile)
            finally:
                self.snapshot.restore()

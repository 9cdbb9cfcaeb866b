"""Where candidates are built on all cores, and vetted before they may lead."""

from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait

from wt_build.build.artifact import Artifact, TrialError
from wt_build.core.decisions import BASELINE, Candidate, function_scope, unit_scope
from wt_build.core.plugin_flags import outlines_in
from wt_build.measure import profiler
from wt_build.measure.confirmation import loss_among, speedups_by_command, speedups_by_guard
from wt_build.measure.racing import Racer
from wt_build.pipeline.profile.target import Target
from wt_build.pipeline.record.session import Session
from wt_build.pipeline.search.credit import Profiled
from wt_build.processes import CORES
from wt_build.sandbox.runners import Cancelled
from wt_build.toolchain.interface import UnsafeCodeError


def check_on_older_cpus(session: Session, target: Target, artifact: Artifact) -> None:
    """Runs the code that this CPU would not take. Raises TrialError."""
    baseline, folder = session.baseline, session.workspace.new_folder()
    if not artifact.profile:
        return
    own = baseline.artifact.files
    copies = target.toolchain.for_older_cpus(artifact.profile, artifact.files, own, folder)
    cpu = ""
    try:
        for cpu, files in copies:  # noqa: B007
            for workload in filter(None, (baseline.workload, baseline.holdout)):
                workload.measure(Artifact(files))
    except UnsafeCodeError as error:
        raise TrialError(str(error)) from error
    except TrialError as error:
        raise TrialError(f"{error.reason} on {cpu}", error.detail) from error


class Bench:
    """The evaluator's only way to the machine, so that tests can give it a simulated one."""

    def __init__(self, session: Session, target: Target, seed: int) -> None:
        self._session = session
        self._target = target
        self._workload = session.baseline.workload
        self.baseline = session.baseline.artifact
        self.racer = Racer.of(self._workload, self.baseline, seed)
        self.profiler = Racer(self._profile, seed)
        self.timeout_beside = self._workload.timeout_beside
        self.build: Callable[[Candidate], Artifact] = target.builder.build

    def _profile(self, artifact: Artifact, timeout: float) -> Profiled:
        artifact = artifact if artifact.profile else self.build(BASELINE)  # That one has symbols.
        samples = profiler.sample(self._session.workspace, self._workload, artifact, True)
        units = artifact.profile.units if artifact.profile else {}
        owners = {name: unit for unit in units for name in outlines_in(units[unit].facts)}
        owners |= {name: unit for (unit, name), _ in self._target.spots.weights.most_common()[::-1]}
        scopes: Counter[str] = Counter()
        for name, count in profiler.by_function(samples, artifact).items():
            if unit := owners.get(name):
                scopes.update(dict.fromkeys((unit_scope(unit), function_scope(unit, name)), count))
        return Profiled.of(samples.total(), scopes)

    def build_all(
        self, candidates: Iterable[Candidate], seconds_left: Callable[[int], float]
    ) -> dict[Candidate, Artifact | TrialError]:
        """Those that end in time. `seconds_left` is told how many have ended so far."""
        runners = self._session.workspace.runners
        # Enough to keep the cores busy, yet few enough that each is finished early.
        with ThreadPoolExecutor(CORES) as pool:
            builds = {candidate: pool.submit(self.build, candidate) for candidate in candidates}
            try:
                while pending := [build for build in builds.values() if not build.done()]:
                    left = max(0, seconds_left(len(builds) - len(pending)))
                    if not wait(pending, left, "FIRST_COMPLETED").done:
                        break
            finally:
                runners.cancel()
        if self._session.budget.interrupted:
            raise Cancelled
        runners.resume()
        built: dict[Candidate, Artifact | TrialError] = {}
        for candidate, build in builds.items():
            if isinstance(error := build.exception(), TrialError):
                built[candidate] = error
            elif not isinstance(error, Cancelled):
                built[candidate] = build.result()
        return built

    def vet(self, artifact: Artifact) -> None:
        """Raises TrialError."""
        check_on_older_cpus(self._session, self._target, artifact)
        workload, schedule = self._workload, self._session.schedule
        if (workload.commands[1:] or workload.scoring.guards) and not workload.scoring.by_size:
            until = schedule.budget.now() + schedule.longest_duel
            race = self.racer.series([self.baseline, artifact], 5, 16, until)
            if error := race.failures.get(artifact):
                raise error
            compared = workload, race, self.baseline, artifact
            if loss := loss_among(speedups_by_command(*compared), speedups_by_guard(*compared)):
                raise loss

"""Builds a copy of the project, and tries each likely workload as a tuning would run it."""

import contextlib
import re
import statistics
import time
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace
from scipy.stats import median_abs_deviation

from wt_build.build import recording
from wt_build.build.artifact import Artifact, TrialError
from wt_build.build.counters import clear_counters, new_counters
from wt_build.build.graph import find_products
from wt_build.build.libtool import bypass_wrappers
from wt_build.build.real_build import RealBuild
from wt_build.build.records import Record
from wt_build.build.training import Trainer
from wt_build.constants import SHORTEST_RUN_SECONDS
from wt_build.core.decisions import BASELINE
from wt_build.core.errors import UserError
from wt_build.core.own_flags import reason_to_leave_alone
from wt_build.core.units import source_of
from wt_build.measure.budget import Budget
from wt_build.measure.workload import Workload
from wt_build.pipeline.init.guesses import Guess, guess_workloads
from wt_build.pipeline.profile.target import main_toolchain
from wt_build.pipeline.record.baseline import record_own_build, require_tunable
from wt_build.pipeline.result import Progress
from wt_build.sandbox.snapshot import Snapshot
from wt_build.sandbox.workspace import Workspace
from wt_build.settings import GOOGLE_BENCHMARK, Settings
from wt_build.toolchain.symbols import defined_functions

# A longer run is too slow to time, and is tried only once.
_LONGEST_WORKLOAD, _TIMING_SECONDS, _FEWEST_RUNS, _MOST_RUNS = 5.0, 3.0, 4, 15
_NOT_SHIPPED = re.compile(r"test|bench|example|fuzz", re.IGNORECASE)
_AS_JSON = " --benchmark_format=json --benchmark_min_time=0.02"


@dataclass
class Finding:
    """`settings` tune for it, and are empty if it cannot be a workload, which `remark` explains."""

    guess: Guess
    # 0 if it failed.
    seconds: float = 0.0
    noise: float | None = None
    coverage: float | None = None
    remark: str = ""
    settings: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Findings:
    build: str
    build_seconds: float
    workloads: list[Finding]


@dataclass(frozen=True)
class _Trying:
    workspace: Workspace
    snapshot: Snapshot
    products: list[Path]

    def _is_google_benchmark(self, command: str) -> bool:
        named = (path for path in self.products if command.endswith(f"/{path.name}"))
        return any(
            b"benchmark_min_time" in path.read_bytes() or b"libbenchmark" in path.read_bytes()
            for path in named
        )

    def _time(self, found: Finding, settings: dict[str, str]) -> None:
        """Raises UserError."""
        rest = {name: value for name, value in settings.items() if name != "run"}
        used = replace(Settings(run=[settings["run"]], test="the suite"), **rest)
        workload = Workload(self.workspace, self.snapshot, used, self.products)
        workload.learn_baseline(4 * _LONGEST_WORKLOAD)
        runs = min(max(int(_TIMING_SECONDS / workload.round_seconds), _FEWEST_RUNS), _MOST_RUNS)
        costs = [workload.require_steady(Artifact({})) for _ in range(runs)]
        found.seconds, found.settings = workload.usual_seconds, settings
        found.noise = median_abs_deviation(costs, scale="normal") / statistics.median(costs)

    def attempt(self, guess: Guess, timeout: float) -> Finding:
        found, settings = Finding(guess), {"run": guess.command}
        if self._is_google_benchmark(guess.command):
            settings = {"run": guess.command + _AS_JSON, "metric": GOOGLE_BENCHMARK}
        environment = recording.shim_environment(self.workspace)
        result, compiled = recording.run_recorded(
            self.workspace, settings["run"], environment, timeout
        )
        self.snapshot.restore()
        found.seconds = result.seconds * result.ok
        if not result.ok:
            found.remark = (
                f"had not ended after {timeout:.0f} s"
                if result.timed_out
                else f"failed with status {result.status}"
            )
        elif compiled:
            found.remark = "compiles as it runs, so it cannot be timed"
        elif not SHORTEST_RUN_SECONDS < result.seconds < _LONGEST_WORKLOAD:
            found.remark = f"too {'long' if result.seconds > 1 else 'short'} to time"
        else:
            with contextlib.suppress(UserError):
                self._time(found, settings)
                return found
            try:
                self._time(found, settings | {"check": "true"})
                found.remark = "its output varies or is empty, so only its exit status is checked"
            except UserError:
                found.remark = "does not always succeed"
        return found

    def add_coverage(
        self, build: str, seconds: float, records: list[Record], findings: list[Finding]
    ) -> None:
        """From one more build, in which every function counts its calls."""
        workspace, compiles = self.workspace, [r for r in records if r.kind == "compile" and r.unit]
        toolchain, counters = main_toolchain(compiles, compiles), new_counters(workspace)
        units = {r.unit: r for r in compiles if not reason_to_leave_alone(r.call)}
        units = {u: r for u, r in units.items() if not _NOT_SHIPPED.search(source_of(u))} or units
        objects = {Path(record.kept_output or ""): unit for unit, record in units.items()}
        # By source, since a library is often compiled twice.
        defined = {
            (source_of(objects[path]), name.partition(".")[0])
            for path, names in defined_functions(list(objects)).items()
            for name in names
        }

        def count(environment: dict[str, str]) -> None:
            for found in findings:
                clear_counters(counters, toolchain)
                command = found.settings.get("run", found.guess.command)
                workspace.run(command, env=environment, timeout=10 + 5 * found.seconds)
                ran = {
                    (source_of(unit), name.partition(".")[0])
                    for unit, evidence in trainer.counted(units).items()
                    for name in evidence.by_function
                }
                found.coverage = len(ran & defined) / len(defined) if defined else None

        real = RealBuild(
            workspace, toolchain, build, self.snapshot, [], counters, seconds, "", count
        )
        trainer = Trainer(
            workspace,
            toolchain,
            real,
            units,
            lambda _: None,
            counters,
            False,
            not toolchain.needs_plugin,
        )
        with contextlib.suppress(TrialError):
            trainer.instrumented(units, BASELINE)


def try_workloads(root: Path, settings: Settings, budget: Budget, progress: Progress) -> Findings:
    progress.stage("building the project")
    with Workspace(root, settings.commands) as workspace:
        started = time.monotonic()
        build, records = record_own_build(workspace, settings, budget)
        seconds = time.monotonic() - started
        require_tunable(records)
        linked = find_products(workspace, records)
        bypass_wrappers(workspace, list(linked))
        trying = _Trying(workspace, workspace.snapshot(), list(linked))
        programs = [path for path, link in linked.items() if "-shared" not in link.call.names]
        guesses, findings = guess_workloads(workspace, programs), []
        for guess in guesses:
            progress.stage(f"trying {guess.command}")
            findings.append(
                trying.attempt(guess, max(_LONGEST_WORKLOAD, budget.left / (3 * len(guesses))))
            )
        if working := [found for found in findings if found.seconds]:
            progress.stage("counting what each one runs")
            trying.add_coverage(build, seconds, records, working)
    return Findings(settings.build, seconds, findings)

"""Runs the user's workload on an artifact, and checks its results before its time counts."""

import contextlib
import math
import os
import time
from collections.abc import Sequence
from pathlib import Path

from wt_build.build.artifact import SHORTAGE, Artifact, TrialError
from wt_build.constants import TIMEOUT_FACTOR, TIMEOUT_SECONDS
from wt_build.core.errors import UserError
from wt_build.measure.commands import Commands, Run
from wt_build.measure.instructions import InstructionCounter
from wt_build.measure.measurement import Measurement, Scoring
from wt_build.measure.outputs import STDOUT, Outputs, Tolerance
from wt_build.measure.server import Server, ServerError
from wt_build.measure.variation import explain
from wt_build.sandbox.result import Result
from wt_build.sandbox.snapshot import Snapshot, remove
from wt_build.sandbox.workspace import Workspace
from wt_build.settings import Settings

WRONG_OUTPUT, FAILED, RAN_TOO_LONG = "wrong output", "the workload failed", "ran too long"
TESTS_FAILED = "--test failed"
# The reasons that mean a build is wrong, and not just slow or large.
MISBEHAVIOUR = (WRONG_OUTPUT, FAILED, RAN_TOO_LONG, TESTS_FAILED)
_NOTHING_RUN = Result(0, 0.0, False, b"", "")


class WorkloadTimeoutError(UserError):
    """`seconds` is how long it took, if it ended."""

    def __init__(self, message: str, seconds: float = 0.0) -> None:
        super().__init__(message)
        self.seconds = seconds


def _written_at(path: Path) -> int | None:
    return path.stat().st_mtime_ns if path.exists() else None


class Workload:
    """One run is the set-up and then each command in order, from the same files each time."""

    def __init__(
        self, workspace: Workspace, snapshot: Snapshot, settings: Settings, products: Sequence[Path]
    ) -> None:
        self._workspace = workspace
        self._snapshot = snapshot
        self.commands = settings.run
        self.scoring = Scoring.of(settings)
        self.server = Server(workspace, settings.serve, settings.ready) if settings.serve else None
        counts = self.scoring.by_instructions
        self.counter = InstructionCounter(workspace, bool(self.server)) if counts else None
        self._products = set(products)
        self._setup, self._check = settings.setup, settings.check
        self._is_tested = bool(settings.test)
        self._tolerance = Tolerance(settings.tolerance, settings.absolute_tolerance)
        view = str(workspace.view)
        self._outputs = [workspace.host(workspace.relocated(n), view) for n in settings.output]
        self._outside = [path for path in self._outputs if not path.is_relative_to(workspace.base)]
        self._stdout = workspace.new_folder() / "stdout"
        self._commands = Commands(workspace, settings.run, self.scoring, self.counter, self._stdout)
        self._written: set[Path] = set()
        # Outside the copy, a file that was there before is the user's, and is never deleted.
        self._deleted_first = [path for path in self._outside if not os.path.lexists(path)]
        self._watched: set[Path] = {workspace.tree}
        self._searched_everywhere: set[Artifact] = set()
        self.expected = Outputs()
        self._shape: list[int] = []
        # For the commands alone, and with the set-up and the checks.
        self.usual_seconds = self.round_seconds = 0.0
        # The commands' time again, or a server's CPU time for them.
        self.usual_cost = 0.0
        # Searching the whole tree for written files, which each artifact needs once.
        self.search_seconds = self._searching = 0.0

    @property
    def basis(self) -> str:
        """What a run's cost is, where that is not its time."""
        if self.scoring.by_size:
            return ""
        if self.scoring.metric:
            return "the figure that it prints"
        if self.counter:
            return "the count of instructions"
        return "the server's CPU time" if self.server else ""

    def _set_up(
        self, artifact: Artifact | None, timeout: float
    ) -> tuple[Result, dict[Path, int | None]]:
        """Also gives what it wrote, which is the run's input and not its result."""
        # If it uses the program, that must not count in PGO data.
        elsewhere = {"GCOV_PREFIX": str(self._stdout.parent)}
        result = self._workspace.run(self._setup, env=elsewhere, timeout=timeout)
        given = self._changes(everywhere=artifact is None)
        for path in (path for path in given if path.is_file() and not path.is_symlink()):
            # Or a write within the same tick of the clock would go unseen.
            os.utime(path, ns=(path.stat().st_atime_ns, path.stat().st_mtime_ns - 1))
        return result, {path: _written_at(path) for path in given}

    def _execute(
        self, artifact: Artifact | None, timeout: float, wrapper: Sequence[str] = ()
    ) -> Run:
        workspace = self._workspace
        with workspace.exclusive:
            if workspace.may_hold_strays:
                workspace.may_hold_strays = False
                self._snapshot.restore(self._changes(everywhere=True))
            started = time.monotonic()
            if artifact:
                artifact.install()
            for path in (*self._deleted_first, self._stdout):
                remove(path)
            self._searching = 0.0
            try:
                with workspace.runners.sharing_daemons():
                    run = self._run_and_compare(artifact, timeout, wrapper)
            except BaseException:
                workspace.may_hold_strays = True
                raise
            run.all_seconds = time.monotonic() - started - self._searching
            self._snapshot.restore(self._changes(everywhere=not artifact and bool(self._check)))
            return run

    def _run_and_compare(
        self, artifact: Artifact | None, timeout: float, wrapper: Sequence[str]
    ) -> Run:
        last, given = self._set_up(artifact, timeout) if self._setup else (_NOTHING_RUN, {})
        run = Run(last, self._setup, Outputs(self._tolerance))
        outside = {path: _written_at(path) for path in self._outside}
        printed = None
        serving = (
            self.server.running(timeout, not artifact)
            if self.server and last.ok
            else contextlib.nullcontext()
        )
        try:
            with serving as service:
                printed = self._commands.run(run, timeout, wrapper, service) if last.ok else None
                if run.last.ok and self._check:
                    run.outputs.digests["--check"] = self._judge(timeout)
        except ServerError as error:
            run.last, run.problem = error.result, str(error)
        found = self._changes(everywhere=artifact not in self._searched_everywhere)
        if artifact:
            self._searched_everywhere.add(artifact)
        changed = [path for path in found if given.get(path, -1) != _written_at(path)]
        unwritten = [path for path, when in outside.items() if _written_at(path) in (when, None)]
        self._written.update(changed, outside.keys() - unwritten)
        if run.last.ok and not self._check:
            self._note_results(run.outputs, changed, printed)
            run.outputs.digests |= dict.fromkeys(map(str, unwritten), "absent")
        return run

    def _changes(self, everywhere: bool) -> list[Path]:
        """An artifact's first run has the whole tree searched, and later ones the busy folders."""
        started = time.monotonic()
        found = self._snapshot.changes(None if everywhere else self._watched)
        if everywhere:
            self.search_seconds = time.monotonic() - started
            self._searching += self.search_seconds
        changed = [path for path in found if path not in self._products]
        self._watched.update(path.parent for path in changed)
        return changed

    def _note_results(self, outputs: Outputs, changed: list[Path], printed: bytes | None) -> None:
        if self._outputs:
            changed = [file for output in self._outputs for file in (output, *output.rglob("*"))]
        if printed is None:
            outputs.add_file(STDOUT, self._stdout)
        else:
            outputs.add_data(STDOUT, printed if printed.strip() else b"")
        # Python's byte-code caches record when and where they were made.
        for path in (path for path in changed if "__pycache__" not in path.parts):
            outputs.add_file(self._workspace.shown(path), path)

    def _judge(self, timeout: float) -> str:
        environment = {"WARMTUNER_STDOUT": str(self._stdout)}
        verdict = self._workspace.run(self._check, None, environment, 60 + timeout, self._stdout)
        return "passed" if verdict.ok else f"failed with status {verdict.status}{verdict.tail}"

    def _differences(self, run: Run) -> list[str]:
        lost = run.unreadable or run.shape != self._shape
        return self.expected.differences(run.outputs) + ["its figures"] * bool(lost)

    def _score(self, run: Run, artifact: Artifact) -> Measurement:
        if self.scoring.by_size:
            return Measurement.of(artifact.size, (), sum(run.seconds))
        return self.scoring.score(run.costs, run.figures, run.guarded, sum(run.seconds))

    @property
    def _counting(self) -> Sequence[str]:
        return self.counter.wrapper if self.counter else ()

    def run_slowly(
        self, artifact: Artifact, wrapper: Sequence[str] = (), is_checked: bool = False
    ) -> None:
        """For profiling and training. Code that never ships only has to succeed."""
        run = self._execute(artifact, 10 + (4 if is_checked else 60) * self.round_seconds, wrapper)
        self._require_success(run.last)
        if is_checked:
            self._require_right(run)

    def _require_right(self, run: Run) -> None:
        self._require_success(run.last)
        if differing := self._differences(run):
            raise TrialError(WRONG_OUTPUT, f" ({', '.join(differing[:5])})")

    def _require_success(self, last: Result) -> None:
        if last.timed_out:
            raise TrialError(RAN_TOO_LONG)
        if not last.ok:
            reason = SHORTAGE if last.shortage else FAILED
            raise TrialError(reason, f" with status {last.status}{last.tail}")

    def timeout_beside(self, incumbent_seconds: float) -> float:
        """A run that takes longer has lost, and one that lost its vectors may take ten times."""
        if self.scoring.metric or self.scoring.by_size or self.counter:
            return math.inf
        overhead = 4 * (self.round_seconds - self.usual_seconds)
        return TIMEOUT_SECONDS + TIMEOUT_FACTOR * incumbent_seconds + overhead

    def measure(self, artifact: Artifact, timeout: float = math.inf) -> Measurement:
        """The cost of one run that gave the right results. Raises TrialError for any other."""
        timeout = min(1 + 4 * self.round_seconds, timeout)
        if self.counter and artifact not in self._searched_everywhere:
            self._require_right(self._execute(artifact, timeout))  # Valgrind may take other paths.
        run = self._execute(artifact, timeout, self._counting)
        self._require_right(run)
        return self._score(run, artifact)

    def _baseline_run(self, timeout: float, wrapper: Sequence[str] = ()) -> Run:
        run = self._execute(None, timeout, wrapper)
        if run.problem:
            raise UserError(run.problem + run.last.tail)
        if run.last.timed_out:
            raise WorkloadTimeoutError(f"`{run.command}` had not ended after {timeout:.1f} s.")
        if not run.last.ok:
            raise UserError(
                f"the workload `{run.command}` failed with status {run.last.status} on the "
                f"project's own build. It runs in the project's top folder, and must exit with 0."
                f"{run.last.tail}"
            )
        if run.outputs.digests.get("--check", "passed") != "passed":
            raise UserError(
                f"--check `{self._check}` must pass on the project's own build, but "
                f"{run.outputs.digests['--check']}"
            )
        if self.scoring.metric and (
            run.unreadable or not self.scoring.score([], run.figures, [], 0)
        ):
            cause = run.unreadable or "nothing matches"
            raise UserError(
                f"--metric finds no figure in what the workload prints: {cause}. Give a pattern "
                "with brackets around the number. For google-benchmark, run it with "
                "--benchmark_format=json."
            )
        if self.scoring.guards and (run.unreadable or not all(run.guarded)):
            raise UserError(
                "--guard finds no figure in what the workload prints: "
                f"{run.unreadable or 'nothing matches'}. Give a pattern with brackets around "
                "the number."
            )
        return run

    def learn_baseline(self, timeout: float, longest: float = math.inf) -> None:
        """Find out what the products now in place give, and that they always give it.

        A first run that takes longer than `longest` is not repeated.
        """
        first = self._baseline_run(timeout)
        if first.all_seconds > longest:
            raise WorkloadTimeoutError(
                f"one run takes {first.all_seconds:.1f} s.", first.all_seconds
            )
        self.expected, self._shape = first.outputs, first.shape
        for output in self._outputs:
            if not any(path.is_relative_to(output) for path in self._written):
                raise UserError(
                    f"the workload does not write {self._workspace.shown(output)}. Give --output "
                    "a file that it writes, named from the project's top folder."
                )
        second = self._baseline_run(timeout)
        self._require_repeatable(second)
        self.usual_seconds = min(sum(first.seconds), sum(second.seconds))
        self.round_seconds = min(first.all_seconds, second.all_seconds)
        self.usual_cost = min(sum(first.costs), sum(second.costs))
        self._find_leftover_outputs(timeout)
        if self.counter:
            self._require_repeatable(counted := self._baseline_run(timeout, self._counting))
            self.round_seconds = counted.all_seconds
        if self.expected.is_empty and self.scoring.reads_figures:
            if not self._is_tested:
                raise UserError(
                    "the workload prints nothing but its figures, so a wrong result would go "
                    "unseen. Let it print a result too (with Google Benchmark, as a label), add a "
                    "--run that does, or give --check or --test."
                )
        elif self.expected.is_empty:
            raise UserError(
                "the workload prints nothing and writes no file in the project, so a wrong result "
                "would go unseen. Let it print its result, name its file with --output, or judge "
                "it with --check CMD."
            )

    def _require_repeatable(self, run: Run) -> None:
        if differing := self._differences(run):
            raise UserError(explain(differing, self.expected, run.outputs))

    def _find_leftover_outputs(self, timeout: float) -> None:
        """A file that a run overwrites may be its input, or be left from the user's last run.

        Leftovers are deleted before each run, or they could pass for a candidate's output.
        """
        overwritten = sorted(p for p in self._written if self._snapshot.existed(p) and p.is_file())
        groups = [overwritten, *([path] for path in overwritten[:8] if len(overwritten) > 1)]
        for group in filter(None, groups):
            kept = self._deleted_first
            self._deleted_first = [*kept, *group]
            with contextlib.suppress(UserError):
                if not self._differences(self._baseline_run(timeout)):
                    if group is overwritten:
                        return
                    continue
            self._deleted_first = kept

    def require_steady(self, baseline: Artifact) -> Measurement:
        """Time the baseline. Where it fails, the workload is at fault and not a candidate."""
        run = self._execute(baseline, 10 + 20 * self.round_seconds, self._counting)
        if run.problem:
            raise UserError(f"on the project's own build, {run.problem}{run.last.tail}")
        if not run.last.ok:
            raise UserError(
                f"the workload `{run.command}` does not always work on the project's own build: "
                f"it {'hung' if run.last.timed_out else 'failed'}. Fix that first.{run.last.tail}"
            )
        self._require_repeatable(run)
        return self._score(run, baseline)

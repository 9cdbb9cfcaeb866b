"""Runs the user's workload on a variant, and checks its results before its time counts."""

import contextlib
import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from wt_build.errors import UserError
from wt_build.project.snapshot import Snapshot, remove
from wt_build.project.variant import TrialError, Variant
from wt_build.project.workspace import Result, Workspace

WRONG_OUTPUT = "wrong output"
STDOUT = "standard output"
_EMPTY = hashlib.sha256().hexdigest()


class WorkloadTimeoutError(UserError):
    pass


@dataclass(frozen=True)
class _Run:
    seconds: float
    last: Result
    command: str
    results: dict[str, str]


def _digest(path: Path) -> str:
    if path.is_symlink():
        return f"link to {os.readlink(path)}"
    if not path.is_file():
        return "folder" if path.is_dir() else "absent"
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _written_at(path: Path) -> int | None:
    return path.stat().st_mtime_ns if path.exists() else None


class Workload:
    """One run is all of `commands` in order, from the same files each time."""

    def __init__(
        self,
        workspace: Workspace,
        snapshot: Snapshot,
        commands: Sequence[str],
        products: Sequence[Path],
        outputs: Sequence[str] = (),
        check: str = "",
    ) -> None:
        self._workspace = workspace
        self._snapshot = snapshot
        self.commands = commands
        self._products = set(products)
        self._check = check
        view = str(workspace.view)
        self._outputs = [workspace.host(workspace.relocated(name), view) for name in outputs]
        self._outside = [path for path in self._outputs if not path.is_relative_to(workspace.base)]
        self._stdout = workspace.new_folder() / "stdout"
        self._written: set[Path] = set()
        # Outside the copy, a file that was there before is the user's, and is never deleted.
        self._deleted_first = [path for path in self._outside if not os.path.lexists(path)]
        self._watched: set[Path] = set(workspace.trees)
        self._searched_everywhere: set[Variant | None] = set()
        self.expected: dict[str, str] = {}
        self.usual_seconds = 0.0

    def _execute(
        self, variant: Variant | None, timeout: float, wrapper: Sequence[str] = ()
    ) -> _Run:
        with self._workspace.exclusive:
            if self._workspace.may_hold_strays:
                self._workspace.may_hold_strays = False
                self._snapshot.restore(self._changes(None))
            if variant:
                variant.install()
            outside = {path: _written_at(path) for path in self._outside}
            for path in (*self._deleted_first, self._stdout):
                remove(path)
            try:
                seconds = 0.0
                for command in self.commands:
                    line = self._workspace.relocated(command)
                    argv = [*wrapper, "sh", "-c", line]
                    last = self._workspace.run(argv, timeout=timeout - seconds, stdout=self._stdout)
                    seconds += last.seconds
                    if not last.ok:
                        break
                changed = self._changes(variant)
                unwritten = [p for p, when in outside.items() if _written_at(p) in (when, None)]
                self._written.update(changed, outside.keys() - unwritten)
                results = self._results(changed) if last.ok else {}
                results |= dict.fromkeys(map(str, unwritten), "absent")
                if last.ok and self._check:
                    results = {"--check": self._judge(timeout)}
                return _Run(seconds, last, command, results)
            finally:
                self._snapshot.restore(self._changes(variant))
                self._searched_everywhere.add(variant)

    def _changes(self, variant: Variant | None) -> list[Path]:
        """The whole tree is searched on a variant's first run, and later where files were seen."""
        searched = self._watched if variant and variant in self._searched_everywhere else None
        changed = [p for p in self._snapshot.changes(searched) if p not in self._products]
        self._watched.update(path.parent for path in changed)
        return changed

    def _results(self, changed: list[Path]) -> dict[str, str]:
        if self._outputs:
            changed = [file for output in self._outputs for file in (output, *output.rglob("*"))]
        # Python's byte-code caches record when and where they were made.
        files = (path for path in changed if "__pycache__" not in path.parts)
        return {STDOUT: _digest(self._stdout)} | {
            self._workspace.shown(p): _digest(p) for p in files
        }

    def _judge(self, timeout: float) -> str:
        environment = {"WARMTUNER_STDOUT": str(self._stdout)}
        verdict = self._workspace.run(self._check, None, environment, 60 + timeout, self._stdout)
        return "passed" if verdict.ok else f"failed with status {verdict.status}{verdict.tail}"

    def _differences(self, results: dict[str, str]) -> list[str]:
        names = sorted(results.keys() | self.expected.keys())
        return [name for name in names if results.get(name) != self.expected.get(name)]

    def run_slowly(self, variant: Variant, wrapper: Sequence[str] = ()) -> None:
        """For profiling and training, whose code never ships: it only has to succeed."""
        self._require_success(self._execute(variant, 10 + 60 * self.usual_seconds, wrapper).last)

    def _require_success(self, last: Result) -> None:
        if last.timed_out:
            raise TrialError("ran too long")
        if not last.ok:
            raise TrialError("the workload failed", f" with status {last.status}{last.tail}")

    def time(self, variant: Variant) -> float:
        """Seconds for one run that gave the right results. Raises TrialError for any other."""
        run = self._execute(variant, 1 + 4 * self.usual_seconds)
        self._require_success(run.last)
        if differing := self._differences(run.results):
            raise TrialError(WRONG_OUTPUT, f" ({', '.join(differing[:5])})")
        return run.seconds

    def _baseline_run(self, timeout: float) -> _Run:
        run = self._execute(None, timeout)
        if run.last.timed_out:
            raise WorkloadTimeoutError(f"`{run.command}` had not ended after {timeout:.1f} s.")
        if not run.last.ok:
            raise UserError(
                f"the workload `{run.command}` failed with status {run.last.status} on the "
                f"project's own build. It runs in the project's top folder, and must exit with 0."
                f"{run.last.tail}"
            )
        if run.results.get("--check", "passed") != "passed":
            raise UserError(
                f"--check `{self._check}` must pass on the project's own build, but "
                f"{run.results['--check']}"
            )
        return run

    def learn_baseline(self, timeout: float) -> None:
        """Find out what the products now in place give, and that they always give it."""
        first = self._baseline_run(timeout)
        self.expected = first.results
        for output in self._outputs:
            if not any(path.is_relative_to(output) for path in self._written):
                raise UserError(
                    f"the workload does not write {self._workspace.shown(output)}. Give --output "
                    "a file that it writes, named from the project's top folder."
                )
        second = self._baseline_run(timeout)
        self._require_repeatable(second)
        self.usual_seconds = min(first.seconds, second.seconds)
        self._find_leftover_outputs(timeout)
        if not self._check and set(self.expected.values()) <= {_EMPTY, "folder", "absent"}:
            raise UserError(
                "the workload prints nothing and writes no file in the project, so a wrong result "
                "would go unseen. Let it print its result, name its file with --output, or judge "
                "it with --check CMD."
            )

    def _require_repeatable(self, run: _Run) -> None:
        if differing := self._differences(run.results):
            narrow = "" if STDOUT in differing else ", or name the files that matter with --output"
            raise UserError(
                f"the workload's output varies between runs of the same build "
                f"({', '.join(differing[:5])}), as when it prints timings. Judge each run with "
                f"--check CMD, which gets its standard output as input{narrow}."
            )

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
                if not self._differences(self._baseline_run(timeout).results):
                    if group is overwritten:
                        return
                    continue
            self._deleted_first = kept

    def require_steady(self, baseline: Variant) -> float:
        """Time the baseline. Where it fails, the workload is at fault and not a candidate."""
        run = self._execute(baseline, 10 + 20 * self.usual_seconds)
        if not run.last.ok:
            raise UserError(
                f"the workload `{run.command}` does not always work on the project's own build: "
                f"it {'hung' if run.last.timed_out else 'failed'}. Fix that first.{run.last.tail}"
            )
        self._require_repeatable(run)
        return run.seconds

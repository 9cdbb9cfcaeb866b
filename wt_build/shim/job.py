"""Carries out one call inside a project: inject, fall back, record."""

import os
import time

from wt_build.core import files, gcc_flags, own_flags, units
from wt_build.core.call import Call, stem
from wt_build.core.home import Home, is_tuning
from wt_build.shim import notices, process
from wt_build.shim.compilers import Compiler
from wt_build.shim.switches import Switches

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wt_build.shim.plans import Plan
    from wt_build.shim.record import Recorder


class Job:
    def __init__(self, call: Call, home: Home, compiler: Compiler, invoked_as: str) -> None:
        self.call = call
        self.home = home
        self.compiler = compiler
        self.switches = Switches(home.settings)
        self.recorder: Recorder | None = None
        self.has_lock = os.path.exists(home.lock)
        # Set only for the tuner's own builds, which run in a copy of the project.
        self.trial_records = os.environ.get("WARMTUNER_RECORD", "")
        if self.switches.problem:
            self._report(self.switches.problem)
        if self.switches.strict and not (self.has_lock or is_tuning()):
            self._report(f"there is no {home.lock}, so nothing is tuned. Run `warmtuner tune`.")
        if self.switches.ccache and not compiler.launchers:
            compiler.chain("ccache")
        if self.trial_records or self.switches.harvest:
            self._start_recording(invoked_as)

    def _start_recording(self, invoked_as: str) -> None:
        from wt_build.shim import record

        tuning = bool(self.trial_records)
        harvests = "WARMTUNER_HARVEST" in os.environ or not tuning
        try:
            folder = self.trial_records or f"{files.folder(self.home.root)}/records"
            if not os.access(os.path.dirname(folder), os.W_OK):
                raise PermissionError(folder)
            self.recorder = record.Recorder(folder, self.compiler, invoked_as, tuning, harvests)
        except OSError as error:
            notices.say_once(f"this build is not recorded: {error}")

    def _report(self, problem: str) -> None:
        if self.switches.strict:
            process.fail(f"strict mode: {problem}")
        notices.say_once(problem)

    def _plans(self, steps: list[Call]) -> "list[Plan | None]":
        if self.has_lock:
            from wt_build.shim.planner import Planner

            try:
                planner = Planner(self.home, self.call.cwd, self.compiler, self.switches)
                plans = [
                    planner.for_link(s) if s.kind == "link" else planner.for_compile(s)
                    for s in steps
                ]
            except (OSError, ValueError, LookupError) as error:
                self._report(
                    f"{units.LOCK_FILE} is not used, since it is damaged: {error}. {notices.RETUNE}"
                )
            else:
                for plan in plans:
                    if plan.problem:
                        self._report(plan.problem)
                return [plan if plan.attempts else None for plan in plans]
        return [None] * len(steps)

    def run(self) -> int:
        call = self.call
        if len(call.sources) == (1 if call.kind == "compile" else 0):
            (plan,) = self._plans([call])
            if not (plan or self.recorder or (call.sources and call.depfile)):
                self.compiler.pass_on()
            return self._step(call, plan)
        return self._run_split()

    def _run_split(self) -> int:
        """Each source gets a compile of its own, so that each can have its own flags."""
        call = self.call
        links = call.kind == "link"
        scratch = files.temporary_name()
        objects = [
            f"{scratch}/{number}/{stem(source.value)}.o" if links else ""
            for number, source in enumerate(call.sources)
        ]
        steps = [call.compile_alone(*pair) for pair in zip(call.sources, objects, strict=True)]
        steps += [call.link_alone(objects)] if links else []
        plans = self._plans(steps)
        if not (any(plans) or self.recorder or (call.depfile and not links)):
            if call.depfile:
                return self._step(call, None)
            self.compiler.pass_on()
        os.mkdir(scratch, 0o700)
        status = 0
        try:
            for number, (step, plan) in enumerate(zip(steps, plans, strict=True)):
                if status < 0 or (status and step.kind == "link"):
                    break
                os.mkdir(f"{scratch}/{number}")
                if len(step.args) > len(call.args) + 100:  # It came in a response file to fit.
                    from wt_build.core.response import write_words

                    step.args = [write_words(f"{scratch}/{number}/args", step.args)]
                temporary = links and step.kind == "compile"
                status = self._step(step, plan, call.path(call.output) * temporary) or status
        finally:
            files.remove_tree(scratch)
        return status

    def _tuners_flags(self, call: Call) -> list[str]:
        extra = self.recorder.remark_flags(call) if self.recorder else []
        if extra:
            os.environ["CCACHE_DISABLE"] = "1"  # A cache hit writes no remarks.
        return extra + own_flags.relocation_flags(os.environ.get("WARMTUNER_PREFIX_MAP", ""))

    def _try_tuned(
        self, call: Call, plan: "Plan", extra: list[str]
    ) -> tuple[int, list[str], bytes | None]:
        """The last status, what was injected, and the diagnostics of the first failure."""
        from wt_build.shim.attempts import carry_out

        status, first_failure = 1, None
        for attempt in plan.attempts:
            status, diagnostics = carry_out(plan, attempt, call, self.compiler, extra)
            if status <= 0:
                process.pass_on(diagnostics)
                return status, attempt.added, first_failure
            first_failure = diagnostics if first_failure is None else first_failure
            if self.recorder:
                self.recorder.discard_remarks()
            if gcc_flags.STALE_EVIDENCE.encode() not in diagnostics:
                break
        return status, [], first_failure

    def _step(self, call: Call, plan: "Plan | None", record_as: str = "") -> int:
        output = call.path(call.output) if self.trial_records else ""
        if output and not self._may_write(output):
            process.fail(f"{units.OUTSIDE_PROJECT}{output}")
        extra, started = self._tuners_flags(call), time.monotonic()
        status, injected, first_failure = (
            self._try_tuned(call, plan, extra) if plan else (1, [], None)
        )
        if status > 0:
            plain = [own_flags.PLAIN_LINK] * (first_failure is not None and call.kind == "link")
            status, _ = process.run([*self.compiler.argv, *call.args, *extra, *plain])
        if status == 0:
            if first_failure is not None:
                self._report_fallback(call, first_failure, bool(injected))
            elif plan and (changes := plan.about_changed_functions()):
                self._report_of_output(call, changes)
            outlines = plan.outlines if plan else {}
            self._finish(call, injected, time.monotonic() - started, record_as, outlines)
        elif self.recorder:
            self.recorder.discard_remarks()
        return status

    def _may_write(self, output: str) -> bool:
        """While tuning, only the copy of the project and temporary objects may be written."""
        folders = os.environ.get("WARMTUNER_WRITABLE", "/").split("\n")
        return any(units.is_inside(output, folder) for folder in folders)

    def _report_fallback(self, call: Call, diagnostics: bytes, kept_flags: bool) -> None:
        lines = diagnostics.decode(errors="replace").splitlines()
        cause = next((line for line in lines if "error" in line), "".join(lines[-1:]))
        subject = call.sources[0].value if call.sources else call.output
        result = "without its PGO data" if kept_flags else "with the project's own flags"
        failure = f"{subject} is built {result}, since the tuned build failed: {cause}"
        self._report_of_output(call, f"{failure}\n{notices.RENEW}")

    def _report_of_output(self, call: Call, problem: str) -> None:
        if self.switches.strict:
            os.unlink(call.output)  # Or the next make would take it for up to date.
        self._report(problem)

    def _finish(
        self,
        call: Call,
        injected: list[str],
        seconds: float,
        record_as: str,
        outlines: dict[str, str],
    ) -> None:
        """Bookkeeping, whose failure must not fail the build."""
        try:
            if call.sources and os.path.isfile(call.depfile):
                from wt_build.shim.depfile import depend_on_profile

                depend_on_profile(call, self.home, self.has_lock)
            if self.recorder:
                unit = units.Layout(self.home.root, call.cwd).unit(call) if call.sources else ""
                self.recorder.add(call, unit, injected, seconds, record_as, outlines)
            if injected and call.sources and (log := os.environ.get("WARMTUNER_APPLIED")):
                with open(log, "a") as file:
                    file.write("+")
        except OSError as error:
            notices.say_once(f"could not note a finished call: {error.strerror}")

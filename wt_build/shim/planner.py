"""Finds what the lock holds for one call, and what of it no longer applies."""

import os

from wt_build.core import gcc_flags, lock, staleness, units
from wt_build.core.call import Call
from wt_build.core.plan import Attempt, choices_of, plan_compile, plan_link
from wt_build.shim.compilers import Compiler
from wt_build.shim.notices import RETUNE
from wt_build.shim.switches import matches


class Plan:
    """`problem` says why some of the profile is not in the `attempts`."""

    def __init__(self, attempts: list[Attempt] | None = None, problem: str = "") -> None:
        self.attempts = attempts or []
        self.problem = problem


def _decisions(lines: list[list[str]]) -> list[list[str]]:
    return [row[1:] for row in lines if row[0] == "set"]


class Planner:
    def __init__(self, root: str, cwd: str, compiler: Compiler, exclude: list[str]) -> None:
        self.root = root
        self.compiler = compiler
        self.exclude = exclude
        self.sections = lock.read_sections(f"{root}/{units.LOCK_FILE}")
        self.layout = units.Layout(root, cwd)
        # Set only for the tuner's own builds, which run in a copy of the project.
        self.training_folder = os.environ.get("WARMTUNER_TRAIN", "")
        self._plugin = ""
        self._plugin_problem = ""

    def _is_for_this_build(self, section: lock.Section) -> bool:
        """A profile that needs the plugin comes with one that stands in where there is none."""
        if section.compiler != self.compiler.identity:
            return False
        role = section.fact("plugin")
        if role and not (self._plugin or self._plugin_problem):
            from wt_build.shim import plugin

            try:
                self._plugin = plugin.locate(self.compiler.uncached_driver, section.compiler)
            except plugin.UnavailableError as error:
                self._plugin_problem = f"the profile needs WarmTuner's GCC plugin, but {error}."
        return not role or (role == "needed") == bool(self._plugin)

    def for_compile(self, call: Call) -> Plan:
        unit = self.layout.unit(call)
        if not unit or gcc_flags.reason_to_leave_alone(call):
            return Plan()
        source = units.source_of(unit)
        listing = [(section, section.unit(unit)) for section in self.sections]
        for section, lines in listing:
            if lines and self._is_for_this_build(section):
                plan = self._tuned(call, section, lines)
                if section.fact("plugin") == "absent":
                    fallback = f"{self._plugin_problem} The profile's plugin-free fallback is used."
                    plan.problem = plan.problem or fallback
                return plan
        if self._plugin_problem:
            has_fallback = any(section.fact("plugin") == "absent" for section in self.sections)
            used = (
                "profile's plugin-free fallback is" if has_fallback else "project's own flags are"
            )
            return Plan(problem=f"{self._plugin_problem} The {used} used.")
        if self._plugin:  # The unit is only in the fallback.
            return Plan()
        knowing = [s for s, lines in listing if lines or s.unit(source + "@", whole=False)]
        if not knowing:
            return Plan(problem=self._orphaned())
        if any(section.compiler == self.compiler.identity for section in knowing):
            problem = "some sources are compiled with other options than when they were tuned"
        elif self._is_build_machine_tool(knowing):
            return Plan()
        else:
            problem = f"the profile is for {knowing[0].compiler}, not {self.compiler.identity}"
        return Plan(problem=f"{problem}, so they get no tuned flags. {RETUNE}")

    def _is_build_machine_tool(self, sections: list[lock.Section]) -> bool:
        """A cross build also compiles helpers for the machine that it runs on."""
        native = self.compiler.identity.split()[2].startswith(os.uname().machine)
        return native and not any(
            s.compiler.split()[2].startswith(os.uname().machine) for s in sections
        )

    def _orphaned(self) -> str:
        firsts = [section.unit("", whole=False) for section in self.sections]
        sources = [units.source_of(lines[0][1]) for lines in firsts if lines]
        if not sources or any(
            name.startswith(units.BUILD_FOLDER) or os.path.exists(self.layout.path(name))
            for name in sources
        ):
            return ""
        return f"the profile names {sources[0]}, which is not in this project. {RETUNE}"

    def _tuned(self, call: Call, section: lock.Section, lines: list[list[str]]) -> Plan:
        unit = lines[0][1]
        facts = dict(field.split("=", 1) for field in lines[0][2:])
        if "skipped" in facts:
            return Plan()
        source = units.source_of(unit)
        tuned_excluding = [row[0] for row in section.values("exclude")]
        if self.exclude != tuned_excluding and self.exclude and matches(source, self.exclude):
            return Plan(problem=f"newly excluded sources get no tuned flags. {RETUNE}")
        decisions = _decisions([*section.head, *lines])
        headers = section.headers(lock.parse_ranges(facts.get("headers", "")))
        edited = staleness.edited_inputs(
            unit, facts, dict(headers), lambda name: units.file_checksum(self.layout.path(name))
        )
        evidence = problem = ""
        if "pgo" in facts and gcc_flags.uses_evidence(call, choices_of(decisions)):
            data_folder = f"{self.root}/{units.PGO_FOLDER}/{section.name}"
            evidence = staleness.evidence_file(data_folder, unit)
        if edited:
            dropped = "without its PGO data" if evidence else "with flags measured before the edit"
            problem = f"{edited[0]} changed since tuning, so it is built {dropped}. {RETUNE}"
        elif evidence and not staleness.is_whole(evidence, facts):
            problem = (
                f"PGO data in {units.PGO_FOLDER}/ is missing or altered, so it is not used. "
                f"Commit that folder with {units.LOCK_FILE}, or run `warmtuner tune`."
            )
        evidence, folder = "" if problem else evidence, self.training_folder
        attempts = plan_compile(
            call, call.args, unit, facts, decisions, self._plugin, evidence, folder
        )
        return Plan(attempts, problem)

    def for_link(self, call: Call) -> Plan:
        product, problem = self.layout.name(call.path(call.output)), ""
        choices: dict[str, str] = {}
        plugin = ""
        for section in self.sections:
            own = choices_of(_decisions(section.head))
            is_measured = any(row[0] == product for row in section.values("product"))
            crosses, links = gcc_flags.crosses_units(call, own), section.values("link")
            if not (is_measured or crosses) or section.compiler != self.compiler.identity:
                continue
            if is_measured:
                problem = self._objects_older_than_profile(call, section)
            if not links:
                choices |= own
            elif [self.layout.link(call.path(call.output))] in links and self._is_for_this_build(
                section
            ):
                choices, plugin = choices | own, self._plugin
        attempts = plan_link(call, call.args, choices, bool(self.training_folder), plugin)
        return Plan(attempts, problem)

    def _objects_older_than_profile(self, call: Call, section: lock.Section) -> str:
        """Make relinks with objects from before the profile where it has no dependency files."""
        written = os.stat(f"{self.root}/{units.LOCK_FILE}").st_mtime_ns
        for file in call.inputs:
            path = os.path.join(call.cwd, file.value)
            if path.endswith(".o") and os.path.exists(path) and os.stat(path).st_mtime_ns < written:
                name = os.fsencode(lock.escape(os.path.basename(path)))
                if section.data.find(b" object=" + name + b" ", section.start, section.end) >= 0:
                    return (
                        f"{file.value} is older than the profile, so {call.output} may not be "
                        f"tuned. Rebuild from clean: {section.fact('rebuild')}"
                    )
        return ""

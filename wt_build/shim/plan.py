"""What the profile holds for one call, and what of it no longer applies."""

import os

from wt_build.shim import inject, lock, units
from wt_build.shim.call import Call
from wt_build.shim.compilers import Compiler
from wt_build.shim.notices import RETUNE
from wt_build.shim.switches import matches


class Plan:
    """`pgo_folder` is set where the unit's data can be used; `problem` where something cannot."""

    def __init__(self, unit: str = "", problem: str = "") -> None:
        self.unit = unit
        self.problem = problem
        self.flags: list[str] = []
        self.pgo_folder = ""
        self.respelled = False
        self.training_name = ""
        self.trains_threads = False


def _choices(lines: list[list[str]]) -> dict[str, str]:
    decisions = (row[1:] for row in lines if row[0] == "set" and not _needs_plugin(row))
    return {option: value for _, option, value in decisions}


def _needs_plugin(row: list[str]) -> bool:
    return row[0] == "set" and row[1].startswith(("function:", "site:"))


class Planner:
    def __init__(self, root: str, cwd: str, compiler: Compiler, exclude: list[str]) -> None:
        self.root = root
        self.compiler = compiler
        self.exclude = exclude
        self.sections = lock.read_sections(f"{root}/{units.LOCK_FILE}")
        self.layout = units.Layout(root, cwd)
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
        if not unit or inject.reason_to_leave_alone(call):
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
        plan = Plan(unit)
        choices = _choices(section.head) | _choices(lines)
        plan.flags = inject.flags_for(call, choices)
        if self._plugin and (narrow := [row[1:] for row in lines if _needs_plugin(row)]):
            from wt_build.shim import plugin

            plan.flags += plugin.flags_for(call, choices, narrow, self._plugin)
        plan.training_name = facts.get("training", "")
        plan.trains_threads = "threads" in facts
        headers = section.headers(lock.parse_ranges(facts.get("headers", "")))
        inputs = [(source, facts["source"]), *((name, crc) for name, crc in headers)]
        edited = [
            name for name, crc in inputs if units.file_checksum(self.layout.path(name)) != crc
        ]
        uses_pgo = "pgo" in facts and "pgo" in inject.applicable(call, choices)
        if edited:
            dropped = "without its PGO data" if uses_pgo else "with flags measured before the edit"
            plan.problem = f"{edited[0]} changed since tuning, so it is built {dropped}. {RETUNE}"
        elif uses_pgo:
            folder = f"{self.root}/{units.PGO_FOLDER}/{section.name}"
            if units.file_checksum(f"{folder}/{units.file_stem(unit)}.gcda") == facts["pgo"]:
                plan.pgo_folder = folder
                plan.respelled = facts["spelling"] != units.spelling(call)
            else:
                plan.problem = (
                    f"PGO data in {units.PGO_FOLDER}/ is missing or altered, so it is not used. "
                    f"Commit that folder with {units.LOCK_FILE}, or run `warmtuner tune`."
                )
        return plan

    def for_link(self, call: Call) -> Plan:
        plan = Plan()
        product = self.layout.name(call.path(call.output))
        for section in self.sections:
            uses_lto = _choices(section.head).get("lto") == "on"
            measured = any(row[0] == product for row in section.values("product"))
            if (uses_lto or measured) and section.compiler == self.compiler.identity:
                if uses_lto:
                    plan.flags = inject.link_flags(call)
                if measured:
                    plan.problem = self._objects_older_than_profile(call, section)
        return plan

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

"""Finds what the lock holds for one call, and what of it no longer applies."""

import os

from wt_build.core import files, lock, own_flags, plugin_flags, staleness, units
from wt_build.core.call import Call
from wt_build.core.guests import UnfitError
from wt_build.core.home import Home
from wt_build.core.plan import (
    choices_of,
    for_training_link,
    outlasts_edits,
    plan_compile,
    plan_link,
)
from wt_build.shim.compilers import Compiler
from wt_build.shim.needs import Needs
from wt_build.shim.notices import RENEW, RETUNE
from wt_build.shim.plans import Plan
from wt_build.shim.switches import Switches, matches


def _decisions(lines: list[list[str]]) -> list[list[str]]:
    return [row[1:] for row in lines if row[0] == "set"]


class Planner:
    def __init__(self, home: Home, cwd: str, compiler: Compiler, switches: Switches) -> None:
        self.home = home
        self.compiler = compiler
        self.exclude = switches.exclude
        self.is_strict = switches.strict
        self.sections = lock.read_sections(home.lock)
        self.layout = units.Layout(home.root, cwd)
        # Set only for the tuner's own builds, which run in a copy of the project.
        self.training_folder = os.environ.get("WARMTUNER_TRAIN", "")
        self._needs = Needs(self.sections, compiler, switches.try_compiler)

    def _listed_as(self, call: Call, unit: str) -> str:
        """A unit keeps its profile when only its macros differ."""
        ours = (section for section in self.sections if section.compiler == self.compiler.identity)
        namesakes = [pair for s in ours for pair in s.units(units.source_of(unit) + "@")]
        is_listed = not namesakes or any(name == unit for name, _ in namesakes)
        return unit if is_listed else units.nearest_unit(call, namesakes) or unit

    def for_compile(self, call: Call) -> Plan:
        unit, reason = self.layout.unit(call), own_flags.reason_to_leave_alone(call)
        if not unit or (reason and not self.is_strict):
            return Plan()
        source, unit = units.source_of(unit), self._listed_as(call, unit)
        listing = [(section, section.unit(unit)) for section in self.sections]
        for section, lines in listing:
            if lines and self._needs.are_met_by(section):
                plan = self._tuned(call, section, lines)
                plan.problem = plan.problem or self._needs.shortfall
                return plan
        if self._needs.were_looked_for:  # The unit is only in a profile that gave way to another.
            return Plan(problem=self._needs.shortfall)
        knowing = [s for s, lines in listing if lines or s.unit(source + "@", whole=False)]
        if not knowing:
            return Plan(problem=self._orphaned(source))
        if reason:
            return Plan(problem=f"{source} gets no tuned flags, since {reason}.")
        if any(section.compiler == self.compiler.identity for section in knowing):
            problem = "some sources are compiled with other options than when they were tuned"
        elif self._is_build_machine_tool(knowing):
            return Plan()
        else:
            problem = f"the profile is for {knowing[0].compiler}, not {self.compiler.identity}"
        return Plan(problem=f"{problem}, so they get no tuned flags. {RENEW}")

    def _is_build_machine_tool(self, sections: list[lock.Section]) -> bool:
        """A cross build also compiles helpers for the machine that it runs on."""
        native = self.compiler.identity.split()[2].startswith(os.uname().machine)
        return native and not any(
            s.compiler.split()[2].startswith(os.uname().machine) for s in sections
        )

    def _orphaned(self, source: str) -> str:
        """A source may have moved. One that is only missing may be generated later in the build."""
        if not self.sections:
            return f"{units.LOCK_FILE} holds no profile. {RETUNE}" * self.is_strict
        firsts = (section.unit("", whole=False) for section in self.sections)
        for name in (units.source_of(lines[0][1]) for lines in firsts if lines):
            is_namesake = os.path.basename(name) == os.path.basename(source)
            if is_namesake and not os.path.exists(self.layout.path(name)):
                return f"the profile names {name}, which is not in this project. {RETUNE}"
        return ""

    def _edited(self, section: lock.Section, unit: str, facts: dict[str, str]) -> list[str]:
        headers = dict(section.headers(lock.parse_ranges(facts.get("headers", ""))))
        inputs = staleness.inputs_of(unit, facts, headers)
        return staleness.edited_inputs(inputs, facts, self.layout.path)

    def _evidence(
        self, plan: Plan, section: lock.Section, unit: str, facts: dict[str, str], compiler: str
    ) -> str:
        """The file for the compiler, if there can be one."""
        stored = staleness.stored_evidence(f"{self.home.evidence}/{section.name}", unit, facts)
        is_whole = staleness.is_whole(stored, facts)
        if "text" in facts:
            from wt_build.core.counts import for_compiler

            try:
                with open(stored, "rb") as file:
                    counters = for_compiler(file.read(), compiler)
            except (OSError, ValueError):
                pass
            else:
                plan.counters = f"{files.temporary_name()}/{units.file_stem(unit)}.gcda", counters
                altered = f"PGO data in {units.PGO_FOLDER}/ was altered, as by a merge. {RENEW}"
                plan.problem = altered * (not is_whole)
                return plan.counters[0]
        elif is_whole:
            return stored
        plan.problem = (
            f"PGO data in {units.PGO_FOLDER}/ is missing or altered, so it is not used. "
            f"Commit that folder with {units.LOCK_FILE}, or run `warmtuner renew`."
        )
        return ""

    def _tuned(self, call: Call, section: lock.Section, lines: list[list[str]]) -> Plan:
        unit, facts, plan = lines[0][1], lock.facts_in(lines[0]), Plan()
        if "skipped" in facts:
            return plan
        plan.source, plan.tuned_outlines = units.source_of(unit), plugin_flags.outlines_in(facts)
        tuned_excluding = [row[0] for row in section.values("exclude")]
        if self.exclude != tuned_excluding and self.exclude and matches(plan.source, self.exclude):
            return Plan(problem=f"newly excluded sources get no tuned flags. {RENEW}")
        decisions, evidence = _decisions([*section.head, *lines]), ""
        # The plugin tells a changed function from the others. Without it, all are in doubt.
        if "ran" not in facts and (edited := self._edited(section, unit, facts)):
            is_kept = outlasts_edits(choices_of(decisions))
            decisions = decisions if is_kept else []
            flags = "flags measured before the edit" if is_kept else "the project's own flags"
            plan.problem = f"{edited[0]} changed since tuning, so it is built with {flags}. {RENEW}"
        compiler, plugin = section.compiler, self._needs.plugin
        if "by" in facts:
            from wt_build.shim.guests import call_for

            plan.guests = [guest := self._needs.guests[facts["by"]]]
            is_renamed = self.layout.unit(call) != unit
            plan.is_edited = is_renamed or bool(self._edited(section, unit, facts))
            try:
                plan.guests_call = call = call_for(guest, call, self.compiler)
            except UnfitError as error:
                return Plan(problem=f"{plan.source} gets no tuned flags, since {error}. {RENEW}")
            compiler, plugin = guest.identity, guest.plugin
        if "pgo" in facts and own_flags.uses_evidence(call, choices_of(decisions)):
            evidence = self._evidence(plan, section, unit, facts, compiler)
        plan.attempts = plan_compile(
            compiler,
            call,
            call.args,
            unit,
            facts,
            decisions,
            plugin,
            evidence,
            self.training_folder,
        )
        return plan

    def for_link(self, call: Call) -> Plan:
        product, problem = self.layout.name(call.path(call.output)), ""
        choices: dict[str, str] = {}
        plugin = ""
        for section in self.sections:
            own = choices_of(_decisions(section.head))
            is_measured = any(row[0] == product for row in section.values("product"))
            crosses, links = own_flags.crosses_units(call, own), section.values("link")
            if not (is_measured or crosses) or section.compiler != self.compiler.identity:
                continue
            if is_measured:
                problem = self._objects_older_than_profile(call, section)
            is_listed = [self.layout.link(call.path(call.output))] in links
            if not links:
                choices |= own
            elif is_listed and self._needs.are_met_by(section):
                choices, plugin = choices | own, self._needs.plugin
        training: list[str] = []
        for section in self.sections if self.training_folder else ():
            training = for_training_link(
                section.compiler, b" ran=" in section.data, self.training_folder
            )
        plan = Plan(plan_link(call, call.args, choices, training, plugin), problem)
        plan.guests = list(self._needs.guests.values())
        return plan

    def _objects_older_than_profile(self, call: Call, section: lock.Section) -> str:
        """Make relinks with objects from before the profile where it has no dependency files."""
        written = os.stat(self.home.lock).st_mtime_ns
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

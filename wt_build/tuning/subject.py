"""The code under tuning: its units, which of them are hot, and how a candidate is built."""

import contextlib
import os
import shutil
from collections import Counter
from functools import cache
from pathlib import Path

from wt_build.decisions import BASELINE, PROGRAM, Candidate, in_force, made_at, unit_of, unit_scope
from wt_build.errors import UserError
from wt_build.measure import hotspots
from wt_build.project.builders import Builder, RealBuild, Replay
from wt_build.project.graph import LinkReader
from wt_build.project.inputs import bootstrapped_units, member_sources
from wt_build.project.profile import Profile, Unit
from wt_build.project.records import Record, compiler_seconds
from wt_build.project.settings import Settings
from wt_build.project.training import Trainer, may_have_threads
from wt_build.project.variant import StaleDataError, TrialError, Variant
from wt_build.sandbox.runners import CORES
from wt_build.sandbox.workspace import Workspace
from wt_build.shim.inject import reason_to_leave_alone
from wt_build.shim.plugin import UnavailableError
from wt_build.shim.switches import matches
from wt_build.shim.units import file_checksum, source_of, spelling
from wt_build.toolchain import gcc, symbols
from wt_build.tuning.baseline import Baseline
from wt_build.tuning.caps import require_within_caps
from wt_build.tuning.vetting import vet

# These work only if every unit of the program takes part.
_WHOLE_PROGRAM = ("lto", "arch")
# PGO is kept to the hot units where compiling the others takes this part of the budget.
_COSTLY_COLD_UNITS = 0.04
# Below this part of the run time, no flag can give a gain that could be confirmed.
_LEAST_OWN_SHARE = 0.02
SLOW_COMPILE_SECONDS = 1.5
_RUNS_OF_A_TRIAL = 3


class Subject:
    def __init__(self, workspace: Workspace, settings: Settings, baseline: Baseline) -> None:
        self.workspace = workspace
        self._settings = settings
        self._baseline = baseline
        self.notes: list[str] = []
        self.describe = cache(self._describe)
        self._counters = workspace.new_folder()
        self.compiles = [record for record in baseline.records if record.kind == "compile"]
        self._bootstrapped = bootstrapped_units(self.compiles)
        reader = LinkReader(workspace, baseline.records)
        self._links = {place: reader.read(link) for place, link in baseline.products.items()}
        self.unseen = sorted({name for link in self._links.values() for name in link.unseen})
        if self.unseen:
            self.notes.append(
                f"Linked, but never seen being compiled: {', '.join(self.unseen[:8])}."
            )
        self.links = list(baseline.products.values())
        self._choose_builder()

    def _choose_builder(self) -> None:
        """Replaying is used once it has given the baseline's code with the hot units recompiled.

        Slow ones are left to the ordinary build of the winner, which has the last word anyway.
        """
        baseline = self._baseline
        replay = Replay(self.workspace, self._links, self._counters)
        relinked = self._faithful(replay, [])
        sampled = self._sampled_spots(replay, relinked or baseline.variant)
        unseen = any(link.unseen for link in self._links.values())
        if relinked and (sampled or not unseen):
            self._adopt(replay, replay.compiles, sampled or None)
            linked_units = {record.unit for record in replay.compiles}
            elsewhere = sum(s for u, s in self.spots.unit_shares.items() if u not in linked_units)
            hot = [self.units[unit] for unit in self.hot]
            quick = [record for record in hot if record.seconds <= SLOW_COMPILE_SECONDS]
            if elsewhere < 0.05 and self._faithful(replay, quick):
                return
        self.notes.append(
            "The build does more than compile, archive and link, so each trial ran all of it."
        )
        real = RealBuild(
            self.workspace,
            baseline.build,
            baseline.snapshot,
            list(baseline.products),
            self._counters,
            baseline.build_seconds,
            self._settings.clean,
        )
        self._adopt(real, self.compiles, sampled or None)

    def _sampled_spots(self, replay: Replay, variant: Variant) -> hotspots.HotSpots | None:
        if self._settings.objective == "size":
            return hotspots.by_size(replay.compiles or self.compiles)
        # Where the project uses LTO itself, its objects do not say which functions they hold.
        if any(name.startswith("-flto") for r in replay.compiles for name in r.call.names):
            return None
        workload = self._baseline.workload
        if not (samples := hotspots.sample(self.workspace, workload, variant)):
            return None
        linked = {place: link.compiles for place, link in self._links.items()}
        return hotspots.attribute(samples, linked, self.compiles, workload.usual_seconds)

    def _faithful(self, replay: Replay, recompiling: list[Record]) -> Variant | None:
        with contextlib.suppress(TrialError):
            variant = replay.untuned(recompiling)
            if variant.code == self._baseline.variant.code:
                return variant
        return None

    def _adopt(
        self, builder: Builder, compiles: list[Record], spots: hotspots.HotSpots | None
    ) -> None:
        self.builder = builder
        named = [record for record in compiles if record.unit]
        identities = Counter(gcc.identity(record.compiler) for record in named)
        self.compiler = next((i for i, _ in identities.most_common() if gcc.is_supported(i)), "")
        self.skipped = {r.unit: why for r in named if (why := self._reason_to_skip(r))}
        self.units = {record.unit: record for record in named if record.unit not in self.skipped}
        if not self.units:
            reasons = "; ".join(
                f"{source_of(u)}: {why}" for u, why in list(self.skipped.items())[:3]
            )
            raise UserError(
                "no source of the program that the workload runs can be tuned "
                f"({reasons or 'none was compiled by this build'}). Tune a release build of it."
            )
        self._trainer = Trainer(
            self.workspace,
            builder,
            self.units,
            self.describe,
            self._baseline.workload.run_slowly,
            self.compiler,
            self._counters,
            may_have_threads(self._baseline.variant, self.links),
        )
        self.spots = spots or self._counted_spots()
        self.hot = self._chosen_by_user() or self.spots.hot_units(set(self.units))

    def _reason_to_skip(self, record: Record) -> str:
        if self._names_any_source(self._settings.exclude, record):
            return "the settings exclude it"
        if gcc.identity(record.compiler) != self.compiler:
            return f"it is compiled by {gcc.identity(record.compiler)}"
        if not self.workspace.host(record.source or "").exists():
            return "the build deletes it"
        if record.unit in self._bootstrapped:
            return "the build compiles two versions of it"
        return reason_to_leave_alone(record.call)

    def _counted_spots(self) -> hotspots.HotSpots:
        try:
            counted = self._trainer.data_for(BASELINE, set(self.units), set())
        except TrialError as error:
            if self._settings.hot:
                return hotspots.HotSpots(Counter(), "the settings")
            raise UserError(
                f"cannot find the hot code: perf is missing or not allowed, and with GCC's "
                f"counters {error}. Install perf, or name the hot sources with --hot."
            ) from error
        weights = {(u, name): n for u, c in counted.items() for name, n in c.by_function.items()}
        return hotspots.HotSpots(Counter(weights), "GCC's counters")

    def _chosen_by_user(self) -> dict[str, float]:
        if not self._settings.hot:
            return {}
        objects = {unit: Path(record.kept_output or "") for unit, record in self.units.items()}
        defined = symbols.defined_functions(list(objects.values()))
        chosen: list[str] = []
        for name in self._settings.hot:
            matching = [u for u in objects if self._names_any_source([name], self.units[u])]
            matching = matching or [
                u for u in objects if name in symbols.demangled(sorted(defined[objects[u]]))
            ]
            if not matching:
                raise UserError(
                    f"--hot {name} is neither a tunable source nor a function of the program that "
                    f"the workload runs. Name one such as {source_of(min(objects))}."
                )
            chosen += matching
        return dict.fromkeys(chosen, 1 / len(set(chosen)))

    @property
    def compiler_path(self) -> str:
        return next(iter(self.units.values())).compiler

    @property
    def own_level(self) -> str:
        """Empty unless every unit has the same."""
        levels = {record.call.level for record in self.units.values()}
        return levels.pop() if len(levels) == 1 else ""

    @property
    def is_busy(self) -> bool:
        return bool(self.hot and (self.spots.own_share >= _LEAST_OWN_SHARE or self._settings.hot))

    @property
    def reason_for_idleness(self) -> str:
        other = self.spots.busiest_other_binary
        return (
            "the workload spends almost none of its time in code that can be tuned"
            + f" (the busiest other file is {other})" * other.startswith("/")
            + ". Choose one that keeps the project's own, optimised code busy"
        )

    def plugin_library(self, stored_needs_it: bool) -> str:
        """Empty where the plugin is not used."""
        if not self._settings.plugin:
            return ""
        try:
            return gcc.plugin_for(self.units[next(iter(self.hot))].compiler)
        except UnavailableError as error:
            if stored_needs_it:
                raise UserError(
                    f"the stored profile needs the GCC plugin, and a retune without it could only "
                    f"lose by that: {error}. Or set plugin = false."
                ) from error
            self.notes.append(f"Tuned without the GCC plugin, and so without CPU clones: {error}.")
            return ""

    def _reaches_every_unit(self, candidate: Candidate) -> bool:
        program = made_at(candidate, PROGRAM).keys()
        if program & _WHOLE_PROGRAM or self._settings.objective == "size":
            return True
        cold = compiler_seconds(r for unit, r in self.units.items() if unit not in self.hot)
        return (
            "pgo" in program and cold / CORES < _COSTLY_COLD_UNITS * self._settings.budget_seconds
        )

    def trial_seconds(self, centre: Candidate, scope: str) -> float:
        """Roughly, for a candidate that differs from `centre` at `scope`."""
        if not isinstance(self.builder, Replay):
            return self._baseline.build_seconds
        changed = self.units if self._reaches_every_unit(centre) else self.hot
        work = sum(
            self.units[u].seconds for u in (changed if scope == PROGRAM else [unit_of(scope)])
        )
        work += sum(link.seconds for link in self.links)
        if "lto" in made_at(centre, PROGRAM):
            work += compiler_seconds(self.units.values())
        return work / CORES + _RUNS_OF_A_TRIAL * self._baseline.workload.round_seconds

    def vet(self, candidate: Candidate, variant: Variant) -> None:
        vet(self.workspace, self._baseline, candidate, variant)

    def source(self, unit: str) -> Path:
        return self.workspace.host(self.units[unit].source or "")

    def _describe(self, unit: str) -> Unit:
        record = self.units[unit]
        facts = {"object": os.path.basename(record.output), "level": record.call.level}
        return Unit(facts | {"source": file_checksum(str(self.source(unit)))})

    def profile(
        self, candidate: Candidate, retrain: frozenset[str] = frozenset(), everywhere: bool = False
    ) -> Profile:
        program = made_at(candidate, PROGRAM)
        names = {unit_of(d.scope) for d in candidate if d.scope != PROGRAM}
        if program:
            everywhere |= self._reaches_every_unit(candidate)
            names |= set(self.units if everywhere else self.hot)
        units = {name: Unit(dict(self.describe(name).facts)) for name in names}
        if "pgo" in program:
            for name, counters in self._trainer.data_for(candidate, names, set(retrain)).items():
                if counters.data and "without-pgo" not in in_force(candidate, unit_scope(name)):
                    units[name].pgo_data = counters.data
                    units[name].facts["pgo"] = file_checksum(str(counters.data))
                    units[name].facts["spelling"] = spelling(self.units[name].call)
        return Profile(self.compiler, candidate, units, exclude=self._settings.exclude)

    def _built(self, candidate: Candidate, everywhere: bool) -> tuple[Profile, Variant]:
        try:
            profile = self.profile(candidate, frozenset(), everywhere)
            return profile, self._compile(profile)
        except StaleDataError as error:
            profile = self.profile(candidate, frozenset(error.units), everywhere)
            return profile, self._compile(profile)

    def build(self, candidate: Candidate) -> tuple[Profile, Variant]:
        profile, variant = self._built(candidate, False)
        require_within_caps(self._settings, self._baseline, variant)
        return profile, variant

    def build_uncapped(self, candidate: Candidate, everywhere: bool) -> Variant:
        """For comparison only. A hand recipe goes `everywhere`, not just to the hot units."""
        return self._built(candidate, everywhere)[1]

    def build_stored(self, profile: Profile) -> Variant:
        """Its PGO data is copied first, out of reach of the mount over the project."""
        folder = self.workspace.new_folder()
        for unit in profile.units.values():
            if unit.pgo_data:
                unit.pgo_data = Path(shutil.copy(unit.pgo_data, folder))
        return self.build_profile(profile)

    def build_profile(self, profile: Profile) -> Variant:
        variant = self._compile(profile)
        require_within_caps(self._settings, self._baseline, variant)
        return variant

    def _compile(self, profile: Profile) -> Variant:
        variant = self.builder.build(profile)
        uses_lto = "lto" in made_at(profile.decisions, PROGRAM)
        if uses_lto:
            self._baseline.exports.require_same(variant.files)
        return variant

    def _names_any_source(self, patterns: list[str], record: Record) -> bool:
        sources = (
            [source_of(record.unit), *member_sources(self.workspace, record)] if patterns else []
        )
        return any(matches(source, patterns) for source in sources)

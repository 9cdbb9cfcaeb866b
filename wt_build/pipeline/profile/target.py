"""The code under tuning: its units, which of them are hot, and the builder for its candidates."""

import contextlib
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from wt_build.build.artifact import Artifact, TrialError
from wt_build.build.backends import Backend, Replay
from wt_build.build.builder import Builder
from wt_build.build.counters import new_counters
from wt_build.build.coverage import Coverage
from wt_build.build.graph import Link, LinkReader
from wt_build.build.inputs import bootstrapped_units, facts_of, member_sources
from wt_build.build.real_build import RealBuild
from wt_build.build.records import Record
from wt_build.build.training import Trainer, may_have_threads
from wt_build.constants import LEAST_OWN_SHARE, SLOW_COMPILE_SECONDS, TRAINING_SHARE
from wt_build.core.decisions import BASELINE
from wt_build.core.errors import UserError
from wt_build.core.link_line import linker_words, redirected_symbols
from wt_build.core.own_flags import optimises_at_link, reason_to_leave_alone
from wt_build.core.units import source_of
from wt_build.measure import hotspots, profiler
from wt_build.measure.hotspots import HotSpots
from wt_build.pipeline.profile.guests import with_guests
from wt_build.pipeline.record.session import Session
from wt_build.shim.plugin import UnavailableError
from wt_build.shim.switches import matches
from wt_build.toolchain import symbols
from wt_build.toolchain.detection import identity, toolchain_of
from wt_build.toolchain.interface import Toolchain


@dataclass(frozen=True)
class Target:
    """`hot` has each hot unit's share of the time, and `skipped` why a unit gets no flags."""

    toolchain: Toolchain
    builder: Builder
    skipped: dict[str, str]
    spots: HotSpots
    hot: dict[str, float]
    # Objects and archives that were linked, but never seen being compiled.
    unseen: list[str]
    # Why the plugin, which the settings allow, cannot be had.
    plugin_problem: str = ""
    about_guests: list[str] = field(default_factory=list)

    @property
    def guests(self) -> dict[str, Toolchain]:
        return {name: each.trainer.toolchain for name, each in self.builder.guests.items()}

    @property
    def units(self) -> dict[str, Record]:
        return self.builder.units

    @property
    def sources(self) -> list[str]:
        """Their checksums, by which a policy knows what it was trained on."""
        return sorted({facts_of(self.builder.workspace, r)["source"] for r in self.units.values()})

    @property
    def is_replayed(self) -> bool:
        return isinstance(self.builder.backend, Replay)

    def reaching(self, units: list[str]) -> Target:
        return replace(self, builder=replace(self.builder, reached=units))

    @property
    def notes(self) -> list[str]:
        unseen = f"Linked, but never seen being compiled: {', '.join(self.unseen[:8])}."
        whole = "The build does more than compile, archive and link, so each trial ran all of it."
        return [unseen] * bool(self.unseen) + [whole] * (not self.is_replayed) + self.about_guests

    @property
    def reason_for_idleness(self) -> str:
        """Empty unless there is nothing to tune."""
        if self.hot and (self.spots.own_share >= LEAST_OWN_SHARE or self.builder.settings.hot):
            return ""
        other = self.spots.busiest_other_binary
        return (
            "the workload spends almost none of its time in code that can be tuned"
            + f" (the busiest other file is {other})" * other.startswith("/")
            + ". Choose one that keeps the project's own, optimised code busy"
        )


def find_target(session: Session) -> Target:
    """Trials replay the recorded calls, once that has given the baseline's code.

    Otherwise each one runs the project's own build.
    """
    workspace, baseline = session.workspace, session.baseline
    reader, counters = LinkReader(workspace, baseline.records), new_counters(workspace)
    links = {place: reader.read(link) for place, link in baseline.products.items()}
    unseen = sorted({name for link in links.values() for name in link.unseen})
    linked = [record for link in links.values() for record in link.compiles]
    toolchain = main_toolchain(linked, baseline.compiles)
    replay = Replay(workspace, toolchain, links, counters, not session.settings.max_compile_growth)
    relinked = _faithful(session, replay, [])
    sampled = _sampled_spots(session, links, replay, relinked or _unstripped(session))
    if relinked and (sampled or not unseen):
        target = _target(session, toolchain, replay, replay.compiles, counters, sampled, unseen)
        names = {record.unit for record in replay.compiles}
        elsewhere = sum(s for unit, s in target.spots.unit_shares.items() if unit not in names)
        hot = (target.units[unit] for unit in target.hot)
        quick = [record for record in hot if record.seconds <= SLOW_COMPILE_SECONDS]
        if elsewhere < 0.05 and _faithful(session, replay, quick):
            return target
    real = _real_build(session, toolchain, counters)
    return _target(session, toolchain, real, baseline.compiles, counters, sampled, unseen)


def _real_build(session: Session, toolchain: Toolchain, counters: Path) -> RealBuild:
    baseline = session.baseline
    build = baseline.build, baseline.snapshot, list(baseline.products)
    rest = baseline.costs.build, session.settings.clean, partial(_run_training_commands, session)
    return RealBuild(session.workspace, toolchain, *build, counters, *rest)


def _run_training_commands(session: Session, environment: dict[str, str]) -> None:
    for command in session.settings.train:
        limit = TRAINING_SHARE * session.budget.seconds
        result = session.workspace.run(command, env=environment, timeout=limit)
        if result.timed_out:
            cause = f"--train `{command}` had not ended after {limit:.0f} s."
            raise session.budget.too_small_to_finish(cause, 6)
        if not result.ok:
            raise UserError(
                f"--train `{command}` failed with status {result.status} on the build that "
                f"counts. Fix it, or end it with `|| true` if that does not matter.{result.tail}"
            )


def main_toolchain(linked: list[Record], compiles: list[Record]) -> Toolchain:
    """That of most of the units that the workload runs. Recording has made sure of one."""
    counts = Counter(identity(record.compiler) for record in linked if record.unit)
    known = filter(None, (toolchain_of(record.compiler) for record in compiles if record.unit))
    return max(known, key=lambda toolchain: counts[toolchain.identity])


def _faithful(session: Session, replay: Replay, recompiling: list[Record]) -> Artifact | None:
    with contextlib.suppress(TrialError):
        artifact = replay.with_flags({record: [] for record in recompiling})
        return artifact if artifact.code == session.baseline.artifact.code else None
    return None


def _unstripped(session: Session) -> Artifact:
    """As the linker left each product, before the build installed it."""
    linked = {
        place: Path(link.kept_output or "") for place, link in session.baseline.products.items()
    }
    return Artifact(linked)


def _sampled_spots(
    session: Session, links: dict[Path, Link], replay: Replay, artifact: Artifact
) -> HotSpots | None:
    compiles, workload = session.baseline.compiles, session.baseline.workload
    if session.settings.objective == "size":
        return hotspots.by_size(replay.compiles or compiles)
    # Such objects do not say which functions they hold.
    if any(optimises_at_link(record.call) for record in replay.compiles):
        return None
    try:
        samples = profiler.sample(session.workspace, workload, artifact, is_checked=False)
    except TrialError:
        return None
    linked = {place: link.compiles for place, link in links.items()}
    return hotspots.attribute(samples, linked, compiles, workload)


def _target(
    session: Session,
    toolchain: Toolchain,
    backend: Backend,
    compiles: list[Record],
    counters: Path,
    spots: HotSpots | None,
    unseen: list[str],
) -> Target:
    workspace, settings, baseline = session.workspace, session.settings, session.baseline
    skipped = _skipped_units(session, toolchain, compiles)
    units = {r.unit: r for r in compiles if r.unit and r.unit not in skipped}
    if not units:
        reasons = "; ".join(f"{source_of(u)}: {why}" for u, why in list(skipped.items())[:3])
        raise UserError(
            "no source of the program that the workload runs can be tuned "
            f"({reasons or 'none was compiled by this build'}). Tune a release build of it."
        )
    has_threads = may_have_threads(baseline.artifact, baseline.links)
    run = baseline.workload.run_slowly
    trainer = Trainer(workspace, toolchain, backend, units, run, counters, has_threads)
    counting = replace(trainer, is_confined=not toolchain.needs_plugin)
    spots = spots or _counted_spots(session, counting, set(units))
    hot = _chosen_by_user(session, units) if settings.hot else spots.hot_units(set(units))
    parts = backend, trainer, baseline.exports, baseline.caps
    reached = hot if settings.hot else spots.reached_units(set(units))
    builder = Builder(workspace, settings, toolchain.identity, *parts, units, reached)
    problem = ""
    try:
        is_allowed = settings.plugin or not toolchain.needs_plugin
        if is_allowed and settings.objective == "time" and toolchain.plugin():
            builder = replace(builder, coverage=_coverage(session, builder, spots))
    except UnavailableError as error:
        problem = str(error)
    builder, notes = with_guests(builder, toolchain)
    if settings.train:  # A test suite may build programs of its own from the instrumented objects.
        builder = builder.trained_through(_real_build(session, toolchain, counters))
    return Target(toolchain, builder, skipped, spots, hot, unseen, problem, notes)


def _coverage(session: Session, builder: Builder, spots: HotSpots) -> Coverage:
    workspace, links = session.workspace, session.baseline.links
    sampled = {unit: spots.functions_of(unit) for unit in builder.reached}
    redirected = {name for link in links for name in redirected_symbols(linker_words(link.call))}
    names = {workspace.link_name(link.call) for link in links}
    return Coverage(replace(builder.trainer, is_confined=True), sampled, redirected, sorted(names))


def _is_named(session: Session, patterns: list[str], record: Record) -> bool:
    if not patterns:
        return False
    sources = source_of(record.unit), *member_sources(session.workspace, record)
    return any(matches(source, patterns) for source in sources)


def _skipped_units(
    session: Session, toolchain: Toolchain, compiles: list[Record]
) -> dict[str, str]:
    bootstrapped = bootstrapped_units(session.baseline.compiles)

    def reason(record: Record) -> str:
        if _is_named(session, session.settings.exclude, record):
            return "the settings exclude it"
        if identity(record.compiler) != toolchain.identity:
            return f"it is compiled by {identity(record.compiler)}"
        if not session.workspace.host(record.source or "").exists():
            return "the build deletes it"
        if record.unit in bootstrapped:
            return "the build compiles two versions of it"
        return reason_to_leave_alone(record.call)

    return {record.unit: why for record in compiles if record.unit and (why := reason(record))}


def _counted_spots(session: Session, trainer: Trainer, units: set[str]) -> HotSpots:
    try:
        counted = trainer.data_for(BASELINE, units, set())
    except TrialError as error:
        if session.settings.hot:
            return HotSpots(Counter(), "the settings")
        raise UserError(
            f"cannot find the hot code: perf is missing or not allowed, and with branch "
            f"counters {error}. Install perf, or name the hot sources with --hot."
        ) from error
    weights = {(u, name): n for u, c in counted.items() for name, n in c.by_function.items()}
    return HotSpots(Counter(weights), "branch counters")


def _chosen_by_user(session: Session, units: dict[str, Record]) -> dict[str, float]:
    objects = {unit: Path(record.kept_output or "") for unit, record in units.items()}
    defined = symbols.defined_functions(list(objects.values()))
    chosen: list[str] = []
    for name in session.settings.hot:
        matching = [unit for unit in units if _is_named(session, [name], units[unit])]
        defining = (u for u in units if name in symbols.demangled(sorted(defined[objects[u]])))
        if not (matching := matching or list(defining)):
            raise UserError(
                f"--hot {name} is neither a tunable source nor a function of the program that "
                f"the workload runs. Name one such as {source_of(min(units))}."
            )
        chosen += matching
    return dict.fromkeys(chosen, 1 / len(set(chosen)))

"""Measures what the report shows: the profile beside the hand recipes, and without each flag."""

import contextlib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from wt_build.build.artifact import Artifact, TrialError
from wt_build.build.records import compiler_seconds
from wt_build.constants import FEWEST_ROUNDS
from wt_build.core.decisions import BASELINE, Candidate
from wt_build.core.errors import UserError
from wt_build.core.profile import Profile, read_profiles
from wt_build.core.units import source_of
from wt_build.measure import profiler
from wt_build.measure.budget import Budget
from wt_build.measure.confirmation import Confirmation, judge
from wt_build.measure.racing import Race, Racer
from wt_build.measure.statistics import Speedup, speedup
from wt_build.pipeline.check import build_committed, profiles_for
from wt_build.pipeline.profile.calls import HotCall, hot_calls
from wt_build.pipeline.profile.target import Target, find_target
from wt_build.pipeline.record.session import Session, only_run, record
from wt_build.pipeline.result import Progress
from wt_build.pipeline.search.history import History, load_history
from wt_build.processes import CORES
from wt_build.search.recipes import by_hand, by_hand_for
from wt_build.search.space import separable_parts
from wt_build.settings import Settings
from wt_build.toolchain.machine import cpu_model
from wt_build.toolchain.symbols import demangled

OWN, CONTROL, TUNED = "The project's own flags", "The same again, as a control", "WarmTuner"
_MOST_ROUNDS, _MOST_FUNCTIONS, _BUILDING_SHARE = 40, 10, 0.65
_DRAWING_SECONDS, _LEAST_SHOWN_SHARE = 3, 0.01
_NO_TIME = "not built in time; give a larger --budget"


@dataclass
class Build:
    """`gain` is by the objective. `failure` says why there is none."""

    gain: Speedup | None = None
    size: float = 0.0
    compile_time: float = 0.0
    failure: str = ""


class HotFunction(NamedTuple):
    """`before` and `after` are its seconds in a run, where the profiler could tell."""

    name: str
    source: str
    share: float
    before: float | None = None
    after: float | None = None


@dataclass
class Review:
    """`contributions` compares the tuned build with itself less each part."""

    project: str
    settings: Settings
    compiler: str
    cpu: str
    history: History | None
    profile: Profile | None = None
    stale: list[str] = field(default_factory=list)
    confirmation: Confirmation | None = None
    builds: dict[str, Build] = field(default_factory=dict)
    contributions: dict[Candidate, Build] = field(default_factory=dict)
    # Each run's cost, or its time where the objective is size.
    costs: dict[str, list[float]] = field(default_factory=dict)
    # Each command, benchmark and guarded figure, where there are several.
    suite: list[tuple[str, Speedup]] = field(default_factory=list)
    own_bytes: int = 0
    own_compile_seconds: float = 0.0
    functions: list[HotFunction] = field(default_factory=list)
    calls: list[HotCall] = field(default_factory=list)


def _for_this_cpu(target: Target) -> dict[str, Candidate]:
    with contextlib.suppress(UserError):  # Not every target has -march=native.
        return by_hand_for(target.toolchain.instruction_sets("native", [])[0])
    return {}


def _suite(
    found: Confirmation, race: Race, own: Artifact, tuned: Artifact
) -> list[tuple[str, Speedup]]:
    before, after = (
        zip(*(run.figures for run in race.scores(each)), strict=True) for each in (own, tuned)
    )
    figures = [
        (old[0].name or f"Figure {number}", speedup(old, new))
        for number, (old, new) in enumerate(zip(before, after, strict=True), start=1)
    ]
    guards = [(f"Guard: {guard}", gain) for guard, gain in found.by_guard.items()]
    return [*found.by_command.items(), *(figures if figures[1:] else ()), *guards]


class _Reviewer:
    def __init__(self, session: Session, target: Target, review: Review) -> None:
        self._session = session
        self._target = target
        self._review = review
        self._baseline = baseline = session.baseline
        self._artifacts = {OWN: baseline.artifact, CONTROL: Artifact(baseline.artifact.files)}

    def add_committed(self, profiles: list[Profile]) -> None:
        review = self._review
        review.profile = profiles[0]
        try:
            build, review.stale = build_committed(self._session, profiles)
        except TrialError as error:
            review.builds[TUNED] = Build(failure=str(error))
            return
        added = compiler_seconds(build.records) - review.own_compile_seconds
        self._artifacts[TUNED] = replace(build.artifact, added_work=added)

    def _build(self, candidate: Candidate, is_recipe: bool) -> Artifact | str:
        budget = self._session.schedule.budget
        if budget.spent > _BUILDING_SHARE * budget.seconds:
            return _NO_TIME
        if not candidate:
            return self._baseline.artifact
        try:
            builder = self._target.builder
            return (builder.as_by_hand() if is_recipe else builder).build_uncapped(candidate)
        except TrialError as error:
            return error.reason

    def _build_all(self, candidates: list[Candidate], are_recipes: bool) -> list[Artifact | str]:
        with ThreadPoolExecutor(CORES) as pool:
            return list(pool.map(partial(self._build, is_recipe=are_recipes), candidates))

    def measure(self) -> None:
        review, baseline, session = self._review, self._baseline, self._session
        own, tuned = baseline.artifact, self._artifacts.get(TUNED)
        portable = by_hand(session.settings.objective)
        native = _for_this_cpu(self._target) if session.settings.objective == "time" else {}
        current = review.profile if tuned and not review.stale else None
        decisions = current.decisions if current else BASELINE
        parts = separable_parts(decisions, {})
        # Where time is short, the recipes for this CPU alone matter least.
        built = self._build_all(list(portable.values()), True)
        lessened = self._build_all([decisions - part for part in parts], False)
        built += self._build_all(list(native.values()), True)
        # Equal code is timed once, so that a flag which changes nothing shows exactly that.
        by_code = {v.code: v for v in (*built, *lessened, own, tuned) if isinstance(v, Artifact)}
        session.progress.stage("measuring")
        racer = Racer.of(baseline.workload, own, session.settings.seed)
        entered = list(dict.fromkeys([*self._artifacts.values(), *by_code.values()]))
        until = session.schedule.budget.end - _DRAWING_SECONDS
        race = racer.series(entered, FEWEST_ROUNDS, _MOST_ROUNDS, until)

        def compared(artifact: Artifact | str, with_tuned: bool) -> Build:
            if isinstance(artifact, str):
                return Build(failure=artifact)
            timed = artifact if artifact in race.times else by_code[artifact.code]
            pair = (timed, tuned) if with_tuned and tuned else (own, timed)
            if failure := race.failures.get(pair[0]) or race.failures.get(pair[1]):
                return Build(failure=str(failure))
            caps = baseline.caps
            gain = race.speedup(*pair)
            return Build(gain, caps.size_ratio(artifact), caps.compile_ratio(artifact))

        named = self._artifacts | dict(zip(portable | native, built, strict=True))
        review.builds |= {name: compared(artifact, False) for name, artifact in named.items()}
        review.contributions = {p: compared(v, True) for p, v in zip(parts, lessened, strict=True)}
        costs = race.seconds if session.settings.objective == "size" else race.times.__getitem__
        review.costs[OWN] = costs(own)
        if tuned and tuned not in race.failures:
            review.costs[TUNED] = costs(tuned)
            control = self._artifacts[CONTROL]
            review.confirmation = judge(own, baseline.workload, race, tuned, control, None)
            review.suite = _suite(review.confirmation, race, own, tuned)

    def add_functions(self) -> None:
        """Those that are hot before or after, since inlining moves time to the callers."""
        spots = self._target.spots
        weights = Counter({name: weight for (_, name), weight in spots.weights.most_common()[::-1]})
        sources = {name: source_of(unit) for (unit, name), _ in spots.weights.most_common()[::-1]}
        after: Counter[str] = Counter()
        if (tuned := self._artifacts.get(TUNED)) and spots.method == "perf":
            with contextlib.suppress(TrialError):
                samples = profiler.sample(
                    self._session.workspace, self._baseline.workload, tuned, False
                )
                after = profiler.by_function(samples, tuned)
        if after.pop("[unknown]", 0) > after.total():  # It is stripped.
            after.clear()
        hottest = [name for name, _ in (weights | after).most_common(_MOST_FUNCTIONS)]
        tick, total = profiler.seconds_of_sample(self._baseline.workload), spots.weights.total()
        for name, shown in zip(hottest, demangled(hottest), strict=True):
            if max(weights[name], after[name]) >= _LEAST_SHOWN_SHARE * total:
                seconds = (tick * weights[name], tick * after[name]) if after else ()
                share = spots.own_share * weights[name] / total
                self._review.functions.append(
                    HotFunction(shown, sources.get(name, ""), share, *seconds)
                )


def review_project(root: Path, settings: Settings, budget: Budget, progress: Progress) -> Review:
    stored = read_profiles(root)
    with only_run(root), record(root, settings, budget, progress) as session:
        progress.stage("finding the hot code")
        baseline = session.baseline
        target = find_target(session)
        compiler = target.toolchain.identity
        review = Review(root.name, settings, compiler, cpu_model(), load_history(root))
        review.own_bytes = baseline.artifact.size
        review.own_compile_seconds = compiler_seconds(baseline.records)
        review.calls = hot_calls(target)
        progress.stage("building the profile and the recipes")
        reviewer = _Reviewer(session, target, review)
        if profiles := profiles_for(stored, baseline):
            reviewer.add_committed(profiles)
        elif stored:
            review.stale = ["no profile in the lock fits this build's compiler and options"]
        reviewer.add_functions()
        reviewer.measure()
    return review

"""Measures what the report shows: the profile beside the hand recipes, and without each flag."""

import contextlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from wt_build.decisions import BASELINE, PROGRAM, Candidate, from_choices
from wt_build.errors import UserError
from wt_build.measure.statistics import Speedup
from wt_build.project.profile import Profile, read_profiles
from wt_build.project.records import compiler_seconds
from wt_build.project.settings import Settings
from wt_build.project.variant import TrialError, Variant
from wt_build.sandbox.runners import CORES
from wt_build.search.space import separable_parts
from wt_build.shim.units import source_of
from wt_build.toolchain import gcc
from wt_build.toolchain.symbols import demangled
from wt_build.tuning import verdict
from wt_build.tuning.budget import Budget
from wt_build.tuning.caps import compile_ratio, size_ratio
from wt_build.tuning.checking import build_committed, profiles_for
from wt_build.tuning.history import History, load_history
from wt_build.tuning.hot_calls import HotCall, hot_calls
from wt_build.tuning.result import Progress
from wt_build.tuning.schedule import FEWEST_ROUNDS
from wt_build.tuning.start import Session, opened
from wt_build.tuning.subject import Subject

OWN, CONTROL, TUNED = "The project's own flags", "The same again, as a control", "WarmTuner"
_O3, _LTO, _PGO = {"level": "3"}, {"lto": "on"}, {"pgo": "on"}
_RECIPES = {
    "-O3": _O3,
    "-O3, LTO, PGO": _O3 | _LTO | _PGO,
    "-O3, PGO": _O3 | _PGO,
    "-O3, LTO": _O3 | _LTO,
}
_SIZE_RECIPES = {"-O3": _O3, "-Os": {"level": "s"}, "-Os, LTO": {"level": "s"} | _LTO}
_MOST_ROUNDS, _MOST_FUNCTIONS, _BUILDING_SHARE = 40, 10, 0.65
_DRAWING_SECONDS = 3
_NO_TIME = "not built in time; give a larger --budget"


@dataclass
class Build:
    """`gain` is by the objective. `failure` says why there is none."""

    gain: Speedup | None = None
    size: float = 0.0
    compile_time: float = 0.0
    failure: str = ""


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
    confirmation: verdict.Confirmation | None = None
    builds: dict[str, Build] = field(default_factory=dict)
    contributions: dict[Candidate, Build] = field(default_factory=dict)
    seconds: dict[str, list[float]] = field(default_factory=dict)
    own_bytes: int = 0
    own_compile_seconds: float = 0.0
    # The function, its source and its share.
    functions: list[tuple[str, str, float]] = field(default_factory=list)
    calls: list[HotCall] = field(default_factory=list)


def _recipes(subject: Subject, settings: Settings) -> dict[str, Candidate]:
    recipes = dict(_SIZE_RECIPES if settings.objective == "size" else _RECIPES)
    if settings.objective != "size":
        with contextlib.suppress(UserError):  # Not every target has -march=native.
            native = gcc.cpu_choices(subject.compiler_path, "native")[0]
            recipes["-O3, -march=native (this CPU only)"] = _O3 | native
            recipes["-O3, -march=native, LTO, PGO (this CPU only)"] = _O3 | native | _LTO | _PGO
    return {name: from_choices(PROGRAM, choices) for name, choices in recipes.items()}


class _Reviewer:
    def __init__(self, session: Session, subject: Subject, review: Review) -> None:
        self._session = session
        self._subject = subject
        self._review = review
        self._baseline = baseline = session.baseline
        self._variants = {OWN: baseline.variant, CONTROL: Variant(baseline.variant.files)}

    def add_committed(self, profiles: list[Profile]) -> None:
        review = self._review
        review.profile = profiles[0]
        try:
            build, review.stale = build_committed(self._session, profiles)
        except TrialError as error:
            review.builds[TUNED] = Build(failure=str(error))
            return
        build.variant.added_work = compiler_seconds(build.records) - review.own_compile_seconds
        self._variants[TUNED] = build.variant

    def _build(self, candidate: Candidate, is_recipe: bool) -> Variant | str:
        budget = self._session.schedule.budget
        if budget.spent > _BUILDING_SHARE * budget.seconds:
            return _NO_TIME
        if not candidate:
            return self._baseline.variant
        try:
            return self._subject.build_uncapped(candidate, everywhere=is_recipe)
        except TrialError as error:
            return error.reason

    def _build_all(self, candidates: list[Candidate], are_recipes: bool) -> list[Variant | str]:
        with ThreadPoolExecutor(CORES) as pool:
            return list(pool.map(partial(self._build, is_recipe=are_recipes), candidates))

    def measure(self) -> None:
        review, baseline, session = self._review, self._baseline, self._session
        own, tuned = baseline.variant, self._variants.get(TUNED)
        recipes = _recipes(self._subject, session.settings)
        decisions = (
            review.profile.decisions if review.profile and tuned and not review.stale else BASELINE
        )
        parts = separable_parts(decisions, {})
        # Where time is short, the recipes for this CPU alone matter least.
        by_hand = self._build_all(list(recipes.values())[: len(_RECIPES)], True)
        lessened = self._build_all([decisions - part for part in parts], False)
        by_hand += self._build_all(list(recipes.values())[len(_RECIPES) :], True)
        # Equal code is timed once, so that a flag which changes nothing shows exactly that.
        by_code = {v.code: v for v in (*by_hand, *lessened, own, tuned) if isinstance(v, Variant)}
        session.progress.stage("measuring")
        racer = verdict.racer_for(baseline.workload, own, session.settings.seed)
        entered = list(dict.fromkeys([*self._variants.values(), *by_code.values()]))
        until = session.schedule.budget.end - _DRAWING_SECONDS
        race = racer.series(entered, FEWEST_ROUNDS, _MOST_ROUNDS, until)

        def compared(variant: Variant | str, with_tuned: bool) -> Build:
            if isinstance(variant, str):
                return Build(failure=variant)
            timed = variant if variant in race.times else by_code[variant.code]
            pair = (timed, tuned) if with_tuned and tuned else (own, timed)
            if failure := race.failures.get(pair[0]) or race.failures.get(pair[1]):
                return Build(failure=str(failure))
            return Build(
                race.speedup(*pair), size_ratio(baseline, variant), compile_ratio(baseline, variant)
            )

        named = self._variants | dict(zip(recipes, by_hand, strict=True))
        review.builds |= {name: compared(variant, False) for name, variant in named.items()}
        review.contributions = {p: compared(v, True) for p, v in zip(parts, lessened, strict=True)}
        review.seconds[OWN] = race.seconds(own)
        if tuned and tuned not in race.failures:
            review.seconds[TUNED] = race.seconds(tuned)
            review.confirmation = verdict.judge(
                baseline, race, tuned, self._variants[CONTROL], None
            )


def review_project(root: Path, settings: Settings, budget: Budget, progress: Progress) -> Review:
    stored = read_profiles(root)
    with opened(root, settings, budget, progress) as session:
        progress.stage("finding the hot code")
        baseline = session.baseline
        subject = Subject(session.workspace, settings, baseline)
        review = Review(root.name, settings, subject.compiler, gcc.cpu_model(), load_history(root))
        review.own_bytes = baseline.variant.size
        review.own_compile_seconds = compiler_seconds(baseline.records)
        hottest, total = (
            subject.spots.weights.most_common(_MOST_FUNCTIONS),
            subject.spots.weights.total(),
        )
        names = demangled([name for (_, name), _ in hottest])
        review.functions = [
            (name, source_of(unit), subject.spots.own_share * weight / total)
            for name, ((unit, _), weight) in zip(names, hottest, strict=True)
        ]
        review.calls = hot_calls(subject)
        progress.stage("building the profile and the recipes")
        reviewer = _Reviewer(session, subject, review)
        if profiles := profiles_for(stored, baseline):
            reviewer.add_committed(profiles)
        elif stored:
            review.stale = ["no profile in the lock fits this build's compiler and options"]
        reviewer.measure()
    return review

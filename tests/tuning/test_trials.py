"""Trials with real builds, in cases that a whole tuning would reach only by chance."""

import contextlib
import shutil
import time

import pytest
from support import MAIN, MAKEFILE, only

from wt_build.decisions import PROGRAM, Decision, unit_scope
from wt_build.measure.score import Score
from wt_build.project.builders import Replay
from wt_build.project.profile import write_profiles
from wt_build.project.settings import load_settings
from wt_build.project.variant import TrialError, Variant
from wt_build.search.trial import Trial
from wt_build.shim.units import source_of
from wt_build.tuning.baseline import built
from wt_build.tuning.budget import Budget
from wt_build.tuning.journal import Journal
from wt_build.tuning.schedule import OpenSchedule
from wt_build.tuning.subject import Subject
from wt_build.tuning.trials import Entrant, Trials

O3, LTO, PGO = (Decision(PROGRAM, *c) for c in (("level", "3"), ("lto", "on"), ("pgo", "on")))
RUNS_APP = 'run = "./app"'
SCALAR = Decision(PROGRAM, "tree-loop-vectorize", "off")


@contextlib.contextmanager
def trials_of(project, seconds=100, spent=0):
    settings = load_settings(project.root)
    with built(project.root, settings) as (workspace, baseline):
        subject = Subject(workspace, settings, baseline)
        schedule = OpenSchedule(Budget(seconds, time.monotonic() - spent), baseline)
        yield subject, Trials(subject, baseline, Journal(workspace.new_folder(), ""), schedule, 0)


def test_the_faster_line_leads_after_a_detour(project):
    slow, fast = frozenset([LTO, O3, SCALAR]), frozenset([O3])
    with trials_of(project.with_program(RUNS_APP)) as (_, trials):
        trials.start_from(slow)
        with trials.detour(slow - {LTO}):
            assert trials.leader.candidate == slow - {LTO}
            trials.evaluate([Trial(fast)])
        assert trials.leader.candidate == fast
        with trials.detour(frozenset()):
            assert not trials.leader.candidate
        with trials.detour(slow):
            assert trials.leader.candidate == slow
        assert trials.leader.candidate == trials.history().decisions[-1] == fast


def test_a_duel_at_the_deadline_is_not_cut_to_two_rounds(project):
    with trials_of(project.with_program(RUNS_APP), 10_000, spent=10_000) as (subject, trials):
        _, variant = subject.build(frozenset([O3]))
        assert not trials.has_time()
        assert len(trials._duel(Entrant(Trial(frozenset([O3])), variant)).times[variant]) > 2


def test_a_leader_that_goes_wrong_late_gives_way_to_the_next_best(project, monkeypatch):
    first, second, third = ({O3}, {O3, LTO}, {O3, Decision(PROGRAM, "unroll-loops", "on")})
    with trials_of(project.with_program(RUNS_APP)) as (subject, trials):
        costs = {subject.build(frozenset(first))[1].code: 0.5}
        costs[broken := subject.build(frozenset(second))[1].code] = 0.2
        costs[subject.build(frozenset(third))[1].code] = 0.7

        def simulated(variant):
            if (cost := costs.get(variant.code, 1.0)) is None:
                raise TrialError("wrong output")
            return Score.of(cost, (cost,), cost)

        monkeypatch.setattr(trials._racer, "_run", simulated)
        trials.evaluate([Trial(frozenset(first)), Trial(frozenset(second))])
        assert trials.leader.candidate == second
        trials._best_ratios *= 5  # Enough that the baseline no longer runs beside the leader.
        costs[broken] = None
        (last,) = trials.evaluate([Trial(frozenset(third))])
        assert (trials.leader.candidate, last.speedup) == (first, pytest.approx(1 / 0.7))
        trials.reject_leader(TrialError("--test failed"))
        assert trials.champion().trial.candidate == third
        trials.reject_leader(TrialError("--test failed"))
        assert trials.champion().profile is None


def test_the_ordinary_build_leaves_pgo_out_of_a_spared_unit(project):
    with trials_of(project.with_program(RUNS_APP)) as (subject, _):
        (hot,) = subject.hot
        candidate = frozenset([PGO, Decision(unit_scope(hot), "without-pgo", "on")])
        profile, variant = subject.build(candidate)
        assert [source_of(n) for n, unit in profile.units.items() if unit.pgo_data] == ["main.c"]
        assert variant.code != subject.build(frozenset([PGO]))[1].code
        profile.products = {"app": next(iter(variant.product_code.values()))}
        write_profiles(project.root, [profile])
    assert not project.run("make -s CC=wt-cc", env={"WARMTUNER": "strict"}).stderr
    assert project.is_measured("app")
    assert "without PGO" in project.run("warmtuner show").stdout


def test_pgo_data_serves_every_candidate_with_the_same_early_choices(project):
    with trials_of(project.with_program(RUNS_APP)) as (subject, _):
        (hot,) = subject.hot
        early, late = (Decision(unit_scope(hot), name, "off") for name in ("tree-fre", "gcse"))

        def data(*made, retrain=()):
            return subject.profile(frozenset([PGO, *made]), frozenset(retrain)).units[hot].pgo_data

        assert data() == data(late) != data(early, retrain=[hot]) == data(early, late)


def test_pgo_is_kept_to_the_hot_units_where_the_rest_is_slow_to_compile(project):
    with trials_of(project.with_program(RUNS_APP)) as (subject, _):
        (cold,) = subject.units.keys() - subject.hot.keys()
        subject.units[cold].seconds = 1000
        for candidate, expected in (({PGO}, subject.hot), ({PGO, LTO}, subject.units)):
            profile, _ = subject.build(frozenset(candidate))
            assert {name for name, unit in profile.units.items() if unit.pgo_data} == set(expected)


@pytest.mark.parametrize("can_be_replayed", [True, False])
def test_a_program_with_threads_is_trained_with_atomic_counters(project, can_be_replayed):
    starting = "#include <pthread.h>\nvoid *start = pthread_create;\n"
    editing = "" if can_be_replayed else "\tobjcopy --set-section-alignment .text=4096 hot.o\n"
    makefile = MAKEFILE.replace("hot.o\n", f"hot.o\n{editing}", 1)
    project.with_program(RUNS_APP).write({"main.c": starting + MAIN, "Makefile": makefile})
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", project.spy().env["PATH"])
        with trials_of(project) as (subject, _):
            assert isinstance(subject.builder, Replay) == can_be_replayed
            subject.build(frozenset([PGO]))
    trainings = [call for call in project.calls() if "-fprofile-generate=" in str(call)]
    assert trainings
    assert all("-fprofile-update=prefer-atomic" in call for call in trainings)


def test_a_run_is_given_up_when_its_patience_ends(project):
    with built(project.root, load_settings(project.with_program(RUNS_APP).root)) as (_, own):
        with pytest.raises(TrialError, match="ran too long"):
            own.workload.time(Variant(own.variant.files, patience=0.001))
        assert own.workload.time(own.variant) > 0


def test_a_build_that_compiles_two_versions_of_a_source_is_tuned(project):
    bootstrap = """
app: table.o
table.o: table.c
\techo 0 > table.h && $(CC) $(CFLAGS) -c table.c
\techo 7 > table.h && $(CC) $(CFLAGS) -c table.c
"""
    project.with_program(only("level", "lto") + "pin = { lto = true }\n")
    makefile = MAKEFILE.replace("$@ main.o", "$@ table.o main.o") + bootstrap
    project.write({"Makefile": makefile, "table.c": 'int table =\n#include "table.h"\n;\n'})
    result = project.tune()
    assert result["outcome"] == "tuned", result
    assert "warmtuner:" not in project.run(result["rebuild"]).stderr
    assert project.is_measured("app")


@pytest.mark.parametrize("trains", [True, False])
def test_a_slow_unit_is_tuned_whether_or_not_its_head_start_works(project, trains):
    project.with_program(only("level", "pgo"))
    # Only its first compile is slow, which is the one that is recorded.
    first = 'case "$*" in *hot.o*) mkdir "$0.once" 2> /dev/null && sleep 2; esac'
    project.tool("as", f'{first}; exec {shutil.which("as")} "$@"')
    if not trains:
        leaving = MAIN.replace("return 0;", "fflush(stdout); _Exit(0);")
        project.write({"main.c": leaving})
    result = project.tune()
    assert result["outcome"] == "tuned", result
    assert any("PGO was left out" in note for note in result["notes"]) != trains
    project.run(result["rebuild"])
    assert project.is_measured("app")

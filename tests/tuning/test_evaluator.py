"""Who leads, with a fake clock and simulated timings."""

import pytest
from synthetic import UNITS, SimulatedBench

from wt_build.build.artifact import TrialError
from wt_build.core.decisions import PROGRAM, Decision
from wt_build.measure.budget import Budget
from wt_build.measure.schedule import Costs, Schedule
from wt_build.search.trial import Trial

PLAIN = frozenset([Decision(PROGRAM, "level", "3")])
LINKED = PLAIN | {Decision(PROGRAM, "lto", "on")}
SAMPLED = LINKED | {Decision(UNITS[0], "web", "on")}
UNROLLED = PLAIN | {Decision(PROGRAM, "unroll-loops", "on")}


def bench_of(speedups, **options):
    def truth(candidate):
        if speedups[candidate] is None:
            raise TrialError("wrong output")
        return speedups[candidate]

    return SimulatedBench(truth, **options)


def evaluate(evaluator, *candidates):
    return evaluator.evaluate([Trial(candidate) for candidate in candidates])


@pytest.mark.parametrize("earlier_races", [0, 5])
def test_an_incumbent_that_goes_wrong_late_gives_way_to_the_next_best(earlier_races):
    idle = [frozenset([Decision(UNITS[0], "tracer", str(n))]) for n in range(earlier_races)]
    speedups = {PLAIN: 2, LINKED: 5, UNROLLED: 1.5} | dict.fromkeys(idle, 1)
    evaluator = bench_of(speedups).evaluator(100)
    evaluate(evaluator, PLAIN, LINKED)
    for candidate in idle:  # After these, the baseline no longer runs beside the incumbent.
        evaluate(evaluator, candidate)
    assert evaluator.incumbent.candidate == LINKED
    speedups[LINKED] = None
    (last,) = evaluate(evaluator, UNROLLED)
    assert (evaluator.incumbent.candidate, last.speedup) == (PLAIN, pytest.approx(1.5))
    assert evaluator.log.rejected == {"wrong output": 1}


@pytest.mark.parametrize(
    ("is_last_chance", "order"),
    [(False, [LINKED, PLAIN, UNROLLED]), (True, [PLAIN, UNROLLED, LINKED])],
)
def test_finalists_follow_each_other_down_to_the_baseline(is_last_chance, order):
    evaluator = bench_of({SAMPLED: 6, LINKED: 5, PLAIN: 2, UNROLLED: 1.5}).evaluator(100)
    evaluate(evaluator, SAMPLED, *order)
    for expected in [*order, frozenset()]:
        evaluator.reject_incumbent(TrialError("--test failed"), is_last_chance)
        assert evaluator.incumbent.candidate == expected


def test_challengers_that_fail_their_vetting_do_not_hide_a_sound_one():
    bench = bench_of({SAMPLED: 6, LINKED: 5, PLAIN: 2})
    bench.unfit = {SAMPLED, LINKED}
    evaluate(evaluator := bench.evaluator(100), SAMPLED, LINKED, PLAIN)
    assert evaluator.incumbent.candidate == PLAIN


def test_code_is_timed_once():
    evaluator = bench_of({PLAIN: 0.5}).evaluator(100)
    (first,), (again,) = evaluate(evaluator, PLAIN), evaluate(evaluator, PLAIN)
    assert first.runs > again.runs == 0
    assert first.speedup == again.speedup


@pytest.mark.parametrize(("challenger", "winner"), [(2.001, PLAIN), (3, LINKED)])
def test_a_stored_profile_stays_unless_it_is_beaten_in_fresh_runs(challenger, winner):
    speedups = {PLAIN: 2, LINKED: 4}
    evaluator = (bench := bench_of(speedups)).evaluator(100)
    stored = evaluator.start_from(PLAIN, bench.build(PLAIN))
    evaluate(evaluator, LINKED)
    speedups[LINKED] = challenger  # It was lucky in the search.
    evaluator.give_way_to(stored)
    assert evaluator.incumbent.candidate == winner


def test_the_search_leaves_time_to_verify_its_winner():
    evaluator = (bench := bench_of({PLAIN: 2})).evaluator(100, ships=True, build_seconds=20)
    assert 70 < evaluator.time_left() < 78
    bench.now += 77
    assert evaluate(evaluator, PLAIN) == []


def test_noise_seldom_unseats_a_faster_incumbent():
    def winner(seed):
        evaluator = bench_of({PLAIN: 2, LINKED: 1.9}, noise=0.03, seed=seed).evaluator(100)
        evaluator.start_from(PLAIN)
        evaluate(evaluator, LINKED)
        return evaluator.incumbent.candidate

    assert [winner(seed) for seed in range(50)].count(PLAIN) >= 49


def test_one_slow_run_does_not_cost_a_build_that_took_long():
    runs = iter([0.7])
    evaluator = SimulatedBench(lambda candidate: next(runs, 1.2)).evaluator(100)
    evaluate(evaluator, LINKED)
    assert evaluator.incumbent.candidate == LINKED


def test_noise_seldom_takes_a_useful_part_from_a_recipe():
    def is_simplified(seed):
        evaluator = bench_of({PLAIN: 1.94, LINKED: 2}, noise=0.15, seed=seed).evaluator(100)
        evaluator.start_from(LINKED)
        return evaluator.settle_for(PLAIN)

    assert sum(map(is_simplified, range(50))) <= 3


def test_a_noisy_machine_keeps_more_time_for_the_confirmation():
    def kept(noise):
        schedule = Schedule(Budget(240, 0), Costs(0.7, 40, 80))
        schedule.expect(0.17, noise)
        return schedule.confirming_seconds

    assert kept(0.02) < 30 < 59 < kept(0.25) <= 60


def test_a_duel_at_the_deadline_is_not_cut_to_two_rounds():
    schedule = (bench := bench_of({PLAIN: 2})).evaluator(100)._schedule
    challenger, bench.now = bench.build(PLAIN), 100
    race = bench.racer.duel(bench.baseline, challenger, schedule.end_of_duel(100))
    assert len(race.times[challenger]) > 2

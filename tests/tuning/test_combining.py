"""Joined gains, the search without LTO, and the choice of PGO by unit."""

import math
from dataclasses import replace

from synthetic import UNITS, ExactEvaluator, whole_space

from wt_build.decisions import BASELINE, PROGRAM, Decision
from wt_build.search.grpo import Learner
from wt_build.search.opening import retuning_step
from wt_build.search.strategy import search
from wt_build.shim.options import BEFORE_COUNTING

LTO, PGO = (Decision(PROGRAM, name, "on") for name in ("lto", "pgo"))


def searched(lto_cost, **more):
    def truth(candidate):
        return math.exp(0.1 * (LTO in candidate) + 0.001 * len(candidate))

    space = replace(whole_space(), cost=lambda centre, scope: lto_cost ** (LTO in centre), **more)
    evaluator = ExactEvaluator(truth, 150)
    search(space, Learner(space, {}, 0), evaluator, [], [])
    return evaluator, [LTO in trial.candidate for trial in evaluator.asked if trial.scope]


def test_samples_go_without_costly_lto_at_first_and_their_gains_come_back_to_it():
    evaluator, with_lto = searched(10)
    assert with_lto == sorted(with_lto)
    assert 0.4 < with_lto.count(False) / len(with_lto) < 0.8
    found = max((t for t in evaluator.asked if LTO not in t.candidate), key=lambda t: t.speedup)
    assert found.candidate | {LTO} in [trial.candidate for trial in evaluator.asked]
    assert LTO in evaluator.leader.candidate


def test_cheap_or_pinned_lto_stays():
    assert all(searched(1.5)[1])
    assert all(searched(10, pinned={"lto": "on"})[1])


def test_a_unit_that_pgo_harms_goes_without_it_even_where_pgo_loses_overall():
    spared = Decision(UNITS[1], "without-pgo", "on")
    evaluator = ExactEvaluator(lambda c: 1 + (PGO in c) * (0.1 - 0.2 * (spared not in c)), 60)
    search(whole_space(), Learner(whole_space(), {}, 0), evaluator, [], [])
    assert {PGO, spared} <= evaluator.leader.candidate


def test_a_recipe_that_cannot_end_in_time_is_skipped():
    evaluator, _ = searched(100)
    assert not any(LTO in trial.candidate for trial in evaluator.asked)
    assert any(PGO in trial.candidate for trial in evaluator.asked)


class EdgeEvaluator(ExactEvaluator):
    def evaluate(self, trials):
        leader = self.leader
        for trial in super().evaluate(trials):
            trial.edge = math.log(trial.speedup / leader.speedup)
        return trials


def test_gains_of_one_group_in_two_units_are_put_together():
    evaluator = EdgeEvaluator(lambda c: 1.1 ** len({d.scope for d in c} - {PROGRAM}), 9)
    space = replace(whole_space(), shares=dict.fromkeys(UNITS, 0.5), has_recipes=False)
    search(space, Learner(space, {}, 0), evaluator, [], [])
    samples, joined = {t.candidate for t in evaluator.asked[:8]}, evaluator.asked[8].candidate
    assert {frozenset(d for d in joined if d.scope == unit) for unit in UNITS} <= samples


def test_under_pgo_samples_seldom_need_new_data():
    def count(centre):
        learner = Learner(whole_space(), {}, 0)
        samples = (s for _ in range(30) for s in learner.sample_group(centre, set()))
        return sum(d.option in BEFORE_COUNTING for s in samples for d in s.candidate)

    assert 0 < count(frozenset([PGO])) < count(BASELINE) / 3


def test_the_piecewise_tuning_is_tried_on_the_leader_unless_it_is_ruled_out():
    space, leader = whole_space(), frozenset([PGO, Decision(UNITS[0], "web", "on")])
    assert retuning_step(space).wave(leader) == [leader | {Decision(PROGRAM, "tune", "skylake")}]
    assert not retuning_step(replace(space, pinned={"tune": "generic"})).wave(leader)


def test_joined_gains_keep_what_is_pinned():
    evaluator = EdgeEvaluator(lambda c: 1.1 if c else 1.0, 30)
    baseline, evaluate = evaluator.leader, evaluator.evaluate

    def without_promoting(trials):
        finished, evaluator.leader = evaluate(trials), baseline
        return finished

    evaluator.evaluate = without_promoting
    space = replace(whole_space(), pinned={"lto": "on"})
    search(space, Learner(space, {}, 0), evaluator, [], [])
    assert all(LTO in trial.candidate for trial in evaluator.asked)

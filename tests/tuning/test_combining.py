"""The surrogate, the search without LTO, and the choice of PGO by unit."""

import math
from dataclasses import replace

from synthetic import UNITS, ExactEvaluator, whole_space

from wt_build.decisions import BASELINE, PROGRAM, Decision
from wt_build.search.grpo import Learner
from wt_build.search.strategy import search
from wt_build.search.surrogate import Surrogate
from wt_build.search.trial import Trial

LTO, PGO = (Decision(PROGRAM, name, "on") for name in ("lto", "pgo"))
WEB, TRACER, GCSE, PEEL = (
    Decision(UNITS[0], name, "on") for name in ("web", "tracer", "gcse", "peel-loops")
)


def taught(edges, idle=()):
    surrogate = Surrogate(whole_space())
    trials = [
        Trial(frozenset(made), scope=UNITS[0], edge=edge, noise=0.003) for made, edge in edges
    ]
    surrogate.learn(trials, set(idle))
    return surrogate


def test_a_runner_up_is_blended_into_the_new_leader_less_its_harmful_part():
    surrogate = taught([([WEB], 0.08), ([TRACER, GCSE], 0.04), ([GCSE], -0.04), ([PEEL], -0.02)])
    assert next(iter(surrogate.blends(frozenset([WEB])).items())) == ({WEB, TRACER}, UNITS[0])


def test_nothing_is_blended_from_losses_or_from_idle_choices():
    assert not taught([([WEB], -0.03), ([TRACER], -0.2), ([GCSE], -0.03)]).blends(BASELINE)
    surrogate = taught([([WEB, GCSE], 0.1), ([PEEL], 0.0)], idle=[GCSE])
    assert next(iter(surrogate.blends(BASELINE))) == {WEB}


def test_screened_samples_avoid_what_did_harm():
    def count(expected):
        learner = Learner(whole_space(), {}, 0)
        samples = (s for _ in range(30) for s in learner.sample_group(BASELINE, set(), expected))
        return sum(harmful in sample.candidate for sample in samples)

    harmful = Decision(UNITS[0], "unroll-loops", "on")
    surrogate = taught([([harmful], -0.2), ([WEB], 0.0)])
    assert count(surrogate.expected) < count(lambda candidate: 0.0) / 4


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

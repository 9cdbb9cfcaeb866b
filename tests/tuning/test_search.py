"""The search and the statistics, on objectives whose truth is known."""

import math
import random
import statistics

import pytest
from synthetic import UNITS, SimulatedBench, searched, whole_space

from wt_build.core.decisions import BASELINE, PROGRAM, Decision
from wt_build.measure.confirmation import Confirmation
from wt_build.measure.racing import Racer
from wt_build.measure.statistics import speedup
from wt_build.search.grpo import FAILURE_REWARD, Hyperparameters, Learner
from wt_build.search.shrinking import shrink

FACTS, GROUP_SIZE = {}, Hyperparameters().group_size


def objective(seed):
    """A few choices help by 2 to 6%, more of them hurt, and most do nothing."""
    rng = random.Random(seed)
    choices = [(n, v) for n, vs in whole_space().moves(BASELINE, UNITS[0]).items() for v in vs]
    effects = {
        c: rng.uniform(0.02, 0.06) * rng.choice([1, -1, -1]) for c in rng.sample(choices, 45)
    }
    return lambda candidate: math.exp(sum(effects.get(d[1:], 0) for d in candidate))


def late_quality(seed, settings):
    """The true speedup of the last 24 of 96 samples, each timed with 2% noise."""
    truth, noise = objective(seed), random.Random(seed)
    learner, seen = Learner(whole_space(), FACTS, seed, settings=settings), []
    for _ in range(12):
        group = learner.sample_group(BASELINE, set())
        assert len(group) == GROUP_SIZE
        seen += [truth(sample.candidate) for sample in group]
        learner.update(BASELINE, group, [s * noise.gauss(1, 0.02) for s in seen[-GROUP_SIZE:]])
    return statistics.mean(seen[-24:])


def test_updates_clearly_beat_the_frozen_policy_within_100_trials():
    frozen = Hyperparameters(step_size=0)
    gains = [late_quality(s, Hyperparameters()) - late_quality(s, frozen) for s in range(6)]
    assert min(gains) > 0.02
    assert statistics.mean(gains) > 0.06


def late_failures(seed, settings):
    learner, failed = Learner(whole_space(), FACTS, seed, settings=settings), []
    for _ in range(12):
        group = learner.sample_group(BASELINE, set())
        failed += [any(d.option == "unroll-loops" for d in s[1]) for s in group]
        learner.update(BASELINE, group, [FAILURE_REWARD if f else 1.0 for f in failed[-8:]])
    return sum(failed[-32:])


def test_a_failing_choice_becomes_rare():
    learning = sum(late_failures(seed, Hyperparameters()) for seed in range(12))
    assert learning < sum(late_failures(s, Hyperparameters(step_size=0)) for s in range(12)) / 2


@pytest.mark.parametrize("algorithm", ["ppo", "reinforce"])
def test_the_rival_updates_learn_from_failures_too(algorithm):
    rival, frozen = Hyperparameters(algorithm=algorithm), Hyperparameters(step_size=0)
    learning = sum(late_failures(seed, rival) for seed in range(3))
    assert learning < sum(late_failures(seed, frozen) for seed in range(3))


def test_a_sample_changes_one_scope_and_is_seeded():
    centre = frozenset([Decision(PROGRAM, "pgo", "on"), Decision(UNITS[1], "tracer", "on")])
    groups = [Learner(whole_space(), FACTS, 3).sample_group(centre, set()) for _ in range(2)]
    assert groups[0] == groups[1]
    for scope, candidate in groups[0]:
        assert {decision.scope for decision in candidate ^ centre} == {scope}
        assert Decision(PROGRAM, "pgo", "on") in candidate


def test_search_repeats_nothing_and_shrinks_to_what_matters():
    truth = objective(1)
    first = searched(truth, 50)
    second = searched(truth, 50, earlier=first.log.trials, seeds=[first.incumbent.candidate])
    asked = [trial.candidate for trial in first.log.trials + second.log.trials[1:]]
    assert len(set(asked)) == len(asked)
    before, shrinking = second.incumbent.candidate, SimulatedBench(truth).evaluator(1000)
    shrinking.start_from(before)
    shrink(whole_space(), shrinking)
    assert truth(shrinking.incumbent.candidate) >= truth(before) - 1e-9 > 1.1
    assert shrinking.incumbent.candidate < before
    assert all(truth([decision]) > 1 for decision in shrinking.incumbent.candidate)


def test_a_crowd_of_idle_flags_goes_in_few_builds():
    space, useful = whole_space(), Decision(UNITS[0], "web", "on")
    idle = [Decision(UNITS[0], n, v[0]) for n, v in space.moves(BASELINE, UNITS[0]).items()][:23]
    evaluator = (bench := SimulatedBench(lambda c: 1 + (useful in c))).evaluator(1000)
    evaluator.start_from(frozenset([useful, *idle]))
    shrink(space, evaluator)
    assert evaluator.incumbent.candidate == {useful}
    assert (
        len([c for c in bench.built if c not in (t.candidate for t in evaluator.log.incumbents)])
        < 15
    )


def noisy_runs(rng, seconds, count):
    return [
        seconds * rng.gauss(1, 0.02) * (1 + (rng.random() < 0.1) * rng.random())
        for _ in range(count)
    ]


@pytest.mark.parametrize("pairs", [6, 30])
def test_intervals_cover_the_truth_and_equal_code_rarely_passes(pairs):
    rng, covered, passed = random.Random(0), 0, 0
    for _ in range(400):
        base, same, control, faster = (noisy_runs(rng, s, pairs) for s in (1, 1, 1, 1 / 1.1))
        covered += (found := speedup(base, faster)).low < 1.1 < found.high
        passed += not Confirmation(speedup(base, same), speedup(base, control), None).objection
    assert covered >= 0.92 * 400
    assert passed <= 0.02 * 400


def test_losers_are_dropped_after_a_run_or_two():
    rng = random.Random(0)
    seconds = {"base": 1.3, "incumbent": 1.0, "slow": 1.2, "fast": 0.9}
    racer = Racer(lambda name, timeout: seconds[name] * rng.gauss(1, 0.01), 0)
    race = racer.successive_halving("base", "incumbent", {"slow": 9, "fast": 9}, math.inf)
    assert len(race.times["slow"]) == len(race.times["base"]) == 1 < len(race.times["fast"])
    assert racer.is_win(racer.duel("incumbent", "fast", math.inf), "incumbent", "fast")
    assert not racer.is_win(racer.duel("incumbent", "slow", math.inf), "incumbent", "slow")

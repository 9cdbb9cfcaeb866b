"""The order of recipes and samples."""

import math
from dataclasses import replace

from synthetic import UNITS, searched, whole_space

from wt_build.core.decisions import BASELINE, PROGRAM, Decision, guest_in, having, in_force
from wt_build.search import recipes
from wt_build.search.grpo import Learner

LTO, PGO = (Decision(PROGRAM, name, "on") for name in ("lto", "pgo"))
SKYLAKE = Decision(PROGRAM, "tune", "skylake")


def trials_where_lto_costs(seconds, **more):
    def truth(candidate):
        return math.exp(0.1 * (LTO in candidate) + 0.01 * len(candidate))

    space = replace(whole_space(), cost=lambda centre, scope: seconds ** (LTO in centre), **more)
    evaluator = searched(truth, 150, space)
    return evaluator, [LTO in trial.candidate for trial in evaluator.log.trials if trial.scope]


def test_lto_is_there_from_the_start():
    assert all(trials_where_lto_costs(10)[1])


def test_a_project_that_compiles_slowly_begins_with_the_usual_winner():
    space = replace(whole_space(), has_plugin=True, compiles_slowly=True)
    assert searched(lambda c: 1.0, 3, space).log.trials[0].candidate >= {LTO, PGO}


def test_a_recipe_that_cannot_end_in_time_is_skipped():
    trials = trials_where_lto_costs(100)[0].log.trials
    assert not any(LTO in trial.candidate for trial in trials)
    assert any(PGO in trial.candidate for trial in trials)


def test_under_pgo_samples_seldom_need_new_data():
    def count(centre):
        learner = Learner(whole_space(), {}, 0)
        samples = (s for _ in range(30) for s in learner.sample_group(centre, set()))
        return sum(len(having("counted", sample.candidate)) for sample in samples)

    assert 0 < count(frozenset([PGO])) < count(BASELINE) / 3


def test_the_piecewise_tuning_is_in_the_initial_design_unless_it_is_ruled_out():
    def tried(space):
        return any(SKYLAKE in t.candidate for t in searched(lambda c: 1.0, 10, space).log.trials)

    assert tried(whole_space())
    assert not tried(replace(whole_space(), pinned={"tune": "generic"}))


def test_every_trial_keeps_what_is_pinned_even_while_the_baseline_leads():
    evaluator = searched(lambda c: 0.9, 30, replace(whole_space(), pinned={"lto": "on"}))
    assert not evaluator.incumbent.candidate
    assert all(LTO in trial.candidate for trial in evaluator.log.trials)


def test_a_focused_search_samples_only_its_units():
    space = whole_space().focused_on([UNITS[1].removeprefix("unit:")])
    assert {trial.scope for trial in searched(lambda c: 1.0, 16, space).log.trials} == {UNITS[1]}


def test_newer_instructions_are_in_the_initial_design_whatever_their_odds():
    odds = recipes.UNTRAINED_ODDS | {"clones": {"v4": 0.02, "v3": 0.01, "": 0.97}}
    first = next(step for step in recipes.steps(whole_space(), odds) if step.changes)
    assert "v4" in [changes["clones"] for changes in first.changes]


def test_each_unit_ends_with_its_better_compiler():
    guest = Decision(PROGRAM, "compiler", "clang-19")

    def truth(candidate):
        first, second = (guest_in(in_force(candidate, unit)) for unit in UNITS)
        return (1.5 if first else 1) * (0.8 if second else 1)

    space = whole_space()
    values = {s: v | {"compiler": ["own", guest.value]} for s, v in space.values.items()}
    log = searched(truth, 120, replace(space, values=values)).log
    assert truth(log.incumbent.candidate) == 1.5
    assert guest not in log.best_without("guest")

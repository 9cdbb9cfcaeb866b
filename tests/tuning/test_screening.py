"""A sample for every hot scope in one build, on a simulated machine and on a real one."""

import math
from collections import Counter
from dataclasses import replace

import pytest
from support import HOT, MAIN, MAKEFILE, target_of
from synthetic import UNITS, searched, whole_space

from wt_build.build import cache
from wt_build.build.artifact import TrialError
from wt_build.core.decisions import (
    BASELINE,
    PROGRAM,
    Decision,
    from_choices,
    function_scope,
    having,
)
from wt_build.pipeline.search.bench import Bench
from wt_build.pipeline.search.credit import Profiled, credit_for
from wt_build.pipeline.search.evaluator import Evaluator
from wt_build.search.grpo import FAILURE_REWARD, Learner
from wt_build.search.trial import Trial

SHARES = {UNITS[0]: 0.7, UNITS[1]: 0.3}
RARE = [Decision(UNITS[0], "tree-sink", "on"), Decision(UNITS[1], "gcse-las", "on")]
JOINED = from_choices(PROGRAM, {"pgo": "on", "lto": "on"})
TWIN = (
    HOT.replace("work", "twin").replace("mix", "mix2").replace("from", "f2").replace("to[", "t2[")
)
TWIN = TWIN.replace("(to,", "(t2,")


def screened(truth, builds, seed=0):
    return searched(truth, builds, replace(whole_space(), screened=SHARES, has_recipes=False), seed)


def with_rare_gains(candidate):
    return 1 / sum(SHARES[d.scope] / (1.5 if d in candidate else 1) for d in RARE)


@pytest.mark.parametrize("seed", range(3))
def test_a_rare_gain_in_each_unit_is_found_and_bisected_to_itself(seed):
    log = screened(with_rare_gains, 150, seed).log
    assert log.incumbent.candidate == set(RARE)


def test_most_choices_get_their_turn_early():
    choices = {
        Decision(UNITS[0], n, v)
        for n, vs in whole_space().moves(BASELINE, UNITS[0]).items()
        for v in vs
    }
    tried = BASELINE.union(*(trial.candidate for trial in screened(lambda c: 1.0, 90).log.trials))
    assert len(choices & tried) > 0.85 * len(choices)


def test_a_screening_trial_holds_nothing_that_moves_time_between_scopes():
    trials = [trial for trial in screened(lambda c: 1.0, 30).log.trials if trial.scopes]
    assert len(trials) > 15
    assert not any(having("shifts", trial.candidate) for trial in trials)


def test_wrong_output_is_bisected_to_its_cause():
    culprit = Decision(UNITS[1], "unroll-loops", "on")

    def truth(candidate):
        if culprit in candidate:
            raise TrialError("wrong output")
        return 1.0

    failed = [trial.candidate for trial in screened(truth, 90).log.trials if trial.rejected]
    assert {culprit} in failed
    assert len(failed) - failed.index({culprit}) <= 2


def test_a_failure_does_not_hide_the_differences_in_its_group():
    def odds_after(rewards):
        learner = Learner(whole_space(), {}, 0)
        group = learner.sample_group(BASELINE, set())
        for _ in range(6):
            learner.update(BASELINE, group, rewards)
        later = [s.candidate for _ in range(40) for s in learner.sample_group(BASELINE, set())]
        return sum(len(candidate & group[0].candidate) for candidate in later)

    others = [1.0, 1.001, 0.999, 1.0, 1.002, 0.998]
    assert odds_after([1.03, *others, FAILURE_REWARD]) > 0.7 * odds_after([1.03, *others, 1.0])


def profiled(*counts):
    scopes = Counter({function_scope("a.c", f"f{n}"): count for n, count in enumerate(counts)})
    return Profiled.of(sum(counts), scopes)


def test_a_busy_moment_is_not_put_down_to_the_sample():
    before = [profiled(1600, 1000, 800, 600)] * 2
    after = [profiled(1200, 1500, 1200, 900)] * 2  # Half as slow again, but f0 takes half the time.
    gains = [credit_for(scope, before, after, 0.2).log_ratio for scope in before[0].scopes]
    assert gains == pytest.approx([math.log(2), 0, 0, 0])
    alone = credit_for(function_scope("a.c", "f0"), [profiled(4000)], [profiled(2000)], 0.2)
    assert alone.log_ratio == pytest.approx(math.log(2))


def test_a_function_that_was_inlined_has_gained_nothing():
    before, after = profiled(1600, 1000, 800, 600), profiled(1600, 1000, 1400, 0)
    assert credit_for(function_scope("a.c", "f3"), [before], [after], 0.02).log_ratio == 0


@pytest.fixture
def twins(project):
    main = MAIN.replace("return 0;", 'printf("%u\\n", twin(12000, 4000 + argc));')
    files = {"hot.c": HOT + TWIN, "main.c": "unsigned twin(int, int);\n" + main}
    project.with_program('run = "./app"\nhot = ["hot.c", "main.c"]\n').write(files)
    project.write({"Makefile": MAKEFILE + "CFLAGS += -g\n", ".warmtuner/.gitignore": "*"})
    return project


def test_the_profiler_credits_the_function_that_gained(twins):
    with target_of(twins) as (target, session):
        if target.spots.method != "perf":
            pytest.skip("perf is not allowed here")
        work, twin = (function_scope(next(iter(target.hot)), name) for name in ("work", "twin"))
        centre = from_choices(PROGRAM, {"level": "3"})
        changes = {Decision(work, "tree-loop-vectorize", "off"), Decision(twin, "tracer", "on")}
        evaluator = Evaluator(Bench(session, target, 0), session.schedule)
        evaluator.start_from(centre)
        (trial,) = evaluator.evaluate([Trial(centre | changes, centre=centre, scopes=(work, twin))])
    slowed, same = trial.credits
    assert (slowed.scope, same.scope) == (work, twin) and slowed.log_ratio < same.log_ratio
    assert [part.candidate - centre for part in trial.by_scope()] == [
        {d} for d in sorted(changes, reverse=True)
    ]


def test_only_what_changes_is_compiled_and_later_runs_compile_none_of_it(twins, monkeypatch):
    unrolled = JOINED | from_choices(PROGRAM, {"unroll-loops": "on"})

    def built():
        with target_of(twins) as (target, _):
            target.builder.build(JOINED)
            twins.calls()
            return target.builder.build(unrolled).code, str(twins.calls())

    monkeypatch.setenv("PATH", twins.spy().env["PATH"])
    code, calls = built()
    assert ("warmtuner-hot=" in calls, "warmtuner-rest=" in calls) == (True, False)
    assert built() == (code, "[]")
    for entry in (twins / ".warmtuner/builds").iterdir():
        entry.write_bytes(entry.read_bytes()[:-9])
    assert built()[0] == code
    twins.write({"hot.h": "unsigned work(int rounds, int size);\n#define UNUSED\n"})
    assert "warmtuner-hot=" in built()[1]


def test_the_cache_keeps_to_its_size(twins, monkeypatch):
    monkeypatch.setattr(cache, "MAX_CACHE_BYTES", 1 << 20)
    (folder := twins / ".warmtuner/builds").mkdir()
    (folder / "old").write_bytes(bytes(1 << 20))
    with target_of(twins) as (target, _):
        target.builder.build(JOINED)
    assert any(folder.iterdir()) and not (folder / "old").exists()

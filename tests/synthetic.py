"""A space, and a machine with a fake clock and simulated timings."""

import math
import random
from collections import Counter
from pathlib import Path

from wt_build.build.artifact import Artifact, TrialError
from wt_build.core.decisions import BASELINE, PROGRAM
from wt_build.core.options import all_options
from wt_build.core.profile import Profile
from wt_build.measure.budget import Budget
from wt_build.measure.measurement import Measurement
from wt_build.measure.racing import Racer
from wt_build.measure.schedule import Costs, Schedule
from wt_build.pipeline.search.credit import Profiled
from wt_build.pipeline.search.evaluator import Evaluator
from wt_build.pipeline.search.run import run_strategy
from wt_build.search.grpo import Learner
from wt_build.search.space import Space
from wt_build.search.strategy import PolicySearch

UNITS = ("unit:a.c@0", "unit:b.c@0")
RUN_SECONDS = 0.001


def whole_space():
    values = {name: o.values for name, o in all_options().items() if o.is_for("gcc")}
    values = {name: listed for name, listed in values.items() if listed != ["*"]}
    del values["fast-math"]
    switches = {name: "off" for name, listed in values.items() if listed == ["on", "off"]}
    return Space(
        dict.fromkeys((*UNITS, PROGRAM), values),
        {UNITS[0]: 0.7, UNITS[1]: 0.3, PROGRAM: 0.05},
        lambda scope, choices: switches | {"level": "2"},
    )


class SimulatedBench:
    """A build takes a second. `truth` gives a candidate's speedup, or raises TrialError."""

    def __init__(self, truth, noise=0.0, seed=0):
        self.truth, self.now, self.built, self.unfit = truth, 0.0, [], set()
        self._noise, self._random = noise, random.Random(seed)
        self.baseline = self._artifact(BASELINE, None)
        self.racer = Racer(self._run, seed, lambda: self.now)
        self.profiler = Racer(self._profile, seed, lambda: self.now)

    def _artifact(self, candidate, profile):
        artifact = Artifact({Path("app"): Path(f"/simulated/{len(self.built)}")}, profile=profile)
        vars(artifact)["code"] = repr(sorted(candidate))
        return artifact

    def _run(self, artifact, timeout):
        speedup = self.truth(artifact.profile.decisions) if artifact.profile else 1.0
        seconds = RUN_SECONDS / speedup * math.exp(self._random.gauss(0, self._noise))
        self.now += seconds
        return Measurement.of(seconds, (seconds,), seconds)

    def _profile(self, artifact, timeout):
        """Each unit gets the whole effect of its own decisions."""
        decisions = artifact.profile.decisions if artifact.profile else BASELINE
        total, scopes = self._run(artifact, timeout) / RUN_SECONDS, Counter()
        for unit, share in zip(UNITS, (0.7, 0.3), strict=True):
            without = 1 / self.truth(frozenset(d for d in decisions if d.scope != unit))
            scopes[unit] = round(1e5 * (share + total - without))
        return Profiled.of(1e5 * total, scopes)

    def timeout_beside(self, seconds):
        return math.inf

    def build(self, candidate):
        self.now += 1
        self.built.append(candidate)
        return self._artifact(candidate, Profile("", candidate, {}))

    def build_all(self, candidates, seconds_left):
        return {c: self.build(c) for n, c in enumerate(candidates) if seconds_left(n) > 1}

    def vet(self, artifact):
        if artifact.profile.decisions in self.unfit:
            raise TrialError("unfit")

    def evaluator(self, seconds, ships=False, build_seconds=1.0):
        budget = Budget(seconds, self.now, lambda: self.now)
        return Evaluator(self, Schedule(budget, Costs(RUN_SECONDS, build_seconds, 1.0), ships))


def searched(truth, seconds, space=None, seed=0, facts=None, warm=None, **more):
    """The evaluator, after a search of that many builds."""
    space, evaluator = space or whole_space(), SimulatedBench(truth).evaluator(seconds + 0.9)
    run_strategy(PolicySearch(space, Learner(space, facts or {}, seed, warm), **more), evaluator)
    return evaluator

"""A space and an evaluator that need no compiler."""

import contextlib

from wt_build.decisions import BASELINE, PROGRAM
from wt_build.search.space import Space
from wt_build.search.trial import Trial
from wt_build.shim.options import all_options

UNITS = ("unit:a.c@0", "unit:b.c@0")


def whole_space():
    values = {name: o.values for name, o in all_options().items() if o.values != ["*"]}
    del values["fast-math"]
    switches = {name: "off" for name, listed in values.items() if listed == ["on", "off"]}
    return Space(
        dict.fromkeys((*UNITS, PROGRAM), values),
        {UNITS[0]: 0.7, UNITS[1]: 0.3, PROGRAM: 0.05},
        lambda scope, choices: switches | {"level": "2"},
    )


class ExactEvaluator:
    def __init__(self, truth, trials):
        self.truth, self.left, self.asked = truth, trials, []
        self.leader = Trial(BASELINE, 1.0)

    def has_time(self):
        return self.left > 0

    def time_left(self):
        return self.left

    def evaluate(self, trials):
        self.left -= len(trials)
        for trial in trials:
            trial.speedup = self.truth(trial.candidate)
            self.asked.append(trial)
            self.leader = max(self.leader, trial, key=lambda t: t.speedup)
        return trials

    @contextlib.contextmanager
    def detour(self, candidate):
        kept, self.leader = self.leader, Trial(candidate, self.truth(candidate))
        yield
        self.leader = max(kept, self.leader, key=lambda t: t.speedup)

    def simplify(self, candidates):
        return [c for c in candidates if self.truth(c) >= self.leader.speedup - 1e-9]

    def settle_for(self, candidate):
        self.leader = Trial(candidate, self.truth(candidate))
        return True

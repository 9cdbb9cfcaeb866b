"""Each decision's share of a winner's gain."""

import math

import pytest

from wt_build.core.decisions import PROGRAM, Decision
from wt_build.search.log import TrialLog
from wt_build.search.shares import shares_of_gain
from wt_build.search.trial import Trial

O3, PGO = Decision(PROGRAM, "level", "3"), Decision(PROGRAM, "pgo", "on")
WEB, IDLE = Decision("unit:a.c", "web", "on"), Decision("unit:a.c", "gcse", "off")


def trial(log_speedup, *decisions):
    return Trial(frozenset(decisions), math.exp(log_speedup), code=repr(decisions))


def shares(log):
    return dict(shares_of_gain(log.incumbent.candidate, log))


def test_a_lead_goes_to_what_brought_it_and_stayed():
    log = TrialLog("own")
    for each in (trial(0.3, O3, PGO), trial(0.4, O3, PGO, WEB, IDLE), trial(0.4, O3, PGO, WEB)):
        log.promote(each)
    assert shares(log) == pytest.approx({frozenset([O3, PGO]): 0.75, frozenset([WEB]): 0.25})
    log.add_timing(trial(0.35, PGO, WEB))
    log.add_timing(trial(0.2, O3, WEB))
    assert [shares(log)[frozenset([d])] for d in (PGO, WEB, O3)] == pytest.approx([0.6, 0.25, 0.15])


def test_a_replaced_decision_hands_its_gain_on():
    log = TrialLog("own")
    for each in (trial(0.1, IDLE), trial(0.2, O3), trial(0.4, O3, WEB)):
        log.promote(each)
    assert shares(log) == pytest.approx({frozenset([O3]): 0.5, frozenset([WEB]): 0.5})

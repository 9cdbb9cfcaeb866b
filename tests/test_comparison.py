"""The side-by-side benchmark must not credit a wrong build, nor a later incumbent too early."""

from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def benchmarks_on_path(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")


def test_only_builds_with_the_same_status_output_and_files_are_timed(project, tmp_path):
    from comparison.stand import Stand

    builds = {
        "own": "echo 1; echo a > out",
        "same": "echo a > out; echo 1",
        "prints": "echo 2; echo a > out",
        "writes": "echo 1; echo b > out",
        "forgets": "echo 1",
        "fails": "echo 1; echo a > out; exit 3",
    }
    stand = Stand(project.root, tmp_path / "stand", ["app"])
    stand.reset()
    for name, script in builds.items():
        stand.keep(name, [project.write({name: f"#!/bin/sh\nsleep 0.01; {script}\n"}) / name])
    times = stand.time(list(builds), "./app", 3)
    assert {name: len(found) for name, found in times.items()} == {"own": 3, "same": 3}


def test_a_winner_that_is_wrong_on_the_second_input_gains_nothing():
    from comparison.figures import Figures
    from comparison.recipes import RECIPES

    times = dict.fromkeys(RECIPES, (2.0, 2.1, 1.9)) | {"early": (1.0, 1.1, 0.9)}
    entries = {"random": {"leaders": {"30": "early", "180": "late"}}}
    first = times | {"late": (0.5, 0.6, 0.4)}
    figures = Figures({"entries": entries, "first": first, "second": times}, 180)
    assert figures.is_wrong("random")
    assert figures.speedup("random") == 1
    assert figures.speedup("random", moment=30) == pytest.approx(2, 0.01)


def test_the_interval_of_a_mean_narrows_with_the_root_of_the_count():
    from comparison.figures import overall

    assert overall([[2.0, 1.0, 4.0]]) == pytest.approx([2, 1, 4])
    four = [[ratio, ratio / 4, ratio * 4] for ratio in (1.0, 4.0, 2.0, 2.0)]
    assert overall(four) == pytest.approx([2, 1, 4])


def test_shorter_budgets_are_read_off_one_run():
    from comparison.entries import O3, Choice, leaders_at_moments

    second, third = Choice("-O2"), Choice("-O1")
    found = leaders_at_moments(O3, [(31.0, second), (180.2, third)], 180)
    assert found == {30: O3, 60: second, 180: third}

"""Pretraining and checkpoints, on records whose truth is known."""

import gzip
import math
import pickle
import random
from dataclasses import replace

import pytest
import torch
from hypothesis import given, settings, strategies
from safetensors.torch import load_file, save_file
from synthetic import UNITS, searched, whole_space

from wt_build.core.decisions import BASELINE, PROGRAM, Decision, from_choices
from wt_build.core.errors import UserError
from wt_build.core.options import Option, all_options
from wt_build.learn.pretraining import Training, pretrain
from wt_build.learn.records import Batch, Record, RecordFolder, group_by_project
from wt_build.learn.tables import influence_rows, over_seeds
from wt_build.pretrained import checkpoint
from wt_build.pretrained.checkpoint import load_policy, save_policy
from wt_build.pretrained.header import HEADER_KEY, SHIPPED, locate
from wt_build.search.policy import MOVE, Question, WarmStart

PLAIN = Training(encoder="")
# What pays depends on a fact about the program. The table gives each of these its least weight.
PAYS = {
    0: {("web", "on"): 0.1, ("tree-fre", "on"): 0.06, ("pgo", "on"): 0.2},
    1: {("web", "on"): 0.1, ("gcse-sm", "on"): 0.06, ("pgo", "on"): -0.2},
}


def truth(kind):
    return lambda candidate: math.exp(sum(PAYS[kind].get(c, 0) for c in {d[1:] for d in candidate}))


def facts_of(kind):
    return {PROGRAM: {"loops": float(kind)}}


def batch_of(number, workload="", sources=()):
    kind, draw, space = number % 2, random.Random(number), whole_space()
    defaults = {PROGRAM: space.defaults(PROGRAM, {})}
    name = workload or f"project{number}"
    batch = Batch(name, 0, "gcc", "cpu", [*sources], "0", [], facts_of(kind), defaults)
    choices = [(n, v) for n, values in space.moves(BASELINE, UNITS[0]).items() for v in values]
    drawn = [("near", UNITS[0], dict(draw.sample(choices, 4))) for _ in range(200)]
    drawn += [("tuner", "", {"level": "3"} | more) for more in ({}, {"pgo": "on"}, {"lto": "on"})]
    for sampler, scope, chosen in drawn:
        changes = from_choices(scope or PROGRAM, chosen)
        log_ratio = math.log(truth(kind)(changes)) + draw.gauss(0, 0.005)
        batch.records.append(
            Record(sampler, 0, changes, scope, math.exp(log_ratio), log_ratio, 0.005)
        )
    return batch


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    batches = [batch_of(number) for number in range(16)]
    save_policy(*pretrain(batches, RecordFolder(folder), PLAIN), folder / "policy")
    return folder / "policy"


def searched_from(path, kind, seed, trials, told=None):
    warm = path and WarmStart(load_policy(path)[0])
    return searched(truth(kind), trials, None, seed, facts_of(kind if told is None else told), warm)


@pytest.mark.parametrize("kind", PAYS)
def test_a_warm_search_reaches_in_a_quarter_of_the_trials_what_a_cold_one_does(trained, kind):
    def reached(path, trials):
        return math.prod(
            truth(kind)(searched_from(path, kind, seed, trials).incumbent.candidate)
            for seed in range(4)
        )

    assert reached(trained, 20) >= reached(None, 80) - 1e-9 > 1.05 * reached(None, 20)


def test_the_opening_follows_the_facts_and_a_wrong_one_is_put_right(trained):
    def first_with_pgo(evaluator):
        return next(
            n for n, t in enumerate(evaluator.log.trials) if (PROGRAM, "pgo", "on") in t.candidate
        )

    assert first_with_pgo(searched_from(trained, 0, 0, 60)) < 4
    misled = searched_from(trained, 0, 0, 60, told=1)
    assert first_with_pgo(misled) > 4
    assert (PROGRAM, "pgo", "on") in misled.incumbent.candidate


def lifts(policy, kind=0):
    question = Question(MOVE, None, facts_of(kind)[PROGRAM], whole_space().defaults(PROGRAM, {}))
    rows = zip(policy.columns.items(), policy(policy.inputs([question]))[0].tolist(), strict=True)
    return {(n, v): row[i] - row[0] for (n, values), row in rows for i, v in enumerate(values)}


@pytest.mark.parametrize("weighting", ["equal", "credit"])
def test_every_weighting_finds_what_pays(tmp_path, weighting):
    training = replace(PLAIN, weighting=weighting, epochs=25)
    found = lifts(pretrain([batch_of(n) for n in range(8)], RecordFolder(tmp_path), training)[0])
    assert found["web", "on"] > max(0, found["tracer", "on"], found["ipa-pta", "on"])


def test_weights_go_by_name_when_the_table_changes(trained, monkeypatch):
    before, table = lifts(load_policy(trained)[0]), all_options()
    table["web"].values.reverse()
    later = {"new-pass": Option("new-pass", "switch", "1")} | dict(reversed(table.items()))
    monkeypatch.setattr(checkpoint, "all_options", lambda: later)
    after = lifts(load_policy(trained)[0])
    assert {choice: after[choice] for choice in before} == pytest.approx(before, abs=1e-3)
    assert after["new-pass", "on"] == 0
    del later["ipa-pta"]
    assert lifts(load_policy(trained)[0])["web", "on"] == pytest.approx(
        before["web", "on"], abs=0.3
    )


def test_the_shipped_policy_loads_and_needs_no_encoder(tmp_path):
    policy, header = load_policy(locate(SHIPPED, tmp_path))
    assert not header.encoder
    assert policy.shared.any()


class Explosive:
    def __reduce__(self):
        return exec, ("raise SystemExit",)


def test_bad_checkpoints_are_refused_by_name(trained, tmp_path):
    path, header, whole = tmp_path / "bad", {HEADER_KEY: '{"facts": ["loops"]}'}, load_file(trained)
    cases = [
        (lambda: None, "there is no policy file"),
        (lambda: path.write_bytes(pickle.dumps(Explosive())), "not a policy"),
        (lambda: path.write_bytes(trained.read_bytes()[:-9]), "damaged"),
        (lambda: save_file(whole, path), "not a policy"),
        (lambda: save_file(whole, path, {HEADER_KEY: '{"version": 2}'}), "newer release"),
        (lambda: save_file({"x": torch.ones(1)}, path, header), "missing or malformed"),
        (lambda: save_file({n: t * math.nan for n, t in whole.items()}, path, header), "malformed"),
    ]
    for make, message in cases:
        make()
        with pytest.raises(UserError, match=message):
            load_policy(path)


def test_projects_are_split_by_folder_and_by_shared_source():
    named = [("a/x", "1"), ("a/y", "2"), ("b", "3"), ("copy-of-a", "24"), ("c", "4")]
    groups = group_by_project([batch_of(0, *pair) for pair in named])
    assert {name: len(members) for name, members in groups.items()} == {"a": 4, "b": 1}


@settings(max_examples=25)
@given(strategies.text(min_size=1), strategies.text())
def test_records_come_back_as_they_went_in(tmp_path_factory, workload, unit):
    store = RecordFolder(tmp_path_factory.mktemp("records"))
    changes = frozenset([Decision(f"unit:{unit}", "web", "on")])
    batch = Batch(workload, 3, "gcc", "cpu", [], "0", [], {}, {})
    batch.records.append(Record("near", 0, changes, f"unit:{unit}", 1.5, 0.4, 0.01))
    store.add(batch)
    assert store.batches() == [batch]


@pytest.mark.parametrize(
    "data",
    [b"", b"plain", gzip.compress(b"[]", mtime=0), gzip.compress(b'{"version": 1}', mtime=0)],
)
def test_a_damaged_batch_is_named(tmp_path, data):
    (tmp_path / "one.json.gz").write_bytes(data)
    with pytest.raises(UserError, match=r"one\.json\.gz is damaged"):
        RecordFolder(tmp_path).batches()


def test_influence_recovers_the_true_effects():
    first, *others = influence_rows([batch_of(number) for number in range(6)])
    assert (first["choice"], first["faster"], first["slower"]) == ("web=on", 6, 0)
    assert first["best"][0] == pytest.approx(math.exp(0.1), abs=0.02)
    assert {row["choice"] for row in others[:2]} == {"tree-fre=on", "gcse-sm=on"}


def test_the_interval_comes_from_seeds_and_not_from_workloads():
    steady = {("a", 0): 1.0, ("a", 1): 1.0, ("b", 0): 4.0, ("b", 1): 4.0}
    assert over_seeds(steady) == pytest.approx([2, 2, 2])
    mean, low, high = over_seeds(steady | {("a", 1): 1.1})
    assert low < 2 < mean < high

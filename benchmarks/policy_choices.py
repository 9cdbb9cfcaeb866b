"""Compares ways to pretrain, without timing anything.

Each project is held out in turn, in five folds. Its searches are simulated from the effects that
its own records show, and its opening is looked up among the recipes that were measured.
"""

import argparse
import math
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from harness import once, print_table
from scipy import stats
from torch.nn.functional import softplus

from wt_build.core.decisions import PROGRAM
from wt_build.learn.effects import estimate_effects, observations
from wt_build.learn.examples import table_odds
from wt_build.learn.pretraining import Training, embedding_of, fit, gather_examples
from wt_build.learn.records import Batch, RecordFolder, group_by_project
from wt_build.search.policy import MOVE, RECIPE, Policy, Question

FOLDS, SEARCHES, GROUPS, GROUP_SIZE = 5, 200, 3, 8
ENCODERS = (
    "sentence-transformers/all-MiniLM-L6-v2",
    "intfloat/e5-small-v2",
    "FacebookAI/roberta-base",
)
_SHIPPED = Training()
_WITHOUT_FACTS = ("no compiler facts", "neither")
CHOICES = {
    "shipped": _SHIPPED,
    "the paper's: random records, equal weights": replace(
        _SHIPPED, samplers=("random",), weighting="equal"
    ),
    "sparse records, equal weights": replace(_SHIPPED, weighting="equal"),
    "with the random records too": replace(_SHIPPED, samplers=("near", "tuner", "random")),
    "tuner records alone": replace(_SHIPPED, samplers=("tuner",)),
    "no compiler facts": _SHIPPED,
    "no embedding": replace(_SHIPPED, encoder=""),
    "neither": replace(_SHIPPED, encoder=""),
} | {name: replace(_SHIPPED, encoder=name) for name in ENCODERS if name != _SHIPPED.encoder}


def simulated_gain(effects: np.ndarray, odds: np.ndarray) -> float:
    """The mean log speedup after a few groups, keeping each group's best if it gains."""
    random = np.random.default_rng(0)
    kept = np.zeros((SEARCHES, 1, len(effects)), bool)
    for _ in range(GROUPS):
        samples = kept | (random.random((SEARCHES, GROUP_SIZE, len(effects))) < odds / (1 + odds))
        samples = np.concatenate([kept, samples], axis=1)
        kept = samples[np.arange(SEARCHES), (samples @ effects).argmax(axis=1)][:, None]
    return float((kept @ effects).mean())


@torch.no_grad()
def scores(
    policy: Policy | None, batches: list[Batch], store: RecordFolder, encoder: str, boldness: float
) -> list[float]:
    """The hottest unit's simulated gain, the recipes' log-likelihood, and a sample's changes."""
    first, by_scope = batches[0], observations(batches, ["near"])
    scope = max(by_scope, key=lambda name: len(by_scope[name]))
    effects, table = estimate_effects(by_scope[scope]), table_odds()
    weights, likelihood = np.array([table[choice] for choice in effects]), math.nan
    if not policy:
        weights *= boldness
    else:
        embedding = embedding_of(first, store, encoder)
        places = [(MOVE, scope if scope in first.facts else PROGRAM), (RECIPE, PROGRAM)]
        asked = [
            Question(stage, embedding, first.facts[s], first.defaults[s]) for stage, s in places
        ]
        move, opening = policy(policy.inputs(asked))
        rows = dict(zip(policy.columns, (move - move[:, :1]).exp().tolist(), strict=True))
        weights *= [rows[name][policy.columns[name].index(value)] for name, value in effects]
        best = gather_examples(batches, store, Training("", ("tuner",)))[0]
        odds, pro, contra = (
            opening - opening[:, :1],
            policy.table(best.pro),
            policy.table(best.contra),
        )
        likelihood = -float((pro * softplus(-odds) + contra * softplus(odds)).sum())
    return [
        simulated_gain(np.array(list(effects.values())), weights),
        likelihood,
        (weights / (1 + weights)).sum(),
    ]


def cross_validate(
    store: RecordFolder, training: Training | None, boldness: float = 1, has_facts: bool = True
) -> dict[str, list[float]]:
    projects = [members for _, members in sorted(group_by_project(store.batches()).items())]
    examples = [
        gather_examples(members, store, training) if training else [] for members in projects
    ]
    if not has_facts:
        examples = [
            [x._replace(question=x.question._replace(facts={})) for x in own] for own in examples
        ]
    found = {}
    for fold in range(FOLDS):
        others = [x for number, own in enumerate(examples) if number % FOLDS != fold for x in own]
        policy, held_out = training and fit(others, training), defaultdict(list)
        for batch in (batch for members in projects[fold::FOLDS] for batch in members):
            held_out[batch.workload].append(batch)
        encoder = training.encoder if training else ""
        found |= {
            name: scores(policy, own, store, encoder, boldness) for name, own in held_out.items()
        }
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=Path, default=Path(__file__).parent / "records")
    store = RecordFolder(parser.parse_args().records)
    runs = {
        "untrained": partial(cross_validate, store, None),
        "untrained, three times the changes": partial(cross_validate, store, None, 3),
    } | {
        name: partial(cross_validate, store, training, 1, name not in _WITHOUT_FACTS)
        for name, training in CHOICES.items()
    }
    found = {name: once(f"policy-choices/{name.replace('/', '-')}", r) for name, r in runs.items()}
    rows = []
    for name, by_workload in found.items():
        gains, likelihoods, changes = np.array(list(by_workload.values())).T
        differences = gains - [found["shipped"][workload][0] for workload in by_workload]
        margin = stats.t.ppf(0.975, len(gains) - 1) * stats.sem(differences)
        against = f"{100 * differences.mean():+.2f} ± {100 * margin:.2f}"
        rows.append(
            [
                name,
                f"{math.exp(gains.mean()):.4f}",
                against,
                f"{-likelihoods.mean():.2f}",
                f"{changes.mean():.1f}",
            ]
        )
    print_table(
        ["Training", "After 24 samples", "Points against shipped", "Recipe loss", "Changes"], rows
    )


if __name__ == "__main__":
    main()

"""Compares ways to pretrain on held-out projects, by replaying their records. It times nothing.

A policy ranks each hot function's measured samples. It scores the best of the quarter that it would
have tried first, weighted by the function's share of the time.
"""

import argparse
import math
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
import torch
from function_texts import KINDS, texts_of
from harness import once, print_table
from scipy import stats

from wt_build.core.decisions import kind_of, place_of
from wt_build.learn.effects import Observation, observations
from wt_build.learn.examples import Example, table_odds
from wt_build.learn.pretraining import Training, embedding_of, fit, gather_examples
from wt_build.learn.records import Batch, RecordFolder, group_by_project
from wt_build.pretrained.encoder import Encoder
from wt_build.search.policy import MOVE, Policy

FOLDS, FEWEST_SAMPLES = 4, 4
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
UNTRAINED, NO_FACTS, SHIPPED = "untrained", "no facts", "facts (shipped)"
WHOLE_PROGRAM = "facts, and all the hot source"
CHOICES = (UNTRAINED, NO_FACTS, SHIPPED, WHOLE_PROGRAM, *(f"facts, and its {k}" for k in KINDS))


class Workload:
    """One program under one compiler."""

    def __init__(self, batches: list[Batch], store: RecordFolder, top: Path) -> None:
        self.name, self._first, self._store = batches[0].workload, batches[0], store
        self.examples = gather_examples(batches, store, Training(""))
        self.samples = {
            scope: seen
            for scope, seen in observations(batches, ["near"]).items()
            if kind_of(scope) == "function" and len(seen) >= FEWEST_SAMPLES
        }
        self._folder = top / self.name.removesuffix("-clang")
        self._facts = {scope: found for batch in batches for scope, found in batch.facts.items()}

    def share_of(self, function: str) -> float:
        return self._facts[function]["hottest function"]

    def _embeddings(self, choice: str) -> dict[str, torch.Tensor | None]:
        scopes = [example.scope for example in self.examples]
        if choice == WHOLE_PROGRAM:
            is_kept = self._store.code(self._first.code_digest) is not None
            found = embedding_of(self._first, self._store, ENCODER * is_kept)
            return dict.fromkeys(scopes, found)
        kind = choice.partition("its ")[2]
        if not (kind and self.samples):
            return {}
        symbols = {s: place_of(s)[1] for s in scopes if kind_of(s) == "function"}
        texts = once(f"texts/{self.name}", partial(texts_of, self._folder, {*symbols.values()}))
        embed = Encoder(ENCODER, self._store.embeddings).embed
        return {s: embed(texts[name][kind]) for s, name in symbols.items() if name in texts}

    def as_told(self, choice: str) -> list[Example]:
        embeddings, blank = self._embeddings(choice), {"facts": {}} if choice == NO_FACTS else {}
        return [
            x._replace(question=x.question._replace(embedding=embeddings.get(x.scope), **blank))
            for x in self.examples
        ]


@torch.no_grad()
def first_tried(policy: Policy | None, example: Example, seen: list[Observation]) -> list[float]:
    """The log speedups of the likeliest quarter."""
    log_odds = {choice: math.log(odds) for choice, odds in table_odds().items() if odds}
    if policy:
        (logits,) = policy(policy.inputs([example.question]))
        for (name, values), row in zip(policy.columns.items(), logits.tolist(), strict=True):
            for value, logit in zip(values, row, strict=False):
                log_odds[name, value] = log_odds.get((name, value), 0) + logit - row[0]
    seen = [(added, record) for added, record in seen if added and {*added} <= log_odds.keys()]
    ranked = sorted(seen, key=lambda each: -np.mean([log_odds[choice] for choice in each[0]]))
    return [record.log_ratio for _, record in ranked[: max(1, len(ranked) // 4)]] or [0.0]


def cross_validate(projects: list[list[Workload]], choice: str) -> list[list[float]]:
    """For each project, the gain of the best of those samples, and their mean gain."""
    told = {workload: workload.as_told(choice) for own in projects for workload in own}
    found = []
    for fold in range(FOLDS):
        held_out = projects[fold::FOLDS]
        others = [x for own in projects if own not in held_out for w in own for x in told[w]]
        policy = None if choice == UNTRAINED else fit(others, Training(""))
        for own in held_out:
            scores = defaultdict(lambda: np.zeros(2))
            for workload in own:
                for x in (x for x in told[workload] if x.question.stage == MOVE):
                    if seen := workload.samples.get(x.scope):
                        gains = first_tried(policy, x, seen)
                        share = workload.share_of(x.scope)
                        scores[workload] += share * np.array([max(0, *gains), np.mean(gains)])
            found += [np.mean(list(scores.values()), axis=0).tolist()] if scores else []
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", type=Path, help="the training folder that assemble.py made")
    parser.add_argument("--records", type=Path, default=Path("records"))
    parser.add_argument("--only", nargs="+", default=CHOICES, choices=CHOICES)
    args = parser.parse_args()
    store, projects = RecordFolder(args.records), []
    for _, members in sorted(group_by_project(store.batches()).items()):
        alike = defaultdict(list)
        for batch in members:
            alike[batch.workload, batch.compiler].append(batch)
        projects.append([Workload(batches, store, args.workloads) for batches in alike.values()])
    found = {
        name: 100
        * np.array(once(f"policy-choices/{name}", partial(cross_validate, projects, name)))
        for name in dict.fromkeys([*args.only, SHIPPED])
    }
    rows = []
    for name, scores in found.items():
        differences = scores - found[SHIPPED]
        margins = stats.t.ppf(0.975, len(scores) - 1) * stats.sem(differences)
        cells = zip(scores.mean(axis=0), differences.mean(axis=0), margins, strict=True)
        rows.append([name, *("{:+.2f}% ({:+.2f} ± {:.2f})".format(*cell) for cell in cells)])
    print_table([f"{len(found[SHIPPED])} projects", "Best sample", "Mean sample"], rows)


if __name__ == "__main__":
    main()

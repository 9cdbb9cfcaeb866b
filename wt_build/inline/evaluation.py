"""Scores predictions, leaves one project out at a time, and compares with a rule of thumb."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.metrics import average_precision_score, roc_auc_score

from wt_build.core.errors import UserError
from wt_build.inline.dataset import LABEL, PROJECT
from wt_build.inline.model import Floats, Model, fit, matrix, probability

VISIBLE = "callee_body_visible"
RULE_COLUMNS = [VISIBLE, "callee_is_static", "callee_call_sites", "callee_ast_node_count"]
# The limit for "small" at which the rule makes the fewest errors on the corpus.
RULE_SMALL_NODES = 50

type Figures = dict[str, Any]


class Predictions(NamedTuple):
    probabilities: Floats
    decisions: NDArray[np.bool_]


# Learns from the first table and predicts the second.
type Learner = Callable[[pl.DataFrame, pl.DataFrame], Predictions]


def predict(model: Model, table: pl.DataFrame) -> Predictions:
    scores = model.scores(matrix(table, model.contract))
    return Predictions(probability(scores), scores >= model.threshold)


def catboost_learner(contract: str, seed: int = 0) -> Learner:
    return lambda known, unseen: predict(fit(known, contract, seed), unseen)


def with_predictions(table: pl.DataFrame, predictions: Predictions) -> pl.DataFrame:
    return table.with_columns(probability=predictions.probabilities, decision=predictions.decisions)


def held_out(table: pl.DataFrame, learner: Learner) -> Iterator[pl.DataFrame]:
    """Each project's rows, with predictions from a model and threshold that never saw it."""
    projects = table[PROJECT].unique(maintain_order=True)
    if len(projects) < 2:
        raise UserError("leaving one project out takes two or more projects. Add another table.")
    for project in projects:
        known = table.filter(pl.col(PROJECT) != project)
        if known[LABEL].n_unique() < 2:
            raise UserError(f"without {project} the data has one class only. Add another project.")
        unseen = table.filter(pl.col(PROJECT) == project)
        yield with_predictions(unseen, learner(known, unseen))


def rule_of_thumb(small_nodes: int = RULE_SMALL_NODES) -> pl.Expr:
    """Static and small, or called once."""
    is_small = pl.col("callee_ast_node_count") <= small_nodes
    return (pl.col("callee_is_static") == 1) & (is_small | (pl.col("callee_call_sites") == 1))


def figures(scored: pl.DataFrame) -> Figures:
    """Pooled, for visible bodies alone beside the rule, and for each project."""
    projects = scored.partition_by(PROJECT, as_dict=True)
    return _with_visible(scored) | {
        "projects": {name: _with_visible(rows) for (name,), rows in projects.items()}
    }


def _with_visible(scored: pl.DataFrame) -> Figures:
    if not set(RULE_COLUMNS) <= set(scored.columns):
        return _metrics(scored)
    visible = scored.filter(pl.col(VISIBLE) == 1)
    rule = _decision_metrics(visible.with_columns(decision=rule_of_thumb()))
    return _metrics(scored) | {"visible": _metrics(visible) | {"rule": rule}}


def _metrics(scored: pl.DataFrame) -> Figures:
    """Ranking figures are None where there is one class only."""
    ranked = scored[LABEL].to_numpy(), scored["probability"].to_numpy()
    has_both = scored[LABEL].n_unique() == 2
    return {
        "sites": len(scored),
        "inlined": int(scored[LABEL].sum()),
        "roc_auc": float(roc_auc_score(*ranked)) if has_both else None,
        "pr_auc": float(average_precision_score(*ranked)) if has_both else None,
        **_decision_metrics(scored),
    }


def _decision_metrics(scored: pl.DataFrame) -> Figures:
    actual, decided = scored[LABEL].to_numpy() == 1, scored["decision"].to_numpy()
    hits, inlined, accepted = int((actual & decided).sum()), int(actual.sum()), int(decided.sum())
    return {
        "f1": 2 * hits / max(inlined + accepted, 1),
        "precision": hits / max(accepted, 1),
        "recall": hits / max(inlined, 1),
        "false_positive_rate": (accepted - hits) / max(len(scored) - inlined, 1),
        "errors": inlined + accepted - 2 * hits,
    }

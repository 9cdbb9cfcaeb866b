"""The paper's model families on the corpus, each with one project left out at a time.

python -m benchmarks.inline.model_families RESULTS.json [FAMILY ...]

Needs the `bench` extra. Families already in RESULTS.json are not run again.
"""

import argparse
import json
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.linear_model import SGDClassifier
from xgboost import XGBClassifier

from benchmarks.inline.recipes import CORPUS
from wt_build.inline import evaluation, views
from wt_build.inline.dataset import LABEL, PROJECT
from wt_build.inline.model import best_threshold, matrix, source_class_weights

NEGATIVE_WEIGHT = 2.0
# Each training set is a sample of this size, so that the forests finish in minutes.
TRAINING_ROWS = 50_000

_boosted = {"n_estimators": 180, "max_depth": 6, "learning_rate": 0.2, "random_state": 0}
_forest = {"n_estimators": 40, "min_samples_leaf": 6, "n_jobs": -1, "random_state": 0}
_catboost = partial(CatBoostClassifier, verbose=False, allow_writing_files=False)
# With no L2 penalty, its default, it does far worse when Linux is held out.
_lightgbm = partial(LGBMClassifier, **_boosted, reg_lambda=3.0, verbose=-1)


def negatives_weigh_more(table: pl.DataFrame) -> np.ndarray:
    return source_class_weights(table) * np.where(table[LABEL] == 1, 1, NEGATIVE_WEIGHT)


def equal_weights(table: pl.DataFrame) -> np.ndarray:
    weights = table.select(1 / pl.len().over(PROJECT, LABEL)).to_series().to_numpy()
    return weights / weights.mean()


FAMILIES = {
    "catboost": (partial(_catboost, **_boosted), source_class_weights),
    "catboost+negative": (partial(_catboost, **_boosted), negatives_weigh_more),
    "catboost-as-in-paper": (
        partial(_catboost, n_estimators=100, max_depth=6, learning_rate=0.06),
        equal_weights,
    ),
    "lightgbm": (_lightgbm, source_class_weights),
    "lightgbm+negative": (_lightgbm, negatives_weigh_more),
    "xgboost": (partial(XGBClassifier, **_boosted), source_class_weights),
    "xgboost+negative": (partial(XGBClassifier, **_boosted), negatives_weigh_more),
    "extra-trees": (partial(ExtraTreesClassifier, **_forest), source_class_weights),
    "random-forest": (partial(RandomForestClassifier, **_forest), source_class_weights),
    "sgd-logistic": (
        partial(SGDClassifier, "log_loss", average=True, random_state=0),
        source_class_weights,
    ),
}


def compressed(table: pl.DataFrame) -> np.ndarray:
    """Close to a logarithm, which the linear model needs and trees do not notice."""
    return np.arcsinh(matrix(table, "all"))


def learn(family: str, known: pl.DataFrame, unseen: pl.DataFrame) -> evaluation.Predictions:
    make, weigh = FAMILIES[family]
    known = known.sample(min(TRAINING_ROWS, len(known)), seed=0)
    features, labels = compressed(known), known[LABEL].to_numpy()
    model = make().fit(features, labels, sample_weight=weigh(known))
    threshold = best_threshold(labels, model.predict_proba(features)[:, 1])
    probabilities = model.predict_proba(compressed(unseen))[:, 1]
    return evaluation.Predictions(probabilities, probabilities >= threshold)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("families", nargs="*", default=list(FAMILIES))
    args = parser.parse_args()
    results = json.loads(args.results.read_text()) if args.results.exists() else {}
    corpus = pl.read_parquet(CORPUS)
    for family in args.families:
        if family not in results:
            scored = pl.concat(evaluation.held_out(corpus, partial(learn, family)))
            results[family] = evaluation.figures(scored)
            args.results.write_text(json.dumps(results))
    print("\n".join(views.figure_table("family", results)))


if __name__ == "__main__":
    main()

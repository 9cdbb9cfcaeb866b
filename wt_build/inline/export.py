"""Renders a model as `inline_predict.c` and `.h`, and the feature list as a docs page."""

import json
import math
import tempfile
from pathlib import Path
from typing import NamedTuple

from wt_build.inline.features import CONTRACTS, FEATURES
from wt_build.inline.model import DEPTH, SCALE, Model, probability
from wt_build.resources import render_template

FILES = ("inline_predict.c", "inline_predict.h")


class Split(NamedTuple):
    """Sets `bit` in the tree's leaf index where the feature is greater than the border."""

    feature: int
    border: int
    tree: int
    bit: int


def _integer_trees(model: Model) -> tuple[list[Split], list[list[int]]]:
    """The splits of all trees, sorted, and each tree's leaves."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        model.trees.save_model(str(path), format="json")
        trees = json.loads(path.read_text())["oblivious_trees"]
    splits = [
        Split(split["float_feature_index"], math.floor(split["border"]), number, 1 << level)
        for number, tree in enumerate(trees)
        for level, split in enumerate(tree["splits"] or ())
    ]
    leaves = [[round(value * SCALE) for value in tree["leaf_values"]] for tree in trees]
    return sorted(splits), leaves


def render(model: Model) -> dict[str, str]:
    """Each file's name and text."""
    splits, leaves = _integer_trees(model)
    features = CONTRACTS[model.contract]
    values = {
        "contract": model.contract,
        "features": features,
        "has_length_rule": model.contract == "tokens",
        "splits": splits,
        "first_splits": [sum(s.feature < at for s in splits) for at in range(len(features) + 1)],
        "leaves": leaves,
        "depth": DEPTH,
        "scale": SCALE,
        "threshold": model.threshold,
        "probability": float(probability(model.threshold)),
    }
    return {name: render_template(f"{name}.jinja", values) for name in FILES}


def render_feature_page() -> str:
    values = {"contracts": CONTRACTS, "all_features": FEATURES}
    return render_template("inline_features.md.jinja", values)

"""Renders a model as `inline_predict.c` and `.h`, and the feature list as a docs page."""

import json
import math
import tempfile
from pathlib import Path
from typing import NamedTuple

import jinja2

from wt_build.inline.features import CONTRACTS, FEATURES
from wt_build.inline.model import DEPTH, SCALE, Model, probability
from wt_build.resources import resource_dir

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


def _fill(template: str, **values: object) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(resource_dir("templates")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    return environment.get_template(f"{template}.jinja").render(values)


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
    return {name: _fill(name, **values) for name in FILES}


def render_feature_page() -> str:
    return _fill("inline_features.md", contracts=CONTRACTS, all_features=FEATURES)

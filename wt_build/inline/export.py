"""Renders a model as `inline_predict.c` and `.h`, and the feature list as a docs page."""

import json
import math
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from wt_build.inline.features import CONTRACTS, FEATURES
from wt_build.inline.model import DEPTH, SCALE, Model, probability
from wt_build.resources import resource_dir

FILES = ("inline_predict.c", "inline_predict.h")


class Split(NamedTuple):
    """True where the feature is greater than the border."""

    feature: int
    border: int


class Tree(NamedTuple):
    splits: list[Split]
    leaves: list[int]


def integer_trees(model: Model) -> list[Tree]:
    """Bit n of a leaf's index is the outcome of split n. All trees are padded to one depth."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        model.trees.save_model(str(path), format="json")
        described = json.loads(path.read_text())["oblivious_trees"]
    return [_padded(tree) for tree in described]


def _padded(tree: dict[str, Any]) -> Tree:
    splits = [
        Split(s["float_feature_index"], math.floor(s["border"])) for s in tree["splits"] or ()
    ]
    leaves = [round(value * SCALE) for value in tree["leaf_values"]]
    spare = DEPTH - len(splits)
    return Tree(splits + [Split(0, 0)] * spare, leaves * 2**spare)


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
    values = {
        "contract": model.contract,
        "features": CONTRACTS[model.contract],
        "trees": integer_trees(model),
        "depth": DEPTH,
        "scale": SCALE,
        "threshold": model.threshold,
        "probability": float(probability(model.threshold)),
    }
    return {name: _fill(name, **values) for name in FILES}


def render_feature_page() -> str:
    return _fill("inline_features.md", contracts=CONTRACTS, all_features=FEATURES)

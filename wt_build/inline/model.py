"""CatBoost oblivious trees for one contract, and the threshold that makes scores decisions."""

import math
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import expit, logit

from wt_build.core.errors import UserError
from wt_build.core.files import write_whole
from wt_build.inline.dataset import LABEL, PROJECT
from wt_build.inline.features import CONTRACTS, LARGEST_VALUE, columns

try:
    from catboost import CatBoostClassifier, CatBoostError
except ModuleNotFoundError as error:
    raise UserError(
        "the inlining predictor needs CatBoost, which has no build for Python 3.15 yet: "
        "install WarmTuner under Python 3.14."
    ) from error

SHIPPED = Path(__file__).with_name("models")
# Leaves are whole multiples of 1/SCALE, so integer code adds them up exactly as CatBoost does.
SCALE = 1024
DEPTH = 6
_LARGEST_LEAF = 32_767
MAX_MODEL_BYTES = 64 << 20
# As many trees as keep the exported object code within 32 KB.
_SETTINGS = {"iterations": 180, "depth": DEPTH, "learning_rate": 0.2, "l2_leaf_reg": 3.0}

type Floats = NDArray[np.float64]


@dataclass
class Model:
    contract: str
    trees: Any
    # A call is inlined when its score is at least this.
    threshold: int

    def scores(self, features: NDArray[Any]) -> NDArray[np.int64]:
        """Log-odds times SCALE, for rows that hold the contract's columns."""
        raw = self.trees.predict(features.astype(np.float32), prediction_type="RawFormulaVal")
        return np.asarray(np.rint(raw * SCALE), np.int64)

    def importance(self) -> dict[str, float]:
        """Each feature's share of the change in predictions, in percent, largest first."""
        shares = zip(columns(self.contract), self.trees.get_feature_importance(), strict=True)
        return {name: float(share) for name, share in sorted(shares, key=lambda pair: -pair[1])}

    def save(self, path: Path) -> None:
        self.trees.get_metadata()["contract"] = self.contract
        self.trees.get_metadata()["threshold"] = str(self.threshold)
        # CatBoost saves only to a file that it opens itself.
        with tempfile.TemporaryDirectory() as folder:
            saved = Path(folder, "model.cbm")
            self.trees.save_model(str(saved))
            write_whole(str(path), saved.read_bytes())

    @classmethod
    def load(cls, path: Path) -> Self:
        if path.stat().st_size > MAX_MODEL_BYTES:
            raise UserError(f"{path} is too large for a model (over {MAX_MODEL_BYTES >> 20} MiB).")
        try:
            trees = CatBoostClassifier().load_model(str(path))
            metadata = dict(trees.get_metadata())
            model = cls(metadata["contract"], trees, int(metadata["threshold"]))
        except (CatBoostError, KeyError, ValueError) as error:
            raise UserError(f"{path} is not a model from `warmtuner inline train`.") from error
        if model.contract not in CONTRACTS or trees.feature_names_ != columns(model.contract):
            raise UserError(f"{path} was trained on other features than these. Train it again.")
        return model

    @classmethod
    def shipped(cls, contract: str) -> Self:
        columns(contract)
        return cls.load(SHIPPED / f"{contract}.cbm")


def probability(scores: NDArray[np.int64] | int) -> Floats:
    return np.asarray(expit(np.asarray(scores) / SCALE))


def score_of(chance: float) -> int:
    """The least score whose probability reaches `chance`."""
    if not 0 < chance < 1:
        raise UserError(f"a threshold is a probability above 0 and below 1, not {chance}.")
    return math.ceil(float(logit(chance)) * SCALE)


def matrix(table: pl.DataFrame, contract: str) -> NDArray[np.float32]:
    clipped = pl.col(columns(contract)).clip(-LARGEST_VALUE, LARGEST_VALUE)
    return table.select(clipped.cast(pl.Float32)).to_numpy()


def source_class_weights(table: pl.DataFrame) -> Floats:
    """Each class of each project weighs the square root of its size.

    With equal weights, a hundred calls of a small project would count as much as all of Linux's.
    """
    weights = table.select(pl.len().over(PROJECT, LABEL) ** -0.5).to_series().to_numpy()
    return np.asarray(weights / weights.mean())


def best_threshold(labels: NDArray[Any], scores: NDArray[Any]) -> Any:
    """The least score to accept, for the highest F1."""
    values, which = np.unique(-scores, return_inverse=True)
    hits, accepted = np.bincount(which, labels).cumsum(), np.bincount(which).cumsum()
    return -values[np.argmax(hits / (accepted + hits[-1]))].item()


def fit(table: pl.DataFrame, contract: str, seed: int = 0) -> Model:
    """The trees and the threshold both come from `table` alone."""
    names = columns(contract)
    # Equal rows are merged, which makes the small contracts many times quicker to train.
    weighted = table.select(*names, LABEL, weight=pl.Series(source_class_weights(table)))
    merged = weighted.group_by(*names, LABEL, maintain_order=True).sum()
    trees = CatBoostClassifier(
        **_SETTINGS, random_seed=seed, verbose=False, allow_writing_files=False
    )
    try:
        labels, weights = merged[LABEL].to_numpy(), merged["weight"].to_numpy()
        trees.fit(matrix(merged, contract), labels, sample_weight=weights)
    except CatBoostError as error:
        raise UserError(f"cannot train on this data: {str(error).split(': ', 1)[-1]}") from error
    trees.set_feature_names(names)
    leaves = np.rint(trees.get_leaf_values() * SCALE).clip(-_LARGEST_LEAF, _LARGEST_LEAF)
    trees.set_leaf_values(leaves / SCALE)
    model = Model(contract, trees, 0)
    model.threshold = best_threshold(table[LABEL].to_numpy(), model.scores(matrix(table, contract)))
    # Halfway between two scores, so that CatBoost's own `predict` decides the same.
    trees.set_probability_threshold(float(expit((model.threshold - 0.5) / SCALE)))
    return model

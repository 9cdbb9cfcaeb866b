"""Makes everything that follows from the corpus and the feature list.

python -m benchmarks.inline.regenerate [--retrain]
"""

import argparse
from pathlib import Path

import polars as pl

from benchmarks.inline.recipes import CORPUS
from wt_build.inline.export import render, render_feature_page
from wt_build.inline.features import CONTRACTS
from wt_build.inline.model import SHIPPED, Model, fit

ROOT = Path(__file__).resolve().parents[2]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--retrain", action="store_true", help="fit the shipped models again")
    if parser.parse_args().retrain:
        corpus = pl.read_parquet(CORPUS)
        for contract in CONTRACTS:
            fit(corpus, contract).save(SHIPPED / f"{contract}.cbm")
    for name, text in render(Model.shipped("tokens")).items():
        (ROOT / "exported_c" / name).write_text(text)
    (ROOT / "docs/inlining-features.md").write_text(render_feature_page())


if __name__ == "__main__":
    main()

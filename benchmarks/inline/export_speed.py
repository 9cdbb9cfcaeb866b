"""The exported C beside CatBoost's own exported C++: time per call, and object size.

python -m benchmarks.inline.export_speed [CONTRACT ...]
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.inline.recipes import CORPUS
from wt_build.inline.evaluation import VISIBLE
from wt_build.inline.export import render
from wt_build.inline.model import Model, matrix

HARNESS = Path(__file__).with_suffix(".cpp").resolve()
COMPILERS = ("tcc", "chibicc", "clang -O2", "gcc -O2")
ROWS = 50_000


def measure(contract: str, corpus: pl.DataFrame, folder: Path) -> None:
    def run(command: str) -> None:
        subprocess.run(command.split(), cwd=folder, check=True)

    model = Model.shipped(contract)
    for name, text in render(model).items():
        (folder / name).write_text(text)
    model.trees.save_model(str(folder / "catboost.cpp"), format="cpp")
    (folder / "harness.cpp").write_text(HARNESS.read_text())
    sizes = {}
    for compiler in COMPILERS:
        run(f"{compiler} -c inline_predict.c -o ours.o")
        sizes[compiler] = (folder / "ours.o").stat().st_size
    run("g++ -O2 harness.cpp catboost.cpp ours.o -o harness")
    print(f"{contract}: object bytes {sizes}")
    for kind, table in {
        "any call": corpus,
        "visible body": corpus.filter(pl.col(VISIBLE) == 1),
    }.items():
        rows = matrix(table.sample(ROWS, seed=0, shuffle=True), contract).astype(np.intc)
        printed = subprocess.check_output([folder / "harness"], input=rows.tobytes())
        ours, theirs = np.loadtxt(printed.splitlines()).T
        ratios = theirs / ours
        print(
            f"  {kind}: {np.median(ours):.0f} ns against {np.median(theirs):.0f} ns, "
            f"{np.median(ratios):.2f}x ({ratios.min():.2f} to {ratios.max():.2f})"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("contracts", nargs="*", default=["tokens", "all"])
    corpus = pl.read_parquet(CORPUS)
    for contract in parser.parse_args().contracts:
        with tempfile.TemporaryDirectory() as folder:
            measure(contract, corpus, Path(folder))


if __name__ == "__main__":
    main()

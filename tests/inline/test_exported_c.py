import functools
import subprocess
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from wt_build.inline.export import render, render_feature_page
from wt_build.inline.features import CONTRACTS
from wt_build.inline.model import Model, fit, matrix

ROOT = Path(__file__).parents[2]
STRICT = "-O2 -std=c89 -pedantic -Wall -Wextra -Wconversion -Werror"
COMPILERS = {"tcc": "-Wall -Werror", "chibicc": "", "gcc": STRICT, "clang": STRICT}
DRIVER = """#include <stdio.h>
#include "inline_predict.h"
int main(void) {
    int row[WT_FEATURE_COUNT];
    long out[3];
    while (fread(row, sizeof row, 1, stdin)) {
        out[0] = wt_inline_score(row);
        out[1] = wt_should_inline(row);
        out[2] = wt_should_inline_at(row, -500);
        fwrite(out, sizeof out, 1, stdout);
    }
    return 0;
}
"""


@functools.cache
def corpus():
    return pl.read_parquet(ROOT / "benchmarks/inline/corpus.parquet")


def compile_predictor(project, model, compiler, options=""):
    project.write(render(model) | {"driver.c": DRIVER})
    done = project.run(f"{compiler} {COMPILERS[compiler]} {options} -c inline_predict.c -o model.o")
    assert done.stderr == ""
    project.run("gcc -O2 driver.c model.o -o driver")


def answers(project, rows):
    printed = subprocess.check_output([project / "driver"], input=rows.astype(np.intc).tobytes())
    return np.frombuffer(printed, np.int64).reshape(-1, 3).T


def assert_agrees(project, model, table):
    names = [feature.name for feature in CONTRACTS[model.contract]]
    rows = matrix(table.unique(names), model.contract)
    scores, decisions, lenient = answers(project, rows)
    assert np.array_equal(decisions, model.trees.predict(rows))
    assert np.array_equal(scores, model.scores(rows))
    assert np.array_equal(lenient, scores >= -500)


def test_the_committed_copies_are_fresh():
    """If not, run `python -m benchmarks.inline.regenerate`."""
    for name, text in render(Model.shipped("tokens")).items():
        assert (ROOT / "exported_c" / name).read_text() == text
    assert (ROOT / "docs/inlining-features.md").read_text() == render_feature_page()


@pytest.mark.parametrize(
    ("contract", "compiler"),
    [
        *(("tokens", compiler) for compiler in COMPILERS),
        *((contract, "gcc") for contract in CONTRACTS if contract != "tokens"),
    ],
)
def test_small_self_contained_and_equal_to_catboost_on_every_row(project, contract, compiler):
    model = Model.shipped(contract)
    compile_predictor(project, model, compiler)
    assert (project / "model.o").stat().st_size <= 32_000
    assert project.run("nm --undefined-only model.o").stdout == ""
    assert_agrees(project, model, corpus())


def test_it_needs_no_floating_point_and_has_no_writable_data(project):
    compile_predictor(project, Model.shipped("tokens"), "gcc", "-mgeneral-regs-only -ffreestanding")
    _text, data, bss, *_ = project.run("size model.o").stdout.splitlines()[1].split()
    assert (data, bss) == ("0", "0")


def test_the_threshold_can_be_set_when_compiling(project):
    compile_predictor(project, Model.shipped("tokens"), "gcc", "-DWT_INLINE_THRESHOLD=3000")
    scores, decisions, _ = answers(project, matrix(corpus().sample(2000, seed=0), "tokens"))
    assert np.array_equal(decisions, scores >= 3000)


def test_trees_from_little_data_are_shallower_and_still_export(project):
    table = corpus().filter(pl.col("project") == "cjson")
    model = fit(table.with_columns(callee_ast_node_count=pl.lit(1)), "core4")
    assert min(model.trees.get_tree_leaf_counts()) < 64
    compile_predictor(project, model, "gcc")
    assert_agrees(project, model, table)

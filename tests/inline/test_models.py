import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from wt_build.core.errors import UserError
from wt_build.inline import evaluation
from wt_build.inline.dataset import read_tables, write_table
from wt_build.inline.features import CONTRACTS, NAMES
from wt_build.inline.model import Model, best_threshold, fit, source_class_weights
from wt_build.inline.predict import predict_file

CORPUS = Path(__file__).parents[2] / "benchmarks/inline/corpus.parquet"
CLEAN = "project,inlined,site_arg_count\na,1,3\nb,0,12\n"
PROGRAM = """#include <stdio.h>
#include "local.h"
static int tiny(int x) { return x + STEP; }
int top(int x) { puts("x"); return tiny(x) + tiny(2); }
static int unused(int x) { return tiny(x); }
"""


@pytest.fixture(scope="module")
def corpus():
    return pl.read_parquet(CORPUS)


@pytest.fixture(scope="module")
def small(corpus):
    return corpus.filter(pl.col("project").is_in(["cjson", "json-c", "libuv1"]))


def read(tmp_path, content):
    path = tmp_path / "data.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_tables([path], ["site_arg_count"]).rows()


def test_the_corpus_is_large_and_every_project_has_both_classes(corpus):
    assert corpus.columns == ["project", "inlined", *NAMES]
    assert len(corpus) >= 340_000
    assert (
        corpus.group_by("project").agg(pl.col("inlined").n_unique())["inlined"].to_list()
        == [2] * 14
    )


@pytest.mark.parametrize(
    ("contract", "floors"), [("all", (0.97, 0.90, 0.86)), ("tokens", (0.928, 0.713, 0.729))]
)
def test_training_carries_over_to_unseen_projects(corpus, contract, floors):
    sample = corpus.sample(40_000, seed=0)
    is_unseen = pl.col("project").is_in(["git", "redis", "sqlite3"])
    unseen = sample.filter(is_unseen)
    predictions = evaluation.predict(fit(sample.filter(~is_unseen), contract), unseen)
    figures = evaluation.figures(evaluation.with_predictions(unseen, predictions))
    assert np.greater([figures[name] for name in ("roc_auc", "pr_auc", "f1")], floors).all()


def test_a_held_out_projects_labels_reach_neither_model_nor_threshold(small):
    def first_fold(table):
        return next(evaluation.held_out(table, evaluation.catboost_learner("core8")))

    is_first = pl.col("project") == small["project"][0]
    flipped = small.with_columns(inlined=(pl.col("inlined") == 1).xor(is_first).cast(pl.Int16))
    assert first_fold(small).drop("inlined").equals(first_fold(flipped).drop("inlined"))


def test_weights_favour_small_projects_and_classes():
    table = pl.DataFrame({"project": ["a"] * 5 + ["b"], "inlined": [0, 0, 0, 0, 1, 0]})
    assert source_class_weights(table) == pytest.approx([0.75] * 4 + [1.5] * 2)


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(-5, 5)), max_size=12))
def test_no_threshold_beats_the_best(pairs):
    labels, scores = np.array([(1, 0), *pairs]).T
    reached = {value: f1_score(labels, scores >= value) for value in set(scores)}
    assert reached[best_threshold(labels, scores)] == pytest.approx(max(reached.values()))


def test_train_then_evaluate_and_export(project, small):
    small.write_csv(project / "data.csv")
    trained = json.loads(
        project.run("warmtuner inline train data.csv --contract core12 -o m --json").stdout
    )
    assert set(trained["held_out"]["projects"]) == {"cjson", "json-c", "libuv1"}
    assert sum(trained["importance"].values()) == pytest.approx(100)
    assert "(pooled)" in project.run("warmtuner inline evaluate data.csv --model m").stdout
    project.run("warmtuner inline export --model m --threshold 0.5 -o out")
    header = (project / "out/inline_predict.h").read_text()
    assert "WT_FEATURE_COUNT = 12" in header and "WT_INLINE_THRESHOLD (0L)" in header


def test_evaluate_scores_the_shipped_model(project, small):
    small.drop("project").write_parquet(project / "new.parquet")
    figures = json.loads(project.run("warmtuner inline evaluate new.parquet --json").stdout)
    assert (figures["contract"], figures["sites"]) == ("all", len(small))
    assert min(figures["roc_auc"], figures["pr_auc"], figures["f1"]) > 0.9
    assert figures["visible"]["errors"] * 2 < figures["visible"]["rule"]["errors"]


def test_ablation_covers_every_contract(project, small):
    small.filter(pl.col("project") != "libuv1").write_parquet(project / "data.parquet")
    results = json.loads(
        project.run("warmtuner inline evaluate data.parquet --ablation --json").stdout
    )
    assert list(results) == list(CONTRACTS)
    assert results["all"]["roc_auc"] > results["core4"]["roc_auc"]


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        "\n" + CLEAN.replace("\n", "\n\n") + ",,\n",
        " Project , INLINED ,Site_Arg_Count\nA, TRUE,3.0\nb,false, 12\n",
    ],
)
def test_tables_as_people_save_them(tmp_path, content):
    assert read(tmp_path, content) == read(tmp_path, CLEAN) == [("a", 1, 3), ("b", 0, 12)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.replace("site_arg", "other"), "no column site_arg_count"),
        (CLEAN.replace("b,0", "b,1"), "only inlined calls"),
        (CLEAN.replace("b,0", "b,2"), "row 2: inlined is '2', not 0 or 1"),
        (CLEAN.replace("12", "1.5"), "row 2: site_arg_count is '1.5'"),
        (CLEAN.replace("12", ""), "row 2: site_arg_count is empty"),
        (CLEAN.replace("project", "inlined"), "twice"),
        (CLEAN.splitlines()[0], "no rows"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (b"PAR1 cut short", "not a readable"),
        ("", "not a readable"),
    ],
)
def test_bad_tables_are_refused_with_the_cause(tmp_path, content, cause):
    with pytest.raises(UserError, match=cause):
        read(tmp_path, content)


@given(st.text(',;"\n\r 01.a-', max_size=30))
def test_any_text_gives_a_table_or_a_message(tmp_path_factory, tail):
    try:
        rows = read(tmp_path_factory.mktemp("table"), CLEAN + tail)
    except UserError as error:
        assert "data.csv" in str(error)
    else:
        assert rows[:2] == [("a", 1, 3), ("b", 0, 12)]


def test_a_file_that_is_no_model_is_refused(tmp_path):
    (tmp_path / "model").write_text("not a model")
    with pytest.raises(UserError, match="is not a model"):
        Model.load(tmp_path / "model")


def test_predict_prints_each_call_of_the_file(project):
    project.write({"include/local.h": "#define STEP 1\n"})
    (project / "a b.c").write_text("\ufeff" + PROGRAM, newline="\r\n")
    calls = json.loads(project.run("warmtuner inline predict --json 'a b.c' -Iinclude").stdout)
    assert [(c["line"], c["column"], c["callee"], c["inline"]) for c in calls] == [
        (4, 18, "puts", False),
        (4, 36, "tiny", True),
        (4, 46, "tiny", True),
        (5, 35, "tiny", True),
    ]
    assert calls[0]["probability"] < 0.1 < 0.9 < calls[1]["probability"]
    printed = project.run("warmtuner inline predict 'a b.c' --contract tokens -I include").stdout
    assert printed.splitlines()[1].startswith(
        "a b.c:4:36: remark: would inline 'tiny' into 'top' ("
    )


def test_predict_names_what_it_cannot_parse(project):
    project.write({"bad.c": "int ok;\nint f( { return; }\n"})
    message = project.run("warmtuner inline predict bad.c", status=1).stderr
    assert "cannot parse bad.c" in message and "bad.c:2:" in message


@pytest.mark.parametrize(
    ("compiler", "name", "text"),
    [
        ("cc", "valid-c.cpp", "int f(void) { return 1; }"),
        ("cc", "valid-c.hpp", "int f(void) { return 1; }"),
        ("g++", "valid.c", "int f(void) { return 1; }"),
        ("cc", "class.h", "class A { public: int f() { return 1; } };"),
    ],
)
def test_predict_refuses_cxx(tmp_path, compiler, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(UserError, match=r"C\+\+, and the inlining predictor reads only C"):
        predict_file(tmp_path / name, Model.shipped("core4"), [compiler], [])


@pytest.mark.parametrize("name", ["table.csv", "table.parquet", "model.cbm", "inline_predict.h"])
def test_output_goes_through_a_link_and_keeps_the_mode(project, small, name):
    target, link = project / "target", project / name
    target.touch()
    target.chmod(0o640)
    link.symlink_to(target)
    if name.startswith("table"):
        write_table(small.head(), link)
    elif name.startswith("model"):
        Model.shipped("core4").save(link)
        assert Model.load(target).contract == "core4"
    else:
        project.run(["warmtuner", "inline", "export"])
    assert link.is_symlink()
    assert target.stat().st_size > 0
    assert target.stat().st_mode & 0o777 == 0o640

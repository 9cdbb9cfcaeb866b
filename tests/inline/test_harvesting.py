import json
import os
import subprocess

import polars as pl
import pytest

from wt_build.inline.extraction import extract
from wt_build.inline.features import NAMES
from wt_build.inline.labels import AMBIGUOUS, NO_DECISION
from wt_build.shim.harvest import remark_flags

WORK = "".join(f"far(x + {n}); " for n in range(30))
HEADER = """int far(int);
static inline int tiny(int x) { return x + 1; }
static inline int wrapper(int x) { return far(tiny(x)); }
static inline int never_used(int x) { return far(x); }
"""
FIRST = f"""#include "shared.h"
#define TWICE(x) (tiny(x) + tiny(x + 1))
static int once(int x) {{ {WORK} return x; }}
static int large(int x, int k) {{ {WORK} return x * k; }}
int first(int x) {{
    int sum = TWICE(x) + wrapper(x);
    if (0) once(x);
    sum += large(x, 3) + once(x) + large(sum, 3);
    return large(sum +
        1, 3) + far(
        tiny(sum));
}}
"""
SOURCES = {
    "shared.h": HEADER,
    "first.c": FIRST,
    "second.c": '#include "shared.h"\nint second(int x) { return wrapper(x); }\n',
    "Makefile": "CFLAGS = -O2\nall: first.o second.o\n",
}
EXPECTED = [
    ("first.c", "first", "far", 0),
    *[("first.c", "first", "large", 0)] * 3,
    ("first.c", "first", "once", 1),
    *[("first.c", "first", "tiny", 1)] * 3,
    ("first.c", "first", "wrapper", 1),
    ("second.c", "second", "wrapper", 1),
    ("shared.h", "wrapper", "far", 0),
    ("shared.h", "wrapper", "tiny", 1),
]


def harvest(project, options="", name="data.parquet"):
    output = project.outside / name
    summary = json.loads(
        project.run(f"warmtuner inline harvest --json -o {output} {options}").stdout
    )
    return summary, (pl.read_csv if name.endswith(".csv") else pl.read_parquet)(output)


def labels(table):
    wanted = table.filter(~pl.col("caller").is_in(["once", "large"]))
    return sorted(wanted.select("file", "caller", "callee", "inlined").rows())


def refusal(project, options):
    message = project.run(f"warmtuner inline harvest -o data.csv {options}", status=1).stderr
    assert not (project / "data.csv").exists()
    return message


def rows_from_gcc(tmp_path, source):
    (tmp_path / "a.c").write_text(source)
    subprocess.check_call(["gcc", "-O2", "-c", "a.c", *remark_flags("gcc 1", "r")], cwd=tmp_path)
    text = subprocess.check_output(["gcc", "-E", "a.c"], cwd=tmp_path)
    remarks = (tmp_path / "r").read_text()
    return extract(text, remarks, [], "/").rows, remarks


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_build_becomes_labels_and_the_tree_is_untouched(project, compiler):
    before = project.write(SOURCES).state()
    summary, table = harvest(project, f"--build 'make -j2 CC={compiler}'")
    assert labels(table) == EXPECTED
    assert table.columns[-len(NAMES) :] == NAMES
    assert (summary["units"], summary["coverage"]) == (2, 1)
    assert summary["without_label"] == {NO_DECISION: 1}
    assert project.state() == before


def test_records_and_a_database_give_the_same_table_as_a_build(project):
    _, built = harvest(project.write(SOURCES), "--build make")
    database = [
        {"directory": str(project.root), "command": "ccache gcc -O2 -MD -c first.c -o first.o"},
        {"directory": ".", "arguments": ["gcc", "-O2", "-Wp,-MD,d", "-Wp,-MT,t", "-c", "second.c"]},
    ]
    (project / "compile_commands.json").write_text("\ufeff" + json.dumps(database))
    before = project.state()
    assert harvest(project, "--compile-commands compile_commands.json")[1].equals(built)
    assert project.state() == before

    project.write({"warmtuner.toml": "harvest = true\n"}).run("CC=wt-cc make")
    assert harvest(project, name="data.csv")[1].rows() == built.rows()

    later = (project / "second.o").stat().st_mtime + 5
    os.utime(project / "second.c", (later, later))
    assert harvest(project)[0]["skipped_units"] == {"edited since it was compiled; build again": 1}


def test_units_that_cannot_be_trusted_give_no_rows(project):
    flags = {"plain": "", "off": "-O2 -fno-inline", "late": "-O2 -flto"}
    project.write(SOURCES | {f"{name}.c": FIRST for name in flags} | {"other.cc": "int x;"})
    build = "; ".join(f"cc {options} -c {name}.c" for name, options in flags.items())
    summary, table = harvest(project, f"--build '{build}; cc -O2 -c second.c other.cc'")
    assert set(table["file"]) == {"second.c", "shared.h"}
    assert len(summary["skipped_units"]) == 4
    assert summary["skipped_units"]["C++, and the inlining predictor reads only C"] == 1


def test_missing_remarks_are_not_negatives(project):
    project.write(SOURCES).tool(
        "mute-cc",
        'for a; do shift; case $a in -fopt-info*) ;; *) set -- "$@" "$a";; esac; done\n'
        'exec gcc "$@"',
    )
    project.write(
        {"compile_commands.json": '[{"directory": ".", "command": "mute-cc -O2 -c first.c"}]'}
    )
    assert "no remarks" in refusal(project, "")


def test_refusals_name_the_cause(project):
    project.write(SOURCES | {"broken.json": '[{"command": 3}]'})
    assert "without optimisation" in refusal(project, "--build 'make CFLAGS=-O0'")
    assert "harvest = true" in refusal(project, "")
    assert "not a compilation database" in refusal(project, "--compile-commands broken.json")
    assert "cannot write" in refusal(project, "--build make -o missing/data.csv")


def test_clones_keep_their_source_names(tmp_path):
    rows, remarks = rows_from_gcc(
        tmp_path,
        f"""int far(int);
        __attribute__((noinline)) static int cloned(int x, int k) {{ return far(x) * k; }}
        static void split(int x) {{ if (x < 0) {{ {WORK} }} }}
        void top(int x, int y) {{ split(x); split(y); cloned(x, 3); }}""",
    )
    assert "cloned.constprop" in remarks and "split.part" in remarks
    assert {(row.caller, row.callee, row.inlined) for row in rows} == {
        ("cloned", "far", False),
        ("split", "far", False),
        ("top", "split", True),
        ("top", "cloned", False),
    }


def test_calls_on_one_line_are_told_apart_unless_they_share_a_column(tmp_path):
    rows, _ = rows_from_gcc(
        tmp_path,
        f"""int far(int);
        #define BOTH(x) (f(x, 0) + f(x, x))
        int f(int x, int k) {{ x = far(x); if (k) {{ {WORK} }} return x; }}
        int apart(int x) {{ return f(x, x) + f(x, 0); }}
        int together(int x) {{ return BOTH(x); }}""",
    )
    found = [(row.caller, row.inlined, row.problem) for row in rows if row.callee == "f"]
    assert found[:2] == [("apart", False, ""), ("apart", True, "")]
    assert found[2:] == [("together", None, AMBIGUOUS)] * 2

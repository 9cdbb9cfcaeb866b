"""Rebuilds corpus.parquet from Debian's sources. Run again to resume.

python -m benchmarks.inline.build_corpus WORK [PROJECT ...] [--time]
"""

import argparse
import json
import subprocess
import sysconfig
import time
from pathlib import Path

import polars as pl

from benchmarks.inline.recipes import CORPUS, RECIPES, configured_tree
from wt_build.inline.dataset import LABEL, PROJECT, write_table
from wt_build.inline.features import NAMES

WARMTUNER = Path(sysconfig.get_path("scripts"), "warmtuner")


def timed(command: list[str | Path], cwd: Path) -> tuple[str, float]:
    started = time.monotonic()
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise SystemExit(f"{cwd.name}: {done.stderr[-2000:]}")
    return done.stdout, round(time.monotonic() - started, 1)


def harvest(project: str, work: Path, time_build: bool) -> dict:
    report = work / f"{project}.json"
    build = RECIPES[project].build
    if not report.exists():
        command = [WARMTUNER, "inline", "harvest", "--build", build, "--json"]
        table = work / f"{project}.parquet"
        printed, seconds = timed([*command, "-o", table], configured_tree(project, work))
        report.write_text(json.dumps(json.loads(printed) | {"harvest_seconds": seconds}))
    summary = json.loads(report.read_text())
    if time_build and "build_seconds" not in summary:
        tree = configured_tree(project, work)
        (work / f"{project}.configured").unlink()  # It is built from here on.
        _, summary["build_seconds"] = timed(["sh", "-c", build], tree)
        report.write_text(json.dumps(summary))
    return summary


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a folder for sources and finished projects")
    parser.add_argument("projects", nargs="*", default=list(RECIPES))
    parser.add_argument("--time", action="store_true", help="also time each project's own build")
    args = parser.parse_args()
    work = args.work.resolve()
    work.mkdir(parents=True, exist_ok=True)
    for project in args.projects:
        print(project, json.dumps(harvest(project, work, args.time)), flush=True)
    tables = [work / f"{project}.parquet" for project in RECIPES]
    if all(table.exists() for table in tables):
        # With each callee's rows together the table compresses to half the size.
        corpus = pl.read_parquet(tables).sort(
            PROJECT, "callee", "file", "line", maintain_order=True
        )
        write_table(corpus.select(PROJECT, LABEL, *NAMES), CORPUS)
        print(f"{CORPUS}: {len(corpus):,} call sites")


if __name__ == "__main__":
    main()

"""Turns a build's compiler calls and remarks into one table of labelled call sites."""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import polars as pl
from rich.console import Console
from rich.progress import track

from wt_build.core.errors import UserError
from wt_build.inline import extraction
from wt_build.inline.compilations import Compilation, Skipped
from wt_build.inline.dataset import LABEL, PROJECT
from wt_build.inline.features import NAMES
from wt_build.inline.unit import UnreadableCode
from wt_build.processes import CORES

_SITE = extraction.Row._fields[:5]
_ROW_TYPES = [
    pl.String,
    pl.Int32,
    pl.String,
    pl.String,
    pl.Int32,
    pl.Int32,
    pl.Int32,
    pl.Boolean,
    pl.String,
]


@dataclass
class Harvest:
    table: pl.DataFrame
    units: int
    # What is not in the table, by reason.
    skipped_units: dict[str, int]
    without_features: dict[str, int]
    without_label: dict[str, int]

    @property
    def coverage(self) -> float:
        """The share of labelled call sites that got features."""
        return len(self.table) / (len(self.table) + sum(self.without_features.values()))

    def summary(self) -> dict[str, object]:
        counts = {name: value for name, value in vars(self).items() if name != "table"}
        inlined = self.table[LABEL].sum()
        return {"sites": len(self.table), "inlined": inlined, "coverage": self.coverage, **counts}


def harvest(
    compilations: Sequence[Compilation], workers: Executor, root: Path, project: str
) -> Harvest:
    """File names in the table are relative to `root` where they lie in it."""
    results = _all_rows(compilations, workers)
    skipped = dict(Counter(result for result in results if isinstance(result, str)).most_common())
    frames = [result for result in results if isinstance(result, pl.DataFrame)]
    sites = _merge_units(pl.concat(frames)) if frames else None
    if sites is None or not (sites["problem"] == "").any():
        causes = "".join(f"\n  {count} skipped: {reason}" for reason, count in skipped.items())
        raise UserError(f"no call site could be labelled in {len(results)} unit(s).{causes}")
    table = sites.filter(pl.col("problem") == "").select(
        pl.lit(project).alias(PROJECT),
        pl.col("file").str.strip_prefix(f"{root}/"),
        *["line", "column", "caller", "callee"],
        pl.col(LABEL).cast(pl.Int16),
        *NAMES,
    )
    left_out = sites.filter(pl.col("problem") != "")
    return Harvest(
        table,
        len(frames),
        skipped,
        without_features=_reasons(left_out.filter(pl.col(LABEL).is_not_null())),
        without_label=_reasons(left_out.filter(pl.col(LABEL).is_null())),
    )


def _all_rows(compilations: Sequence[Compilation], workers: Executor) -> list[pl.DataFrame | str]:
    # These wait on the preprocessor and on the workers.
    threads = ThreadPoolExecutor(CORES + 1)
    try:
        largest_first = sorted(compilations, key=lambda each: -len(each.remarks or ""))
        jobs = {id(each): threads.submit(_unit_rows, each, workers) for each in largest_first}
        console = Console(stderr=True)
        for job in track(
            jobs.values(), "Harvesting", console=console, disable=not console.is_terminal
        ):
            job.result()
        return [jobs[id(each)].result() for each in compilations]
    finally:
        threads.shutdown(cancel_futures=True)


def _unit_rows(compilation: Compilation, workers: Executor) -> pl.DataFrame | str:
    """The unit's rows, or the reason for skipping it."""
    call = compilation.call
    try:
        preprocessed, remarks = compilation.text_and_remarks()
        job = workers.submit(extraction.extract, preprocessed, remarks, call.expanded, call.cwd)
        rows, features = job.result()
    except (Skipped, UnreadableCode) as reason:
        return str(reason)
    schema = dict(zip(extraction.Row._fields, _ROW_TYPES, strict=True))
    identities = pl.DataFrame(rows, schema, orient="row")
    return identities.hstack(pl.DataFrame(features, NAMES, orient="row"))


def _merge_units(rows: pl.DataFrame) -> pl.DataFrame:
    """A call in a header is one site: the first unit's row among those with the commonest label."""
    votes = pl.col(LABEL).count().over(*_SITE, LABEL)
    ranked = rows.sort(
        pl.col("problem") != "", -votes.cast(pl.Int64), pl.col(LABEL).is_null(), maintain_order=True
    )
    return ranked.unique(_SITE, keep="first").sort("file", "line", "column", *_SITE[1:])


def _reasons(rows: pl.DataFrame) -> dict[str, int]:
    return dict(Counter(rows["problem"]).most_common())

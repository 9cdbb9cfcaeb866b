"""Reads and writes tables of labelled call sites, as Parquet or CSV."""

import io
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from wt_build.core.errors import UserError
from wt_build.core.files import write_whole

LABEL = "inlined"
PROJECT = "project"
MAX_TABLE_BYTES = 4 << 30
_SEPARATORS = ",;\t|"
_HEADER_HINT = "The first row must name the columns as `warmtuner inline harvest` does."
_TRUTH = {"true": "1", "false": "0"}


def write_table(table: pl.DataFrame, path: Path) -> None:
    """CSV if the name ends in .csv, and otherwise Parquet."""
    content = io.BytesIO()
    if path.suffix.lower() == ".csv":
        table.write_csv(content)
    else:
        table.write_parquet(content, compression_level=15)
    write_whole(str(path), content.getvalue())


def read_tables(
    paths: Sequence[Path], columns: Sequence[str], optional: Sequence[str] = ()
) -> pl.DataFrame:
    """The project, the label, `columns`, and those of `optional` that every table has.

    A table with no project column is one project.
    """
    tables = [_checked(_read(path), path, columns, optional) for path in paths]
    shared = [name for name in tables[0].columns if all(name in table for table in tables)]
    table = pl.concat(table.select(shared) for table in tables)
    classes = table[LABEL].unique().to_list()
    if len(classes) < 2:
        found = f"only {'inlined' if classes[0] else 'not inlined'} calls" if classes else "no rows"
        raise UserError(
            f"{', '.join(map(str, paths))} has {found}, but both classes are needed. "
            "Harvest more code, built with -O2."
        )
    return table


def _read(path: Path) -> pl.DataFrame:
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise UserError(f"{path} is larger than {MAX_TABLE_BYTES >> 30} GiB. Split it by project.")
    content = path.read_bytes()
    try:
        if content.startswith(b"PAR1"):
            return pl.read_parquet(content)
        text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read().lstrip("\n")
        separator = max(_SEPARATORS, key=text.partition("\n")[0].count)
        table = pl.read_csv(text.encode(), separator=separator, infer_schema=False)
    except UnicodeDecodeError as error:
        raise UserError(
            f"{path} is neither Parquet nor UTF-8 text. Save it as UTF-8 CSV."
        ) from error
    except pl.exceptions.PolarsError as error:
        cause = str(error).splitlines()[0]
        raise UserError(
            f"{path} is not a readable CSV or Parquet table: {cause}. {_HEADER_HINT}"
        ) from error
    table = table.select(pl.all().str.strip_chars().replace("", None))
    return table.filter(~pl.all_horizontal(pl.all().is_null()))


def _checked(
    table: pl.DataFrame, path: Path, columns: Sequence[str], optional: Sequence[str]
) -> pl.DataFrame:
    spelled = {name.strip().lower(): name for name in table.columns}
    wanted = list(dict.fromkeys([LABEL, *columns, *(name for name in optional if name in spelled)]))
    if missing := [name for name in wanted if name not in spelled]:
        more = f" and {len(missing) - 3} more" if len(missing) > 3 else ""
        raise UserError(f"{path} has no column {', '.join(missing[:3])}{more}. {_HEADER_HINT}")
    for name in [*wanted, PROJECT]:
        copies = [c for c in table.columns if c.strip().lower().split("_duplicated_")[0] == name]
        if len(copies) > 1:
            raise UserError(f"{path} has the column {name} twice. Remove one.")
    projects = (
        table[spelled[PROJECT]].cast(pl.String).str.to_lowercase()
        if PROJECT in spelled
        else pl.repeat(path.stem, len(table), eager=True)
    )
    if (unnamed := projects.is_null().arg_true()).len():
        raise UserError(f"{path}, row {unnamed[0] + 1}: the project is empty.")
    numbers = [_integers(table[spelled[name]].alias(name), path) for name in wanted]
    return pl.DataFrame([projects.alias(PROJECT), *numbers])


def _integers(column: pl.Series, path: Path) -> pl.Series:
    values = column
    if not column.dtype.is_numeric():
        values = column.cast(pl.String).str.to_lowercase().replace(_TRUTH)
    values = values.cast(pl.Float64, strict=False)
    integers = values.cast(pl.Int32, strict=False)
    valid = (integers.is_in([0, 1]) if column.name == LABEL else True) & (integers == values)
    if (wrong := (~valid.fill_null(False)).arg_true()).len():
        expected = "0 or 1" if column.name == LABEL else "a whole number"
        found = "empty" if column[wrong[0]] is None else repr(column[wrong[0]])
        raise UserError(f"{path}, row {wrong[0] + 1}: {column.name} is {found}, not {expected}.")
    return integers

"""One unit's preprocessed text and remarks become table rows. Runs in worker processes."""

import functools
import os
from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wt_build.inline.features import LARGEST_VALUE, NAMES, read_features
from wt_build.inline.labels import label_sites
from wt_build.inline.sites import Context, Linkage, find_sites
from wt_build.inline.unit import skim
from wt_build.toolchain.remarks import parse_remarks


class Row(NamedTuple):
    """The first five fields identify a call across units."""

    file: str
    spelled_line: int
    caller: str
    callee: str
    occurrence: int
    line: int
    column: int
    inlined: bool | None
    # Why the row has no label or no features; empty for a complete one.
    problem: str


class Extracted(NamedTuple):
    rows: list[Row]
    features: NDArray[np.int16]


def feature_matrix(contexts: list[Context | None]) -> NDArray[np.int16]:
    """A row of zeros stands for a missing context."""
    blank = (0,) * len(NAMES)
    values = np.array([read_features(c) if c else blank for c in contexts], dtype=np.float32)
    return values.clip(-LARGEST_VALUE, LARGEST_VALUE).astype(np.int16).reshape(-1, len(NAMES))


def extract(preprocessed: bytes, remarks: str, options: list[str], cwd: str) -> Extracted:
    """File names come out absolute, so that a header has one name in every unit."""
    sites = find_sites(skim(preprocessed.decode(errors="replace")), Linkage.from_options(options))
    labelled = list(label_sites(sites, parse_remarks(remarks)))
    absolute = functools.cache(lambda name: os.path.normpath(os.path.join(cwd, name)))
    seen: Counter[tuple[object, ...]] = Counter()
    rows = []
    for site, line, column, inlined, reason in labelled:
        spelled = absolute(site.file), site.line, site.caller, site.callee
        seen[spelled] += 1
        rows.append(Row(*spelled, seen[spelled], line, column, inlined, reason or site.problem))
    return Extracted(rows, feature_matrix([row.site.context for row in labelled]))

"""A shared host can slow a machine threefold for minutes, and a contender would lose by that."""

import random
import sys
import timeit
import zlib
from collections.abc import Callable
from statistics import quantiles
from typing import Any

_DATA = bytes(random.Random(0).choices(b"abcdefghijklmnop", k=1 << 20))
# An idle host gives under 1.1, and a busy one about 1.5.
_MOST_SPREAD = 2.0


def spread() -> float:
    """The upper quartile over the least, of the times of one fixed job."""
    times = timeit.repeat(lambda: zlib.compress(_DATA), number=1, repeat=60)
    return quantiles(times)[2] / min(times)


def steadily(measure: Callable[[], Any]) -> Any:
    """Measures again unless the machine is steady before and after, whatever the result was."""
    while True:
        if (found := spread()) < _MOST_SPREAD:
            result = measure()
            if (found := spread()) < _MOST_SPREAD:
                return result
        print(f"Waiting for a steady machine: times differ by {found - 1:.0%}", file=sys.stderr)

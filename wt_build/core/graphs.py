"""Walks a graph of names."""

from collections.abc import Callable, Iterable


def reachable(start: Iterable[str], step: Callable[[str], Iterable[str]]) -> list[str]:
    """Nearest first."""
    found = list(dict.fromkeys(start))
    seen = set(found)
    for name in found:  # It grows as it is read.
        new = [other for other in dict.fromkeys(step(name)) if other not in seen]
        seen.update(new)
        found += new
    return found

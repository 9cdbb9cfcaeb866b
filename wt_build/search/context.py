"""What the policy is told about a program."""

import hashlib

import msgspec

from wt_build.core.decisions import PROGRAM, unit_of, unit_scope


class Excerpt(msgspec.Struct, frozen=True, array_like=True):
    """Lines of a project's file, counted from 1."""

    path: str
    first: int
    last: int


class Context(msgspec.Struct):
    """`facts` has numbers from the compiler and the profiler, for each hot scope."""

    code: str = ""
    excerpts: list[Excerpt] = []
    facts: dict[str, dict[str, float]] = {}


def facts_for[T](facts: dict[str, dict[str, T]], scope: str) -> dict[str, T]:
    """The scope's own, or those of the nearest one around it."""
    return facts.get(scope) or facts.get(unit_scope(unit_of(scope))) or facts.get(PROGRAM, {})


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:20]

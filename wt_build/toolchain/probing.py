"""Asks an installed compiler which one it is, and what it accepts."""

import os
import subprocess
from functools import cache

from wt_build.core.options import all_options
from wt_build.shim.compilers import parse_identity


def ask(compiler: str, *args: str, source: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(
        [compiler, *args],
        input=source,
        capture_output=True,
        env={**os.environ, "LC_ALL": "C", "WARMTUNER": "off"},
        start_new_session=True,
    )


@cache
def identity(compiler: str) -> str:
    return parse_identity(ask(compiler, "-v").stderr)


def accepts(compiler: str, flags: list[str]) -> bool:
    done = ask(compiler, "-O2", *flags, "-xc", "-S", "-o", os.devnull, os.devnull)
    return done.returncode == 0 and not done.stderr


@cache
def accepted_values(compiler: str) -> dict[str, list[str]]:
    """The part of the option table that this compiler takes without a complaint."""
    family = identity(compiler).split()[0]
    options = {n: o for n, o in all_options().items() if o.values != ["*"] and o.is_for(family)}

    def accepted(choices: list[tuple[str, str]]) -> list[tuple[str, str]]:
        flags = [flag for name, value in choices for flag in options[name].flags(value, family)]
        if accepts(compiler, flags):
            return choices
        half = len(choices) // 2
        return accepted(choices[:half]) + accepted(choices[half:]) if half else []

    values: dict[str, list[str]] = {}
    # A compiler checks only the last value of some options, so a batch holds one value of each.
    for rank in range(max(len(option.values) for option in options.values())):
        batch = [(name, o.values[rank]) for name, o in options.items() if rank < len(o.values)]
        for name, value in accepted(batch):
            values.setdefault(name, []).append(value)
    return values

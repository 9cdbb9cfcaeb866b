"""Carries out the steps of cross-unit optimisation: a compile's halves, and the link of them."""

import os
import subprocess
import tempfile
from functools import partial

from wt_build.core.call import Call
from wt_build.core.halves import HalvesError, compile_halves
from wt_build.core.hot_link import HotLink
from wt_build.core.plan import Attempt, Driver


def run_tool(argv: list[str]) -> tuple[int, bytes]:
    english = {**os.environ, "LANGUAGE": "C"}  # The linker's trace is read.
    done = subprocess.run(
        argv, env=english, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, close_fds=False
    )
    return done.returncode, done.stdout


def add_halves(call: Call, attempt: Attempt, driver: list[str], identity: str) -> tuple[int, bytes]:
    """To the object that `attempt` has just made. Gives the status and the diagnostics."""
    tuned = Call(attempt.args, call.cwd, lambda: identity)
    try:
        with tempfile.TemporaryDirectory(prefix="wt-") as scratch:
            halves = compile_halves(
                tuned, call, attempt.half, scratch, lambda a: run_tool(driver + a), {}
            )
    except HalvesError as error:
        return error.status, error.printed
    if halves:
        halves.attach(call.path(call.output))
    return 0, b""


def link(call: Call, drivers: list[Driver]) -> tuple[int, bytes]:
    try:
        with tempfile.TemporaryDirectory(prefix="wt-") as scratch:
            locate = partial(os.path.join, call.cwd)
            return 0, HotLink(call, drivers, scratch, run_tool, locate).link(call.output)
    except HalvesError as error:
        return error.status, error.printed

"""Builds a test's program with a small compiler, as it is and with the inliner."""

import re
import subprocess
from typing import NamedTuple

import pytest

from benchmarks.inline.hosts import EVERYTHING, Compiler

PREDICT = "-finline-predict"


class Builds(NamedTuple):
    stock: Compiler
    hooked: Compiler


def only(host):
    """For a test of C that the other compiler does not have."""
    choice = pytest.param(host, marks=pytest.mark.xdist_group(host))
    return pytest.mark.parametrize("builds", [choice], indirect=True)


def compiled(compiler, folder, *options):
    """What it printed."""
    done = compiler.run(*options, cwd=folder)
    assert done.returncode == 0, done.stderr
    return done.stderr


def printed_by(compiler, folder, *options):
    report = compiled(compiler, folder, *options, "-o", "app")
    return subprocess.check_output(folder / "app", text=True, timeout=20), report


def write_main(folder, source):
    (folder / "main.c").write_text(f"int printf(const char *, ...);\n{source}")
    return "main.c"


def inlined_without_change(builds, folder, source, flags=EVERYTHING, others=()):
    """The compiler's report, after checking the program against the stock compiler's."""
    files = [write_main(folder, source) if isinstance(source, str) else source, *others]
    expected, _ = printed_by(builds.stock, folder, *files)
    output, report = printed_by(builds.hooked, folder, *flags.split(), "-finline-report", *files)
    assert output == expected != ""
    return report


def inlined(report):
    return set(re.findall(r"^inlined (\w+)", report, re.MULTILINE))

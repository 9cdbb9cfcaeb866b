"""Runs `warmtuner` in a fork of a process that has imported torch, which saves seconds each time.

Tests of the installed command, of signals and of the confirmation start it as a user does.
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

_FORKING = multiprocessing.get_context("forkserver")
_FORKING.set_forkserver_preload(["forked", "wt_build.pipeline.verify.winner"])
# The tests' gains are severalfold, so these are plenty.
_CONFIRMING_ROUNDS = 8


def _main(arguments, folder, environment, logs):
    from wt_build.cli.main import main
    from wt_build.measure import confirmation

    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    tempfile.tempdir = None
    for number in (1, 2):
        os.dup2(os.open(f"{logs}/{number}", os.O_WRONLY | os.O_CREAT), number)
    confirmation.MOST_ROUNDS = _CONFIRMING_ROUNDS
    sys.argv = ["warmtuner", *arguments]
    sys.exit(main())


def run(arguments, folder, environment):
    with tempfile.TemporaryDirectory() as logs:
        child = _FORKING.Process(target=_main, args=(arguments, folder, environment, logs))
        child.start()
        child.join(300)
        child.kill()
        printed = (os.fsdecode(Path(logs, number).read_bytes()) for number in "12")
        return subprocess.CompletedProcess(arguments, child.exitcode, *printed)

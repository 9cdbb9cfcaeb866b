"""Counts the instructions that a run takes: with the CPU's own counter, or else with Valgrind."""

import re
import shutil

from wt_build.core.errors import UserError
from wt_build.measure.server import ATTACHING
from wt_build.sandbox.workspace import Workspace

# Each writes into the folder $0.
_PERF = f'exec perf stat -x, -e instructions:u {ATTACHING} -o "$0/$$" -- "$@"'
_VALGRIND = (
    "exec valgrind -q --tool=cachegrind --cache-sim=no --trace-children=yes "
    '--cachegrind-out-file="$0/%p" --log-file="$0/%p.log" "$@"'
)
_COUNT = re.compile(rb"^(?:summary: |(?=\d+,,.*instructions))(\d+)", re.MULTILINE)


class InstructionCounter:
    def __init__(self, workspace: Workspace, is_server: bool) -> None:
        self._folder = workspace.new_folder()
        self.wrapper = ["sh", "-c", _PERF, str(self._folder)]
        workspace.run([*self.wrapper, "true"])
        # Valgrind's CPU has no AVX-512.
        self.is_emulated = not self.take()
        if self.is_emulated and (is_server or not shutil.which("valgrind")):
            fix = (
                "Leave it out, to go by the server's CPU time" if is_server else "Install valgrind"
            )
            raise UserError(
                f"--metric instructions: perf has no such counter on this machine. {fix}."
            )
        self.wrapper[2] = _VALGRIND if self.is_emulated else _PERF

    def take(self) -> int:
        """What has been counted since this was last asked."""
        total = 0
        for file in list(self._folder.iterdir()):
            total += sum(map(int, _COUNT.findall(file.read_bytes())))
            file.unlink()
        return total

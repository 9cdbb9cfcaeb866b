"""The optimisation flags and parameters that a compiler has, for the peers' own spaces."""

import hashlib
import re
import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from harness import once, shell

from wt_build.toolchain.detection import identity

_PARAMETER = re.compile(r"^  --param=([\w-]+)=(?:<(\d+),(\d+)>)?\s+(\d+)$", re.MULTILINE)


def negated(flag: str) -> str:
    return f"-fno-{flag[2:]}"


def _probe(compiler: str) -> dict[str, Any]:
    def is_accepted(flag: str) -> bool:
        argv = [compiler, "-O3", flag, "-xc", "-S", "-o", "-", "-"]
        with tempfile.TemporaryDirectory() as folder:  # Some flags write a report.
            done = subprocess.run(argv, input=b"void f(void) {}", cwd=folder, capture_output=True)
        return not done.returncode and not done.stderr

    def listing(options: str) -> str:
        return shell(f"{shlex.quote(compiler)} {options}", Path(), LC_ALL="C")

    names = re.findall(r"^  (-f[a-z0-9-]+) ", listing("--help=optimizers --help=common"), re.M)
    optimisers = re.findall(r"^  (-f[a-z0-9-]+) ", listing("--help=optimizers"), re.M)
    switches = [f for f in dict.fromkeys(names) if is_accepted(f) and is_accepted(negated(f))]
    parameters = {
        name: [int(low or 0), int(high or 2**31 - 1), int(default)]
        for name, low, high, default in _PARAMETER.findall(listing("-O3 -Q --help=params"))
    }
    return {
        "switches": switches,
        "optimisers": [flag for flag in switches if flag in optimisers],
        "parameters": parameters,
    }


def options_of(compiler: str) -> dict[str, Any]:
    """Found once for each compiler, as OpenTuner's example does. A parameter has its least,
    greatest and default value.
    """
    key = hashlib.sha256(identity(compiler).encode()).hexdigest()[:8]
    return once(f"gcc-options-{key}", lambda: _probe(compiler))

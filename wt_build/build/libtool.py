"""Lets a workload run the real program where libtool has put a script in its place."""

import os
import shlex
from pathlib import Path

from wt_build.sandbox.workspace import Workspace

_SIGNATURE = b"temporary wrapper script for"


def bypass_wrappers(workspace: Workspace, products: list[Path]) -> None:
    """libtool's script starts a dozen processes, and may relink, which would all be timed."""
    hidden = [product for product in products if product.parent.name == ".libs"]
    libraries = ":".join(sorted({workspace.seen(product.parent) for product in hidden}))
    for program in hidden:
        script = program.parent.parent / program.name
        if script.is_file() and _SIGNATURE in script.read_bytes()[:500]:
            made = script.stat()
            text = (
                f"#!/bin/sh\nexport LD_LIBRARY_PATH={shlex.quote(libraries)}"
                '"${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"\n'
                f'exec {shlex.quote(workspace.seen(program))} "$@"\n'
            )
            script.write_bytes(os.fsencode(text))
            os.utime(script, ns=(made.st_atime_ns, made.st_mtime_ns))

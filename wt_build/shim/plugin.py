"""Builds the GCC plugin for the exact compiler."""

import os
import sys

from wt_build.core.cpu_test import ASK_THE_CPU, EXTENSIONS
from wt_build.core.files import cache_entry, write_whole
from wt_build.core.units import checksum


class UnavailableError(Exception):
    """The message says why, and what to install."""


_MAIN, _INCLUDE = "warmtuner.cc", b'#include "'
_MACROS = [
    f'-DASK_THE_CPU="{ASK_THE_CPU.replace("%", "%%")}"',
    *(f'-D{level.upper()}_EXTENSIONS="{names}"' for level, names in EXTENSIONS.items()),
]


def _sources() -> dict[str, bytes]:
    """Read as this module was, since the exported shim has them within itself."""
    package = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    top = package if os.path.isdir(f"{package}/plugin") else os.path.dirname(package)
    read = sys.modules[__name__].__loader__.get_data  # type: ignore[union-attr]
    lines = read(f"{top}/plugin/{_MAIN}").splitlines()
    names = [line[len(_INCLUDE) : -1].decode() for line in lines if line.startswith(_INCLUDE)]
    return {name: read(f"{top}/plugin/{name}") for name in (_MAIN, *names)}


def locate(driver: str, identity: str) -> str:
    """The plugin for this compiler, built first if need be."""
    sources, real = _sources(), os.path.realpath(driver)
    text = b"".join([*sources.values(), *map(os.fsencode, _MACROS)])
    # GCC's internals change with any rebuild of it, whatever its version says.
    folder = f"{cache_entry('plugins', real)}-{checksum(text + identity.encode())}"
    if not os.path.exists(f"{folder}/warmtuner.so"):
        try:
            _build(driver, identity, sources, folder)
        except OSError as error:
            raise UnavailableError(f"it cannot be stored ({error}); set XDG_CACHE_HOME") from error
    return f"{folder}/warmtuner.so"


def _build(driver: str, identity: str, sources: dict[str, bytes], folder: str) -> None:
    import fcntl
    import subprocess

    from wt_build.shim.compilers import which

    _, version, target = identity.split()
    major, native = version.partition(".")[0], target.startswith(os.uname().machine)
    asked = subprocess.run([driver, "-print-file-name=plugin"], capture_output=True)
    headers = os.fsdecode(asked.stdout).strip() + "/include"
    if not os.path.exists(f"{headers}/gcc-plugin.h"):
        package = f"gcc-{major}-plugin-dev" + ("" if native else f"-{target.replace('_', '-')}")
        raise UnavailableError(f"GCC's plugin headers are missing; run `apt-get install {package}`")
    # The plugin runs inside the compiler, so it is built for this machine whatever the target.
    beside = os.path.realpath(driver).rpartition("gcc")
    sibling = f"{beside[0]}g++{beside[2]}"
    cxx = sibling if native and beside[1] and os.path.isfile(sibling) else which("g++")
    if not cxx:
        raise UnavailableError(f"there is no C++ compiler to build it; install g++-{major}")
    os.makedirs(folder, exist_ok=True)
    with open(f"{folder}/lock", "wb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Under make -j, one call builds it and the rest wait.
        if os.path.exists(f"{folder}/warmtuner.so"):
            return
        for name, text in sources.items():
            write_whole(f"{folder}/{name}", text)
        flags = ["-shared", "-fPIC", "-fno-rtti", "-w", f"-I{headers}", *_MACROS]
        argv = [cxx, *flags, f"{folder}/{_MAIN}", "-o", f"{folder}/unfinished.so"]
        built = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True)
        if built.returncode:
            cause = next((line for line in built.stderr.splitlines() if b"error" in line), b"")
            hint = "; install libgmp-dev" if b"gmp.h" in cause else ""
            raise UnavailableError(f"it does not compile ({os.fsdecode(cause)}){hint}")
        os.replace(f"{folder}/unfinished.so", f"{folder}/warmtuner.so")

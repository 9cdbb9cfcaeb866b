"""Builds the GCC plugin for the exact compiler."""

import os

from wt_build.core.files import cache_entry
from wt_build.core.units import checksum


class UnavailableError(Exception):
    """The message says why, and what to install."""


def _sources() -> str:
    package = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    installed = f"{package}/plugin"
    return installed if os.path.isdir(installed) else f"{os.path.dirname(package)}/plugin"


def _read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def locate(driver: str, identity: str) -> str:
    """The plugin for this compiler, built first if need be."""
    sources, real = _sources(), os.path.realpath(driver)
    text = b"".join(_read(f"{sources}/{name}") for name in sorted(os.listdir(sources)))
    # GCC's internals change with any rebuild of it, whatever its version says.
    folder = f"{cache_entry('plugins', real)}-{checksum(text + identity.encode())}"
    if not os.path.exists(f"{folder}/warmtuner.so"):
        try:
            _build(driver, identity, sources, folder)
        except OSError as error:
            raise UnavailableError(f"it cannot be stored ({error}); set XDG_CACHE_HOME") from error
    return f"{folder}/warmtuner.so"


def _build(driver: str, identity: str, sources: str, folder: str) -> None:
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
        flags = ["-shared", "-fPIC", "-fno-rtti", "-w", f"-I{headers}"]
        argv = [cxx, *flags, f"{sources}/warmtuner.cc", "-o", f"{folder}/unfinished.so"]
        built = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True)
        if built.returncode:
            cause = next((line for line in built.stderr.splitlines() if b"error" in line), b"")
            hint = "; install libgmp-dev" if b"gmp.h" in cause else ""
            raise UnavailableError(f"it does not compile ({os.fsdecode(cause)}){hint}")
        os.replace(f"{folder}/unfinished.so", f"{folder}/warmtuner.so")

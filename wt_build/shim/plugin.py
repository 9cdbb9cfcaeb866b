"""Builds the GCC plugin for the exact compiler, and spells the decisions that it applies."""

import os

from wt_build.shim import inject
from wt_build.shim.call import Call
from wt_build.shim.options import find_option
from wt_build.shim.state import cache_entry
from wt_build.shim.units import checksum

REPORT_PREFIX = b"warmtuner-plugin "
_ARGUMENT = "-fplugin-arg-warmtuner-"
SURVEY_FLAG = _ARGUMENT + "survey"
_CLONE_LEVELS = {"v3": "v3", "v4": "v3,v4"}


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


def is_symbol(name: str) -> bool:
    return name.isascii() and name.translate(str.maketrans("_.$", "aaa")).isalnum()


def argument_for(scope: str, name: str, value: str) -> str:
    """For `function:UNIT:NAME` or `site:UNIT:CALLER:CALLEE:N`. Raises ValueError for others."""
    kind = scope.partition(":")[0]
    place = scope.rsplit(":", 3 if kind == "site" else 1)[1:]
    option = find_option(name)
    if option and option.allows(value) and place and all(map(is_symbol, place)):
        match kind, option.form:
            case "site", "site":
                return f"inline={':'.join(place)}:{value}"
            case "function", "clones":
                return f"clones={place[0]}:{_CLONE_LEVELS[value]}"
            case "function", "switch" | "param" if option.weight:
                return f"option={place[0]}:{name}:{value}"
    raise ValueError(f"{name} = {value} for {scope} is not in WarmTuner's table of options")


def flags_for(
    call: Call, choices: dict[str, str], decisions: list[list[str]], plugin: str
) -> list[str]:
    """`choices` are the unit's own, and `decisions` those of its functions and calls."""
    flags = []
    for scope, name, value in decisions:
        argument = argument_for(scope, name, value)
        # With fast-math, sums would round differently at each vector width.
        if inject.applicable(call, {name: value}) and not (
            name == "clones" and "fast-math" in choices
        ):
            flags.append(_ARGUMENT + argument)
    if any(flag.startswith(_ARGUMENT + "clones") for flag in flags):
        flags.append("-ffp-contract=off")
    return [f"-fplugin={plugin}", *flags] if flags else []


def split_report(diagnostics: bytes) -> tuple[bytes, list[list[str]]]:
    """GCC's own lines, and the words of the plugin's."""
    lines = diagnostics.splitlines(keepends=True)
    report = [os.fsdecode(line).split()[1:] for line in lines if line.startswith(REPORT_PREFIX)]
    return b"".join(line for line in lines if not line.startswith(REPORT_PREFIX)), report

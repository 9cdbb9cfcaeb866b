"""What tuning needs of a machine, each with the command that provides it."""

import contextlib
import importlib.util
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from wt_build.build.interception import scripts_folder
from wt_build.sandbox.runners import link_to_originals, namespace_refusal
from wt_build.shim.compilers import which
from wt_build.shim.plugin import UnavailableError
from wt_build.toolchain.clang.counters import merging_tool
from wt_build.toolchain.detection import SUPPORTED, toolchain_of
from wt_build.toolchain.interface import Toolchain

_APPARMOR_LIMIT = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")


class Finding(NamedTuple):
    """`without` says what happens when an optional thing is missing; it is empty for the rest."""

    name: str
    present: bool
    fix: str
    without: str = ""


def _works(*argv: str) -> bool:
    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(OSError):
        program = b"int main(void) { return 0; }"
        return not subprocess.run(argv, input=program, cwd=folder, capture_output=True).returncode
    return False


def _has_namespaces() -> bool:
    with tempfile.TemporaryDirectory() as folder:
        return not namespace_refusal(link_to_originals(Path(folder)))


def _perf_fix() -> str:
    system = {}
    with contextlib.suppress(OSError):
        system = platform.freedesktop_os_release()
    # Ubuntu builds perf with each kernel.
    is_ubuntu = "ubuntu" in (system.get("ID"), *system.get("ID_LIKE", "").split())
    package = f"linux-tools-{platform.release()}" if is_ubuntu else "linux-perf"
    return f"apt-get install {package}; sysctl kernel.perf_event_paranoid=2"


def _namespace_fix() -> str:
    with contextlib.suppress(OSError):
        if _APPARMOR_LIMIT.read_text().strip() == "1":
            return (
                "sysctl kernel.apparmor_restrict_unprivileged_userns=0, or give "
                f"{os.path.realpath(sys.executable)} an AppArmor profile that allows `userns`"
            )
    return "sysctl user.max_user_namespaces=1000, or let the container call unshare and mount"


def _about_gcc(gcc: Toolchain) -> Iterator[Finding]:
    links_lto = _works(gcc.path, "-flto", "-fprofile-generate", "-xc", "-")
    yield Finding("LTO and PGO", links_lto, "apt-get install gcc", "neither is tried")
    try:
        yield Finding("the GCC plugin", bool(gcc.plugin()), "")
    except UnavailableError as error:
        yield Finding("the GCC plugin", False, str(error), "no CPU clones or per-function choices")


def _about_clang(clang: Toolchain) -> Iterator[Finding]:
    """Tuning needs no more than the compiler itself."""
    major = clang.identity.split()[1].partition(".")[0]
    name, by_hand = f"Clang {major}'s", "the report lacks the hand recipes with"
    for part, is_present, package, use in (
        (
            "profile runtime",
            _works(clang.path, "-fprofile-generate", "-xc", "-"),
            f"libclang-rt-{major}-dev",
            "PGO",
        ),
        ("llvm-profdata", bool(merging_tool(clang.path)), f"llvm-{major}", "PGO"),
        (
            "linker plugin",
            _works(clang.path, "-flto", "-xc", "-"),
            f"llvm-{major}-linker-tools",
            "LTO",
        ),
    ):
        yield Finding(
            f"{name} {part}", is_present, f"apt-get install {package}", f"{by_hand} {use}"
        )


def findings() -> Iterator[Finding]:
    named = os.environ.get("WARMTUNER_CC")
    paths = filter(None, map(which, [named] if named else ["gcc", "clang"]))
    toolchains = list(filter(None, map(toolchain_of, paths)))
    yield Finding(SUPPORTED, bool(toolchains), "apt-get install gcc")
    if toolchains:
        links = _works(toolchains[0].path, "-xc", "-")
        yield Finding("the C library's files", links, "apt-get install libc6-dev")
    for toolchain in toolchains:
        yield from (_about_gcc if toolchain.needs_plugin else _about_clang)(toolchain)
    binutils = all(map(shutil.which, ("ar", "nm", "c++filt", "objdump")))
    yield Finding("binutils", binutils, "apt-get install binutils")
    has_torch = bool(importlib.util.find_spec("torch"))
    yield Finding("torch", has_torch, "scripts/setup, in WarmTuner's source")
    on_path = f'export PATH="{scripts_folder()}:$PATH"'
    yield Finding("wt-cc on PATH", bool(shutil.which("wt-cc")), on_path, "CC=wt-cc finds nothing")
    for tool, use in (("g++", "C++"), ("make", "Make"), ("cmake", "CMake")):
        without = f"{use} projects do not build"
        yield Finding(tool, bool(which(tool)), f"apt-get install {tool}", without)
    yield Finding(
        "perf",
        _works("perf", "record", "-q", "-N", "-e", "cpu-clock:u", "true"),
        _perf_fix(),
        "hot code is found with branch counters, at the cost of one more build",
    )
    yield Finding(
        "mount namespaces",
        _has_namespaces(),
        _namespace_fix(),
        "tuning rewrites paths in its copy, and refuses trees where that is not safe",
    )

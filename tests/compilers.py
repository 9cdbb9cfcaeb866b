"""The compilers that tuning is tested with. Set TEST_GCC or TEST_CLANG to try another."""

import contextlib
import os
import platform
import re
import shutil

import pytest

from wt_build.toolchain.detection import toolchain_of

GCC = shutil.which(os.environ.get("TEST_GCC", "gcc"))
GXX = "g++".join(GCC.rsplit("gcc", 1))
CLANG = shutil.which(os.environ.get("TEST_CLANG", "clang"))
CLANGXX = "clang++".join(CLANG.rsplit("clang", 1))
needs_avx2 = pytest.mark.skipif(
    not toolchain_of(GCC).cpus.clone_levels(), reason="this CPU has no AVX2"
)
x86_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="it reads x86 code")


@contextlib.contextmanager
def behind_the_shim(family):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WARMTUNER_CC", {"gcc": GCC, "clang": CLANG}[family])
        patch.setenv("WARMTUNER_CXX", {"gcc": GXX, "clang": CLANGXX}[family])
        yield family


def functions(project, binary):
    listing = project.run(f"objdump -dr --no-show-raw-insn {binary}").stdout
    return dict(re.findall(r"<(.+)>:\n((?s:.*?))(?:\n\n|\Z)", listing))


def instructions(project, binary, name):
    """Without their addresses, or any padding."""
    listed = re.findall(r":\t(.*)", functions(project, binary)[name])
    return [re.sub(r"\w+ <.*", "", line) for line in listed if not re.search("nop|xchg", line)]


def operations(project, binary, name):
    """In no order, since IR that has been printed and read again may be scheduled otherwise."""
    return sorted(line.split()[0] for line in instructions(project, binary, name))

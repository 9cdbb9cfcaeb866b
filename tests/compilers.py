"""The compilers that the plugin is tested with. Set PLUGIN_TEST_GCC to try another."""

import os
import platform
import re
import shutil

import pytest

GCC = shutil.which(os.environ.get("PLUGIN_TEST_GCC", "gcc"))
GXX = "g++".join(GCC.rsplit("gcc", 1))
x86_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="it reads x86 code")


def functions(project, binary):
    listing = project.run(f"objdump -dr --no-show-raw-insn {binary}").stdout
    return dict(re.findall(r"<(.+)>:\n((?s:.*?))(?:\n\n|\Z)", listing))


def instructions(project, binary, name):
    """Without their addresses, or any padding."""
    listed = re.findall(r":\t(.*)", functions(project, binary)[name])
    return [re.sub(r"\w+ <.*", "", line) for line in listed if not re.search("nop|xchg", line)]

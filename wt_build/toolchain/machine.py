"""The machine that measures."""

import os
import re
from pathlib import Path


def cpu_model() -> str:
    named = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return named[1] if named else os.uname().machine

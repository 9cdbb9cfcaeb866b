"""Records calls, one file for each output, so that parallel compiles need no lock."""

import marshal
import os
from zlib import adler32

from wt_build.core import files
from wt_build.core.call import Call
from wt_build.core.units import BUILD_MARKERS, checksum, nearest_with
from wt_build.shim import harvest, process
from wt_build.shim.compilers import Compiler, which

RECORD_SUFFIX = ".call"
# The variable that names a place for copies of folders that the build will delete.
KEEPING = "WARMTUNER_KEEP"
_COMPILER_VARIABLES = (
    "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "LD_RUN_PATH",
    "LD_LIBRARY_PATH", "GCC_EXEC_PREFIX", "COMPILER_PATH", "SOURCE_DATE_EPOCH",
)  # fmt: skip


def _keep_passing_folders(call: Call, place: str) -> None:
    """pip deletes its build folder and its isolated packages, whose headers the trials need."""
    temporary = os.environ["TMPDIR"]
    folders = [
        each.path for each in os.scandir(temporary) if each.is_dir() and each.name[:3] != "wt-"
    ]
    folders += filter(None, [nearest_with(call.cwd, BUILD_MARKERS)])
    for folder in folders:
        os.makedirs(copy := f"{place}/{checksum(os.fsencode(folder))}", exist_ok=True)
        files.write_whole(f"{copy}.path", os.fsencode(folder))
        process.run([which("cp"), "-auT", folder, copy], quietly=True)


class Recorder:
    """With `keeps_outputs` it copies what each call made, which the build may rename or delete."""

    def __init__(
        self, folder: str, compiler: Compiler, invoked_as: str, keeps_outputs: bool, harvests: bool
    ) -> None:
        os.makedirs(folder, exist_ok=True)
        self.folder = folder
        self.compiler = compiler
        self.invoked_as = invoked_as
        self.keeps_outputs = keeps_outputs
        self.harvests = harvests
        # GCC appends to this file, so it is new for each call.
        self._remarks = f"{folder}/.{os.urandom(8).hex()}.remarks"

    def remark_flags(self, call: Call) -> list[str]:
        """What to add to the call itself."""
        if not self.harvests or harvest.has_own_remarks(call):
            return []
        if call.kind == "link":  # With LTO, most inlining happens there.
            if not self.compiler.identity.startswith("gcc "):
                return []
        elif call.sources[0].language.startswith("assembler"):
            return []
        return harvest.remark_flags(self.compiler.identity, self._remarks)

    def discard_remarks(self) -> None:
        if os.path.exists(self._remarks):
            os.unlink(self._remarks)

    def _take_remarks(self, call: Call, injected: list[str]) -> str | None:
        if self.harvests and call.kind == "compile" and harvest.has_own_remarks(call):
            args = [w for w in call.without_outputs() if not harvest.is_own_remark_option(w)]
            ours = harvest.remark_flags(self.compiler.identity, self._remarks)
            driver = self.compiler.uncached_driver
            process.run([driver, *args, *injected, *ours, "-S", "-o", os.devnull], quietly=True)
        if not os.path.exists(self._remarks):
            return None
        with open(self._remarks, encoding="utf-8", errors="replace") as file:
            remarks = file.read()
        self.discard_remarks()
        return remarks

    def add(
        self,
        call: Call,
        unit: str,
        injected: list[str],
        seconds: float,
        name: str,
        outlines: dict[str, str],
    ) -> None:
        """`name` stands for an output that is temporary."""
        output = call.path(call.output)
        source = call.path(call.sources[0].value) if call.sources else None
        # A build may write several sources to one name, moving each object away in turn.
        key = os.fsencode(f"{name or output}\0{source}")
        path = f"{self.folder}/{checksum(key)}{adler32(key):08x}"
        if call.kind == "link" and KEEPING in os.environ:
            _keep_passing_folders(call, os.environ[KEEPING])
        if self.keeps_outputs:
            path += os.urandom(4).hex()
            with open(output, "rb") as made:
                files.write_whole(path + ".out", made.read())
        record = {
            "kind": call.kind,
            "cwd": call.cwd,
            "compiler": os.path.abspath(self.compiler.uncached_driver),
            "invoked_as": self.invoked_as,
            "args": call.expanded,
            "injected": injected,
            "environment": {v: os.environ[v] for v in _COMPILER_VARIABLES if v in os.environ},
            "unit": unit,
            "source": source,
            "output": output,
            "kept_output": path + ".out" if self.keeps_outputs else None,
            "remarks": self._take_remarks(call, injected),
            "seconds": seconds,
            "outlines": outlines,
        }
        files.write_whole(path + RECORD_SUFFIX, marshal.dumps(record))

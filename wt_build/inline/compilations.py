"""The compiles to harvest, from the shim's records or from a compile_commands.json."""

import functools
import os
import shlex
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from wt_build.build.records import Record
from wt_build.core.call import Call
from wt_build.core.errors import UserError
from wt_build.sandbox.result import Result
from wt_build.shim.compilers import LAUNCHERS
from wt_build.shim.harvest import is_own_remark_option, remark_flags

# Takes an argument vector, its folder and additions to the environment, as `Workspace.run` does.
type Runner = Callable[[list[str], str, Mapping[str, str]], Result]
_NO_LINE_MARKERS = ("-P", "-C", "-CC", "-dM", "-fdirectives-only")
_CXX_HEADERS = (".hh", ".H", ".hp", ".hxx", ".hpp", ".HPP", ".h++", ".tcc")
ONLY_C = "C++, and the inlining predictor reads only C"


class Skipped(Exception):
    """A unit that cannot give trustworthy labels. The message is the reason."""


def run_in_place(argv: list[str], cwd: str, env: Mapping[str, str]) -> Result:
    environment = {**os.environ, **env, "WARMTUNER": "off"}
    try:
        done = subprocess.run(argv, cwd=cwd, env=environment, capture_output=True)
    except OSError as error:
        return Result(127, 0.0, False, b"", f"error: {error}")
    return Result(done.returncode, 0.0, False, done.stdout, done.stderr.decode(errors="replace"))


@dataclass
class Compilation:
    compiler: str
    call: Call
    remarks: str | None = None
    environment: Mapping[str, str] = field(default_factory=dict)
    run: Runner = run_in_place
    # Whether to get the remarks by compiling now.
    recompile: bool = False
    # When the remarks were made, where the source may have been edited since.
    built_at: float | None = None

    def text_and_remarks(self) -> tuple[bytes, str]:
        if is_cxx(self.compiler, self.call):
            raise Skipped(ONLY_C)
        if reason := _unsuitable(self.call):
            raise Skipped(reason)
        source = self.call.path(self.call.sources[0].value)
        if self.built_at and os.path.getmtime(source) > self.built_at:
            raise Skipped("edited since it was compiled; build again")
        remarks = self._compile_for_remarks() if self.recompile else self.remarks
        if not remarks:
            raise Skipped("no remarks from the compiler")
        if self.call.sources[0].language == "cpp-output":
            return self.run(["cat", source], self.call.cwd, {}).stdout, remarks
        # Tracking macros serves only diagnostics, and takes up to half the time.
        quicker = ["-ftrack-macro-expansion=0"] if self.family == "gcc " else []
        return self.rerun("-E", *quicker), remarks

    @property
    def family(self) -> str:
        return _family(
            os.path.join(self.call.cwd, self.compiler) if "/" in self.compiler else self.compiler
        )

    def rerun(self, *options: str) -> bytes:
        """Run the compile with other outputs, and return what it prints."""
        own = (word for word in self.call.without_outputs() if word not in _NO_LINE_MARKERS)
        kept = [word for word in own if not is_own_remark_option(word)]
        result = self.run([self.compiler, *kept, "-w", *options], self.call.cwd, self.environment)
        if not result.ok:
            lines = result.stderr.splitlines() or [f"status {result.status}"]
            cause = next((line for line in lines if "error" in line), lines[-1])
            raise Skipped(f"the compiler failed: {cause}")
        return result.stdout

    def _compile_for_remarks(self) -> str:
        with tempfile.TemporaryDirectory() as folder:
            saved = Path(folder, "remarks")
            flags = remark_flags(self.family, str(saved))
            self.rerun(*flags, "-S", "-o", f"{folder}/unit.s")
            return saved.read_text(errors="replace") if saved.exists() else ""


@functools.cache
def _family(compiler: str) -> str:
    """As `remark_flags` expects it."""
    macros = run_in_place([compiler, "-dM", "-E", "-x", "c", os.devnull], "/", {}).stdout
    return "clang " if b"__clang__" in macros else "gcc " if b"__GNUC__" in macros else ""


def is_cxx(compiler: str, call: Call) -> bool:
    """A C++ driver takes even a .c file for C++, unless -x says otherwise."""
    if "-x" not in call.names and "++" in os.path.basename(compiler):
        return True
    return any("c++" in file.language or file.value.endswith(_CXX_HEADERS) for file in call.inputs)


def _unsuitable(call: Call) -> str:
    def enabled(option: str) -> bool:
        spellings = f"-f{option}", f"-fno-{option}"
        both = [o.name for o in call.options if o.name.split("=")[0] in spellings]
        return not both[-1].startswith("-fno-") if both else option == "inline"

    if call.sources[0].language not in ("c", "cpp-output"):
        return "not C"
    if call.level in ("0", "g"):
        return "built without optimisation; add -O2"
    if not enabled("inline"):
        return "built with -fno-inline"
    if enabled("lto"):
        return "built with -flto, which leaves inlining to the link; add -fno-lto"
    return ""


def from_records(records: Iterable[Record], run: Runner = run_in_place) -> list[Compilation]:
    """Sorted, so that the order in which a parallel build finished does not change the table."""
    compiles = [record for record in records if record.kind == "compile"]
    return [
        Compilation(
            record.compiler,
            Call([*record.args, *record.injected], record.cwd),
            record.remarks,
            record.environment,
            run,
            built_at=os.path.getmtime(record.output)
            if run is run_in_place and os.path.exists(record.output)
            else None,
        )
        for record in sorted(compiles, key=lambda record: (record.source, record.output))
    ]


class _Entry(msgspec.Struct):
    directory: str
    arguments: list[str] = []
    command: str = ""


def from_compile_commands(path: Path) -> list[Compilation]:
    try:
        entries = msgspec.json.decode(path.read_text("utf-8-sig"), type=list[_Entry])
        commands = [entry.arguments or shlex.split(entry.command) for entry in entries]
    except ValueError as error:
        raise UserError(f"{path} is not a compilation database: {error}.") from error
    compilations = []
    for entry, command in zip(entries, commands, strict=True):
        while command[1:] and os.path.basename(command[0]) in LAUNCHERS:
            command = command[1:]
        call = Call(command[1:], os.path.abspath(path.parent / entry.directory))
        for source in call.sources if call.kind else ():
            compilations.append(Compilation(command[0], call.compile_alone(source), recompile=True))
    return compilations

"""Clang behind the `Toolchain` interface."""

import contextlib
import os
import re
from functools import cache
from pathlib import Path

from wt_build.core import clang_flags
from wt_build.core.call import Call
from wt_build.core.halves import HalvesError, Run
from wt_build.core.llvm.compiling import front_end, reading_ir
from wt_build.core.llvm.training import COUNTERS
from wt_build.toolchain.clang import counters
from wt_build.toolchain.clang.survey import functions_and_calls
from wt_build.toolchain.common import GccLike, skipped_in
from wt_build.toolchain.interface import Diagnosis, Evidence, Survey
from wt_build.toolchain.probing import ask

# From -O2 up, so asking for them would build the same code again.
_ON_ANYWAY = ("unroll-loops", "vectorize", "tree-slp-vectorize", "jump-tables")
_REMARKS = [f"-R{kind}=^(inline|loop-vectorize)$" for kind in ("pass", "pass-missed")]


@cache
def _target_settings(compiler: str, flags: tuple[str, ...]) -> dict[str, str]:
    asked = ask(compiler, *flags, "-xc", "-", "-S", "-emit-llvm", "-o-", source=b"void f(void) {}")
    stated = dict(re.findall(r'"([\w-]+)"="([^"]*)"', asked.stdout.decode()))
    features = stated.get("target-features", "").split(",")
    settings = {name[1:]: "on" for name in features if name.startswith("+")}
    arch = stated.get("target-cpu", "")
    return settings | {"arch": arch, "tune": stated.get("tune-cpu", arch)}


@cache
def _linker_plugin(compiler: str) -> list[str]:
    """By itself, ar may pick one that is too old for this Clang's bitcode."""
    planned = os.fsdecode(ask(compiler, "-flto", "-###", "-xc", os.devnull).stderr)
    found = re.search(r'"-plugin" "([^"]*)"', planned)
    return ["--plugin", found[1]] if found and os.path.exists(found[1]) else []


class Clang(GccLike):
    needs_plugin = has_fat_objects = has_neutral_debugging = False
    function_forms = ()
    counter_suffixes = (COUNTERS, ".profraw")

    def __init__(self, path: str) -> None:
        super().__init__(path, _target_settings)

    def accepted_values(self) -> dict[str, list[str]]:
        return {
            name: [value for value in values if value != "on" or name not in _ON_ANYWAY]
            for name, values in super().accepted_values().items()
        }

    def applicable(self, call: Call, choices: dict[str, str]) -> dict[str, str]:
        return clang_flags.applicable(call, choices)

    def defaults(self, call: Call, choices: dict[str, str]) -> dict[str, str]:
        """The table has no other value that is Clang's default."""
        level = choices.get("level", call.level)
        return clang_flags.OUR_DEFAULTS | {"level": level, "tune": "generic"}

    def plugin(self) -> str:
        return clang_flags.BUILT_IN

    def archiver_options(self) -> list[str]:
        return _linker_plugin(self.path)

    def counting_library(self, counters: Path) -> list[str]:
        return []

    def trial_flags(self) -> list[str]:
        return []

    def diagnose(self, messages: str) -> Diagnosis:
        return Diagnosis(False, False, skipped_in(messages))

    def survey(self, call: Call, folder: Path, run: Run, is_confined: bool) -> Survey:
        args = [*call.args, *_REMARKS, "-fno-lto", "-fno-color-diagnostics", "-Qunused-arguments"]
        status, printed = run([*args, "-S", "-o", str(path := folder / "unit.s")])
        assembly, report = "" if status else path.read_text(errors="replace"), []
        with contextlib.suppress(HalvesError), reading_ir():
            if is_confined:
                module, _ = front_end(Call(args, call.cwd), str(folder), run)
                report = functions_and_calls(module, assembly)
        return Survey(report, os.fsdecode(printed), assembly)

    def take_evidence(
        self, folder: Path, names: list[str], is_confined: bool
    ) -> dict[str, Evidence]:
        if is_confined:
            return counters.block_counts(folder, names)
        return counters.own_profile(self.path, folder, names)

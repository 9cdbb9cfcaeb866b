"""GCC behind the `Toolchain` interface."""

from pathlib import Path

from wt_build.core import gcc_flags, own_flags, plugin_flags
from wt_build.core.call import Call
from wt_build.core.halves import Run
from wt_build.shim import harvest
from wt_build.toolchain.common import GccLike, skipped_in
from wt_build.toolchain.gcc import queries
from wt_build.toolchain.gcc.counters import as_text, functions_that_ran
from wt_build.toolchain.interface import Diagnosis, Evidence, Survey

_SHAPES_DEFAULTS = ("level", "arch", "isa")


class Gcc(GccLike):
    needs_plugin = has_fat_objects = has_neutral_debugging = True
    function_forms = ("switch", "param", "action")
    counter_suffixes = (".gcda",)

    def __init__(self, path: str) -> None:
        super().__init__(path, queries.defaults)

    def defaults(self, call: Call, choices: dict[str, str]) -> dict[str, str]:
        own = [w for o in call.options if o.name.startswith(("-O", "-f", "-m")) for w in o.words]
        shaping = {name: value for name, value in choices.items() if name in _SHAPES_DEFAULTS}
        trained = [gcc_flags.USING_EVIDENCE] * ("pgo" in choices)
        listed = queries.defaults(self.path, (*trained, *own, *own_flags.flags_for(call, shaping)))
        return listed | {"level": choices.get("level", call.level)}

    def plugin(self) -> str:
        return queries.plugin_for(self.path)

    def archiver_options(self) -> list[str]:
        return ["--plugin", queries.own_file(self.path, "liblto_plugin.so")]

    def counting_library(self, counters: Path) -> list[str]:
        return [*gcc_flags.saving_counts(str(counters)), queries.own_file(self.path, "libgcov.a")]

    def trial_flags(self) -> list[str]:
        return ["-Wmissing-profile", "-Wno-error=missing-profile"]

    def diagnose(self, messages: str) -> Diagnosis:
        return Diagnosis(
            gcc_flags.STALE_EVIDENCE in messages,
            "profile count data file not found" in messages,
            skipped_in(messages),
        )

    def survey(self, call: Call, folder: Path, run: Run, is_confined: bool) -> Survey:
        remarks, assembly = folder / "remarks", folder / "unit.s"
        remarks.touch()
        flags = harvest.remark_flags(self.identity, str(remarks))
        # What -O3 could vectorise says more than what -O2 did, and inlining is decided before it.
        flags += ["-ftree-vectorize", "-fvect-cost-model=dynamic"]
        flags += [f"-fopt-info-vec-optimized-missed={remarks}"]
        flags += ["-fno-lto", "-S", "-o", str(assembly)]
        flags += [f"-fplugin={self.plugin()}", plugin_flags.SURVEY_FLAG] if is_confined else []
        status, printed = run([*call.args, *flags])
        _, report = plugin_flags.split_report(b"" if status else printed)
        made = "" if status else assembly.read_text(errors="replace")
        return Survey(report, remarks.read_text(errors="replace"), made)

    def take_evidence(
        self, folder: Path, names: list[str], is_confined: bool
    ) -> dict[str, Evidence]:
        found = {}
        for name in names:
            written, notes = (folder / f"{name}.{suffix}" for suffix in ("gcda", "gcno"))
            whole = written.read_bytes() if written.exists() else b""
            if ran := functions_that_ran(whole, notes.read_bytes()) if whole else []:
                counts = {function.name: sum(function.counters["arcs"]) for function in ran}
                text = as_text(whole, ran, with_places=not is_confined)
                found[name] = Evidence(whole, text, counts)
        return found

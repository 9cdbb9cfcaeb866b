"""GCC behind the `Toolchain` interface."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from wt_build.core import gcc_flags, plugin_flags
from wt_build.core.call import Call
from wt_build.core.decisions import PROGRAM, Candidate, Decision, from_choices
from wt_build.core.profile import Profile
from wt_build.shim import harvest
from wt_build.toolchain.gcc import clones, queries
from wt_build.toolchain.gcc.counters import as_text, functions_that_ran
from wt_build.toolchain.interface import Diagnosis, Evidence, UnsafeCodeError

_SHAPES_DEFAULTS = ("level", "arch", "isa")
_OLDER_CPUS = {"v3": ["x86-64"], "v4": ["x86-64", "x86-64-v3"]}


class Gcc:
    def __init__(self, path: str) -> None:
        self.path = path
        self.identity = queries.identity(path)

    def accepted_values(self) -> dict[str, list[str]]:
        return queries.accepted_values(self.path)

    def open_options(self, call: Call, links: list[Call]) -> set[str]:
        firsts = {name: values[0] for name, values in self.accepted_values().items()}
        forbidden = {"lto"} if any("-fno-lto" in link.names for link in links) else set()
        return gcc_flags.applicable(call, firsts).keys() - forbidden

    def defaults(self, call: Call, choices: dict[str, str]) -> dict[str, str]:
        own = [w for o in call.options if o.name.startswith(("-O", "-f", "-m")) for w in o.words]
        shaping = {name: value for name, value in choices.items() if name in _SHAPES_DEFAULTS}
        trained = [gcc_flags.USING_EVIDENCE] * ("pgo" in choices)
        listed = queries.defaults(self.path, (*trained, *own, *gcc_flags.flags_for(call, shaping)))
        return listed | {"level": choices.get("level", call.level)}

    def instruction_sets(self, cpu: str, functions: list[str]) -> list[Candidate]:
        if cpu != "portable":
            return [from_choices(PROGRAM, c) for c in queries.cpu_choices(self.path, cpu)]
        levels = queries.clone_levels(self.path) if functions else []
        return [frozenset(Decision(f, "clones", level) for f in functions) for level in levels]

    def native_tuning(self) -> str:
        return queries.defaults(self.path, ("-march=native",)).get("tune", "")

    def plugin(self) -> str:
        return queries.plugin_for(self.path)

    def archiver_options(self) -> list[str]:
        return ["--plugin", queries.lto_plugin(self.path)]

    def survey_flags(self, remarks: Path, assembly: Path, plugin: str) -> list[str]:
        flags = harvest.remark_flags(self.identity, str(remarks))
        # What -O3 could vectorise says more than what -O2 did, and inlining is decided before it.
        flags += ["-ftree-vectorize", "-fvect-cost-model=dynamic"]
        flags += [f"-fopt-info-vec-optimized-missed={remarks}"]
        flags += ["-fno-lto", "-S", "-o", str(assembly)]
        return flags + ([f"-fplugin={plugin}", plugin_flags.SURVEY_FLAG] if plugin else [])

    def trial_flags(self) -> list[str]:
        return ["-Wmissing-profile", "-Wno-error=missing-profile"]

    def diagnose(self, messages: str) -> Diagnosis:
        _, report = plugin_flags.split_report(messages.encode())
        return Diagnosis(
            gcc_flags.STALE_EVIDENCE in messages,
            "profile count data file not found" in messages,
            tuple(f"{row[1]}={row[2]}" for row in report if row[0] == "skipped"),
        )

    def take_evidence(self, folder: Path, name: str, is_confined: bool) -> Evidence | None:
        written, notes = (folder / f"{name}.{suffix}" for suffix in ("gcda", "gcno"))
        whole = written.read_bytes() if written.exists() else b""
        if not (ran := functions_that_ran(whole, notes.read_bytes()) if whole else []):
            return None
        counts = {function.name: sum(function.counters["arcs"]) for function in ran}
        return Evidence(whole, as_text(whole, ran, with_places=not is_confined), counts)

    def for_older_cpus(
        self, profile: Profile, files: Mapping[Path, Path], own: Mapping[Path, Path], top: Path
    ) -> Iterator[tuple[str, dict[Path, Path]]]:
        candidate, is_confined = profile.decisions, profile.is_confined
        options, fusing = {d.option for d in candidate}, clones.fusing_functions
        # The plugin sees to this itself, where it brings in the instructions.
        may_fuse = "fp-contract" in options and not ("fast-math" in options or is_confined)
        if may_fuse and any(fusing(file) - fusing(own[place]) for place, file in files.items()):
            raise UnsafeCodeError("GCC fused a multiply and an add")
        levels = {decision.value for decision in candidate if decision.option == "clones"}
        for cpu in _OLDER_CPUS[max(levels)] if levels else ():
            copies = {place: top / f"{cpu}-{number}" for number, place in enumerate(files)}
            for place, file in files.items():
                clones.pretend_cpu(file, copies[place], cpu)
            yield cpu, copies

"""The part of the `Toolchain` interface that GCC and Clang have in common."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from wt_build.core import own_flags, plugin_flags
from wt_build.core.call import Call
from wt_build.core.decisions import PROGRAM, Candidate, Decision, from_choices
from wt_build.core.profile import Profile
from wt_build.toolchain import clones, probing
from wt_build.toolchain.cpus import Cpus
from wt_build.toolchain.interface import UnsafeCodeError

_OLDER_CPUS = {"v3": ["x86-64"], "v4": ["x86-64", "x86-64-v3"]}


def skipped_in(messages: str) -> tuple[str, ...]:
    _, report = plugin_flags.split_report(messages.encode())
    return tuple(f"{row[1]}={row[2]}" for row in report if row[0] == "skipped")


class GccLike:
    def __init__(
        self, path: str, settings: Callable[[str, tuple[str, ...]], dict[str, str]]
    ) -> None:
        self.path = path
        self.identity = probing.identity(path)
        self.cpus = Cpus(path, settings)

    def accepted_values(self) -> dict[str, list[str]]:
        return probing.accepted_values(self.path)

    def applicable(self, call: Call, choices: dict[str, str]) -> dict[str, str]:
        return own_flags.applicable(call, choices)

    def open_options(self, call: Call, links: list[Call]) -> set[str]:
        firsts = {name: values[0] for name, values in self.accepted_values().items()}
        forbidden = {"lto"} if any("-fno-lto" in link.names for link in links) else set()
        return self.applicable(call, firsts).keys() - forbidden

    def instruction_sets(self, cpu: str, functions: list[str]) -> list[Candidate]:
        if cpu != "portable":
            return [from_choices(PROGRAM, choices) for choices in self.cpus.choices(cpu)]
        levels = self.cpus.clone_levels() if functions else []
        return [frozenset(Decision(f, "clones", level) for f in functions) for level in levels]

    def native_tuning(self) -> str:
        return self.cpus.native_tuning()

    def for_older_cpus(
        self, profile: Profile, files: Mapping[Path, Path], own: Mapping[Path, Path], top: Path
    ) -> Iterator[tuple[str, dict[Path, Path]]]:
        candidate, is_confined = profile.decisions, profile.is_confined
        options, fusing = {d.option for d in candidate}, clones.fusing_functions
        # The plugin sees to this itself, where it brings in the instructions.
        may_fuse = "fp-contract" in options and not ("fast-math" in options or is_confined)
        if may_fuse and any(fusing(file) - fusing(own[place]) for place, file in files.items()):
            raise UnsafeCodeError("the compiler fused a multiply and an add")
        levels = {decision.value for decision in candidate if decision.option == "clones"}
        for cpu in _OLDER_CPUS[max(levels)] if levels else ():
            copies = {place: top / f"{cpu}-{number}" for number, place in enumerate(files)}
            for place, file in files.items():
                clones.pretend_cpu(file, copies[place], cpu)
            yield cpu, copies

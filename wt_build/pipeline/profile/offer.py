"""What the project's compiler and its guests offer for each hot unit."""

from dataclasses import dataclass, field

from wt_build.core.call import Call
from wt_build.core.decisions import (
    PROGRAM,
    Candidate,
    guest_in,
    kind_of,
    made_at,
    options_with,
    unit_of,
)
from wt_build.core.options import OWN_COMPILER, Option
from wt_build.pipeline.profile.target import Target
from wt_build.toolchain.interface import Toolchain
from wt_build.toolchain.probing import accepts


@dataclass(frozen=True)
class Offer:
    target: Target
    links: list[Call]
    options: dict[str, Option]
    pinned: dict[str, str]
    denied: set[str]
    _open: dict[tuple[Toolchain, str], set[str]] = field(default_factory=dict)

    def _guests_of(self, unit: str) -> dict[str, Toolchain]:
        trainers = ((name, each.trainer) for name, each in self.target.builder.guests.items())
        return {name: trainer.toolchain for name, trainer in trainers if unit in trainer.units}

    def _open_to(self, toolchain: Toolchain, unit: str) -> set[str]:
        if (key := (toolchain, unit)) not in self._open:
            self._open[key] = toolchain.open_options(self.target.units[unit].call, self.links)
        return self._open[key]

    def _in_force(self, scope: str, choices: dict[str, str]) -> tuple[Toolchain, str]:
        """The hottest unit stands for the program."""
        unit = unit_of(scope) or next(iter(self.target.hot))
        return self._guests_of(unit).get(guest_in(choices), self.target.toolchain), unit

    def values(self, unit: str) -> dict[str, list[str]]:
        """Each option of any of its compilers, with the values that all which have it take."""
        guests, found = self._guests_of(unit), {}
        toolchains = [self.target.toolchain, *guests.values()]
        tables = [toolchain.accepted_values() for toolchain in toolchains]
        names = {name for toolchain in toolchains for name in self._open_to(toolchain, unit)}
        for name in sorted(names - self.denied):
            first, *others = (table[name] for table in tables if name in table)
            wanted = [(*self.options[name].values, self.pinned.get(name)), *others]
            found[name] = [value for value in first if all(value in each for each in wanted)]
        choosable = options_with("guest") - self.denied if guests else ()
        return found | {name: [OWN_COMPILER, *guests] for name in choosable}

    def defaults(self, scope: str, choices: dict[str, str]) -> dict[str, str]:
        toolchain, unit = self._in_force(scope, choices)
        return toolchain.defaults(self.target.units[unit].call, choices)

    def is_open(self, scope: str, choices: dict[str, str], option: str) -> bool:
        toolchain, unit = self._in_force(scope, choices)
        if (
            kind_of(scope) == "function"
            and self.options[option].form not in toolchain.function_forms
        ):
            return False
        return scope == PROGRAM or option in self._open_to(toolchain, unit)

    def instruction_sets(self, cpu: str, cloned: list[str]) -> list[Candidate]:
        """This machine goes by a name that all the compilers know."""
        own, *guests = toolchains = [self.target.toolchain, *self.target.guests.values()]
        if not guests or cpu != "native":
            return own.instruction_sets(cpu, cloned)

        def is_known(ways: list[Candidate]) -> bool:
            flags = [f"-march={made_at(way, PROGRAM)['arch']}" for way in ways]
            return all(accepts(each.path, [flag]) for each in toolchains for flag in flags)

        return next(filter(is_known, (t.instruction_sets(cpu, cloned) for t in toolchains)), [])

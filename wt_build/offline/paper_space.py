"""The paper's 126 on/off flags, for comparison. Some change meaning, so no lock can hold them."""

from dataclasses import replace
from pathlib import Path

from wt_build.decisions import PROGRAM, Candidate, in_force, unit_scope
from wt_build.errors import UserError
from wt_build.project.builders import Replay
from wt_build.project.profile import Profile
from wt_build.project.variant import Variant
from wt_build.search.space import Space
from wt_build.shim.options import Option
from wt_build.toolchain import gcc
from wt_build.tuning.subject import Subject

_FLAGS = Path(__file__).with_name("paper_flags.txt").read_text().splitlines()[1:]
# Named as they are spelled, which keeps them apart from the table's.
_OPTIONS = {"level": Option("level", "level", "0", "3")} | {
    flag: Option(flag.removeprefix("-f"), "switch", "1") for flag in _FLAGS
}


class PaperSubject(Subject):
    def build(self, candidate: Candidate) -> tuple[Profile, Variant]:
        if not isinstance(self.builder, Replay):
            raise UserError("the paper's flags need a build that can be replayed")
        flags = {}
        for unit in self.hot:
            choices = in_force(candidate, unit_scope(unit)).items()
            flags[self.units[unit]] = [f for n, v in choices for f in _OPTIONS[n].flags(v)]
        return Profile(self.compiler, candidate, {}), self.builder.with_flags(flags)

    def narrowed(self, space: Space) -> Space:
        """Each hot unit's flags, on top of -O3."""
        at_o3 = gcc.defaults(self.units[next(iter(self.hot))].compiler, ("-O3",))
        defaults = {flag: at_o3.get(_OPTIONS[flag].name, "") for flag in _FLAGS}
        scopes = [unit_scope(unit) for unit in self.hot]
        values = {scope: dict.fromkeys(_FLAGS, ["on", "off"]) for scope in scopes}  # noqa: RUF024
        return replace(
            space,
            values=values | {PROGRAM: {"level": ["3"]}},
            shares={scope: space.shares[scope] for scope in scopes},
            defaults=lambda scope, choices: defaults,
            cpus=[],
            pinned={"level": "3"},
            clones=[],
            options=_OPTIONS,
        )

"""The paper's 126 on/off flags, for comparison. Some change meaning, so no lock can hold them."""

from dataclasses import replace
from pathlib import Path

from wt_build.build.artifact import Artifact
from wt_build.build.backends import Replay
from wt_build.core.decisions import PROGRAM, Candidate, in_force, unit_scope
from wt_build.core.errors import UserError
from wt_build.core.options import Option
from wt_build.pipeline.profile.target import Target
from wt_build.search.space import Space

_FLAGS = Path(__file__).with_name("paper_flags.txt").read_text().splitlines()[1:]
# Named as they are spelled, which keeps them apart from the table's.
_OPTIONS = {"level": Option("level", "level", "0", "3")} | {
    flag: Option(flag.removeprefix("-f"), "switch", "1") for flag in _FLAGS
}


def build(target: Target, candidate: Candidate) -> Artifact:
    if not isinstance(backend := target.builder.backend, Replay):
        raise UserError("the paper's flags need a build that can be replayed")
    flags = {}
    for unit in target.hot:
        choices = in_force(candidate, unit_scope(unit)).items()
        flags[target.units[unit]] = [f for n, v in choices for f in _OPTIONS[n].flags(v)]
    return backend.with_flags(flags)


def narrowed(target: Target, space: Space) -> Space:
    """Each hot unit's flags, on top of -O3."""
    at_o3 = space.defaults(PROGRAM, {"level": "3"})
    defaults = {flag: at_o3.get(_OPTIONS[flag].name, "") for flag in _FLAGS}
    scopes = [unit_scope(unit) for unit in target.hot]
    values = {scope: {flag: ["on", "off"] for flag in _FLAGS} for scope in scopes}
    return replace(
        space,
        values=values | {PROGRAM: {"level": ["3"]}},
        shares={scope: space.shares[scope] for scope in scopes},
        defaults=lambda scope, choices: defaults,
        is_open=lambda scope, choices, option: True,
        instruction_sets=[],
        screened={},
        pinned={"level": "3"},
        options=_OPTIONS,
    )

"""What may be chosen for this project."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from statistics import fmean

from wt_build.constants import SHARE_EXPONENT
from wt_build.core.decisions import (
    PROGRAM,
    Candidate,
    Decision,
    from_choices,
    having,
    in_force,
    options_with,
    unit_of,
)
from wt_build.core.options import Option, all_options
from wt_build.core.plan import needs_plugin

# The value of an option that is left as the project has it.
UNSET = ""


def options_for(objective: str) -> dict[str, Option]:
    """-Os is for size alone, and what only adds code is for time alone."""
    options = all_options()
    options["level"].values.remove("s" if objective == "time" else "3")
    return {n: o for n, o in options.items() if objective == "time" or "speed" not in o.traits}


def separable_parts(candidate: Candidate, pinned: dict[str, str]) -> list[Candidate]:
    """What can be left out by itself. Sampled choices come before those of the recipes."""
    free = {decision for decision in candidate if decision.option not in pinned}
    tied = having("cpu", free)
    parts = [frozenset([d]) for d in sorted(free - tied, key=lambda d: (d.scope == PROGRAM, d))]
    units = sorted({unit_of(decision.scope) for decision in tied})
    return parts + [frozenset(d for d in tied if unit_of(d.scope) == unit) for unit in units]


@dataclass(frozen=True)
class Space:
    """`values` lists what each scope may set each option to, and `shares` its part of the time.

    `defaults` gives the values that a scope's options have anyway, under some choices, and
    `cost` about how long a trial takes that changes one scope of a candidate.
    """

    values: dict[str, dict[str, list[str]]]
    shares: dict[str, float]
    defaults: Callable[[str, dict[str, str]], dict[str, str]]
    # The ways to use newer instructions, the widest first.
    instruction_sets: list[Candidate] = field(default_factory=list)
    pinned: dict[str, str] = field(default_factory=dict)
    native_tuning: str = ""
    has_plugin: bool = False
    options: dict[str, Option] = field(default_factory=lambda: options_for("time"))
    has_recipes: bool = True
    # Empty unless every unit has the same.
    own_level: str = ""
    cost: Callable[[Candidate, str], float] = lambda centre, scope: 1.0
    # Whether the compiler that some choices give a scope has an option.
    is_open: Callable[[str, dict[str, str], str], bool] = lambda scope, choices, option: True
    # Whether compiling the hot units takes longer than a run.
    compiles_slowly: bool = False
    # The scopes that can be screened together, each with its true share of the time.
    screened: dict[str, float] = field(default_factory=dict)

    def odds_of_scopes(self, centre: Candidate) -> list[float]:
        return [x**SHARE_EXPONENT / self.cost(centre, scope) for scope, x in self.shares.items()]

    def cost_of_sample(self, centre: Candidate) -> float:
        costs = [self.cost(centre, scope) for scope in self.shares]
        return fmean(costs, self.odds_of_scopes(centre))

    def focused_on(self, units: Collection[str]) -> Space:
        """With the program-wide choices left as they are."""
        shares = {scope: share for scope, share in self.shares.items() if unit_of(scope) in units}
        screened = {scope: share for scope, share in self.screened.items() if scope in shares}
        return replace(self, shares=shares, screened=screened, has_recipes=False)

    def moves(self, centre: Candidate, scope: str) -> dict[str, list[str]]:
        """The values worth sampling at `scope`: not those it would have without being told."""
        inherited = in_force(frozenset(d for d in centre if d.scope != scope), scope)
        chosen = in_force(centre, scope)
        unset = self.defaults(scope, chosen) | inherited
        if "level" not in inherited:
            unset |= {k: v for k, v in self.defaults(scope, {}).items() if k == "level"}
        moves = {}
        for name, values in self.values[scope].items():
            option = self.options[name]
            at_its_scope = ("program" in option.traits) == (scope == PROGRAM)
            relevant = all(having(trait, centre) for trait in option.needs)
            relevant = relevant and self.is_open(scope, chosen, name)
            if at_its_scope and relevant and option.weight and name not in self.pinned:
                moves[name] = [value for value in values if value != unset.get(name)]
        return {name: values for name, values in moves.items() if values}

    def recipe(self, choices: dict[str, str]) -> Candidate:
        """Program-wide choices, less those that this project rules out."""
        allowed = self.values[PROGRAM]
        kept = {name: value for name, value in choices.items() if value in allowed.get(name, ())}
        return from_choices(PROGRAM, kept | self.pinned)

    def allows(self, decision: Decision) -> bool:
        """Whether a stored decision fits the settings, wherever the time is spent today."""
        scope, name, value = decision
        if name in options_with("cpu"):
            return any(d[1:] == (name, value) for way in self.instruction_sets for d in way)
        if needs_plugin(scope) and not self.has_plugin:
            return False
        allowed = self.values.get(scope, self.values[PROGRAM])
        return self.pinned.get(name, value) == value and value in allowed.get(name, ())

"""What may be chosen for this project, and the recipes that are tried first."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from statistics import fmean

from wt_build.decisions import (
    PROGRAM,
    Candidate,
    Decision,
    from_choices,
    in_force,
    made_at,
    needing_plugin,
    unit_of,
)
from wt_build.shim.options import PROGRAM_WIDE, Option, all_options

_NEEDS = {
    "prefer-vector-width": {"arch", "clones"},
    "profile-partial-training": {"pgo"},
    "vpt": {"pgo"},
    "without-pgo": {"pgo"},
}
# These stand or fall together: without `fp-contract`, `arch` would change results.
INSTRUCTION_SET = ("arch", "isa", "fp-contract")
_CPU_OPTIONS = (*INSTRUCTION_SET, "prefer-vector-width", "tune", "clones")
type Wave = Callable[[Candidate], list[Candidate]]


def options_for(objective: str) -> dict[str, Option]:
    """-Os is for size alone, and what only adds code is for time alone."""
    options = all_options()
    if objective == "time":
        options["level"].values.remove("s")
        return options
    options["level"].values.remove("3")
    return {
        name: option
        for name, option in options.items()
        if name not in ("pgo", "without-pgo", "clones", "inline", "arch")
    }


def separable_parts(candidate: Candidate, pinned: dict[str, str]) -> list[Candidate]:
    """What can be left out by itself. Sampled choices come before those of the recipes."""
    free = sorted(d for d in candidate if d.option not in pinned)
    parts = [frozenset([d]) for d in free if d.option not in (*INSTRUCTION_SET, "clones")]
    parts.sort(key=lambda part: all(decision.scope == PROGRAM for decision in part))
    parts += [
        frozenset(d for d in free if d.option == "clones" and unit_of(d.scope) == unit)
        for unit in sorted({unit_of(d.scope) for d in free})
    ]
    parts.append(frozenset(d for d in free if d.option in INSTRUCTION_SET))
    return list(filter(None, parts))


@dataclass
class Space:
    """`values` lists what each scope may set each option to, and `shares` its part of the time.

    `defaults` gives the values that a scope's options have anyway, under some choices, and
    `cost` about how long a trial takes that changes one scope of a candidate.
    """

    values: dict[str, dict[str, list[str]]]
    shares: dict[str, float]
    defaults: Callable[[str, dict[str, str]], dict[str, str]]
    cpus: list[dict[str, str]] = field(default_factory=list)
    pinned: dict[str, str] = field(default_factory=dict)
    # The ways to clone the hot functions, the highest level first, and this CPU's -mtune.
    clones: list[Candidate] = field(default_factory=list)
    native_tuning: str = ""
    has_plugin: bool = False
    options: dict[str, Option] = field(default_factory=lambda: options_for("time"))
    has_recipes: bool = True
    # Empty unless every unit has the same.
    own_level: str = ""
    cost: Callable[[Candidate, str], float] = lambda centre, scope: 1.0

    def odds_of_scopes(self, centre: Candidate) -> list[float]:
        """Time goes by more than the share, since a small scope's gain is also hard to see."""
        return [share**1.5 / self.cost(centre, scope) for scope, share in self.shares.items()]

    def cost_of_sample(self, centre: Candidate) -> float:
        costs = [self.cost(centre, scope) for scope in self.shares]
        return fmean(costs, self.odds_of_scopes(centre))

    def focused_on(self, units: Collection[str]) -> Space:
        """With the program-wide choices left as they are."""
        shares = {scope: share for scope, share in self.shares.items() if unit_of(scope) in units}
        return replace(self, shares=shares, has_recipes=False)

    def moves(self, centre: Candidate, scope: str) -> dict[str, list[str]]:
        """The values worth sampling at `scope`: not those it would have without being told."""
        inherited = in_force(frozenset(d for d in centre if d.scope != scope), scope)
        chosen = in_force(centre, scope)
        present = {decision.option for decision in centre}
        unset = self.defaults(scope, chosen) | inherited
        if "level" not in inherited:
            unset |= {k: v for k, v in self.defaults(scope, {}).items() if k == "level"}
        moves = {}
        for name, values in self.values[scope].items():
            at_its_scope = (name in PROGRAM_WIDE) == (scope == PROGRAM)
            relevant = name not in _NEEDS or _NEEDS[name] & present
            if at_its_scope and relevant and self.options[name].weight and name not in self.pinned:
                moves[name] = [value for value in values if value != unset.get(name)]
        return {name: values for name, values in moves.items() if values}

    def recipe(self, choices: dict[str, str]) -> Candidate:
        """Program-wide choices, less those that this project rules out."""
        allowed = self.values[PROGRAM]
        kept = {
            name: value
            for name, value in choices.items()
            if value in allowed.get(name, ()) or name in INSTRUCTION_SET
        }
        return from_choices(PROGRAM, kept | self.pinned)

    def recipe_waves(self) -> list[Wave]:
        """Each wave is made from the leader after the one before. Cheap ones come first."""

        def keeping(options: Collection[str], *recipes: dict[str, str]) -> Wave:
            def wave(leader: Candidate) -> list[Candidate]:
                program = {k: v for k, v in made_at(leader, PROGRAM).items() if k in options}
                rest = {d for d in leader if d.scope != PROGRAM and d.option in options}
                return [self.recipe(program | recipe) | rest for recipe in recipes]

            return wave

        def first(_: Candidate) -> list[Candidate]:
            plain = [o3, o3 | unrolled, *(o3 | cpu for cpu in self.cpus)]
            cloned = [self.recipe(o3) | clones for clones in self.clones]
            return [*map(self.recipe, plain), *cloned]

        def for_this_cpu(leader: Candidate) -> list[Candidate]:
            if not {"arch", "clones"} & {decision.option for decision in leader}:
                return []
            variations = ({"prefer-vector-width": width} for width in ("256", "512"))
            return keeping(self.options, *variations, {"tune": self.native_tuning}, unrolled)(
                leader
            )

        o2, o3, lto, pgo = {"level": "2"}, {"level": "3"}, {"lto": "on"}, {"pgo": "on"}
        unrolled, lasting = {"unroll-loops": "on"}, (*_CPU_OPTIONS, "fast-math")
        if "s" in self.options["level"].values:
            small = {"level": "s"}
            return [keeping((), small, small | lto, lto)]
        return [
            first,
            for_this_cpu,
            keeping(self.options, {"fast-math": "on"}),
            keeping(lasting, o3 | lto | pgo, o3 | pgo),
            keeping(lasting, o2 | lto | pgo, o2 | pgo),
            keeping(lasting, o3 | lto),
        ]

    def allows(self, decision: Decision) -> bool:
        """Whether a stored decision fits the settings, wherever the time is spent today."""
        scope, name, value = decision
        if name in INSTRUCTION_SET:
            return any(cpu.get(name) == value for cpu in self.cpus)
        if name == "clones":
            return any(d.value == value for clones in self.clones for d in clones)
        if needing_plugin(frozenset([decision])) and not self.has_plugin:
            return False
        allowed = self.values.get(scope, self.values[PROGRAM])
        return self.pinned.get(name, value) == value and value in allowed.get(name, ())

"""What may be chosen for this project, and the recipes that are tried first."""

from collections.abc import Callable
from dataclasses import dataclass, field

from wt_build.decisions import PROGRAM, Candidate, Decision, from_choices, in_force, made_at
from wt_build.shim.options import PROGRAM_WIDE, all_options

_OPTIONS = all_options()
_NEEDS = {
    "prefer-vector-width": "arch",
    "profile-partial-training": "pgo",
    "vpt": "pgo",
}


@dataclass
class Space:
    """`values` lists what each scope may set each option to, and `shares` its part of the time.

    `defaults` gives the values that a scope's options have anyway, under some choices.
    """

    values: dict[str, dict[str, list[str]]]
    shares: dict[str, float]
    defaults: Callable[[str, dict[str, str]], dict[str, str]]
    cpus: list[dict[str, str]] = field(default_factory=list)
    pinned: dict[str, str] = field(default_factory=dict)

    def moves(self, centre: Candidate, scope: str) -> dict[str, list[str]]:
        """The values worth sampling at `scope`: not those it would have without being told."""
        inherited = made_at(centre, PROGRAM) if scope != PROGRAM else {}
        chosen = in_force(centre, scope)
        unset = self.defaults(scope, chosen) | inherited
        if "level" not in inherited:
            unset |= {k: v for k, v in self.defaults(scope, {}).items() if k == "level"}
        moves = {}
        for name, values in self.values[scope].items():
            at_its_scope = (name in PROGRAM_WIDE) == (scope == PROGRAM)
            relevant = name not in _NEEDS or _NEEDS[name] in chosen
            if at_its_scope and relevant and _OPTIONS[name].weight and name not in self.pinned:
                moves[name] = [value for value in values if value != unset.get(name)]
        return {name: values for name, values in moves.items() if values}

    def recipe(self, choices: dict[str, str]) -> Candidate:
        """Program-wide choices, less those that this project rules out."""
        allowed = self.values[PROGRAM]
        kept = {
            name: value
            for name, value in choices.items()
            if value in allowed.get(name, ()) or name in ("arch", "isa", "fp-contract")
        }
        return from_choices(PROGRAM, kept | self.pinned)

    def recipe_waves(self) -> list[Callable[[Candidate], list[Candidate]]]:
        """Each wave is made from the leader after the one before. Cheap ones come first."""

        def adding(*recipes: dict[str, str]) -> Callable[[Candidate], list[Candidate]]:
            return lambda leader: [self.recipe(made_at(leader, PROGRAM) | r) for r in recipes]

        def on_cpu_of_leader(*recipes: dict[str, str]) -> Callable[[Candidate], list[Candidate]]:
            def wave(leader: Candidate) -> list[Candidate]:
                lasting = (*_CPU_OPTIONS, "fast-math")
                kept = {k: v for k, v in made_at(leader, PROGRAM).items() if k in lasting}
                return [self.recipe(kept | recipe) for recipe in recipes]

            return wave

        o2, o3, lto, pgo = {"level": "2"}, {"level": "3"}, {"lto": "on"}, {"pgo": "on"}
        wide = [o3 | cpu for cpu in self.cpus]
        wide += [wide[0] | {"prefer-vector-width": "512"}] if wide else []
        return [
            on_cpu_of_leader(o3, o3 | {"unroll-loops": "on"}, *wide),
            adding({"fast-math": "on"}),
            on_cpu_of_leader(o3 | lto | pgo, o3 | pgo),
            on_cpu_of_leader(o2 | lto | pgo, o2 | pgo),
            on_cpu_of_leader(o3 | lto),
        ]

    def allows(self, decision: Decision) -> bool:
        scope, name, value = decision
        if name in ("arch", "isa", "fp-contract"):
            return any(cpu.get(name) == value for cpu in self.cpus)
        return self.pinned.get(name, value) == value and value in self.values.get(scope, {}).get(
            name, ()
        )


_CPU_OPTIONS = ("arch", "isa", "fp-contract", "prefer-vector-width")

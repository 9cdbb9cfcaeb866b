"""Plans a compile by Clang. `core/llvm/` carries out what flags cannot."""

from wt_build.core import own_flags, plugin_flags
from wt_build.core.call import Call
from wt_build.core.options import find_option

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

# Stands where GCC has its plugin's path.
BUILT_IN = "built-in"
TRAINING = "-fprofile-generate"
# LLVM weighs a call against the size of its callee less the cold blocks, and we call none cold.
OUR_DEFAULTS = {"inline-savings-multiplier": "128"}
_FOR_NEWER_CPUS = ("arch", "isa", "fp-contract", "clones")
# These become attributes of each function, which last until its code is generated.
_FOR_EACH_FUNCTION = ("machine", "isa", "contract", "value", "lto")


def is_clang(compiler: str) -> bool:
    return compiler.startswith("clang ")


class Rewrite:
    """What is done to a unit's IR.

    `ran` has the tuned functions, each with a checksum of its branches. `evidence` is the unit's
    file of counts, and `training` the path, less a suffix, to which it is to write them.
    """

    def __init__(self) -> None:
        self.ran: tuple[tuple[str, str], ...] = ()
        self.is_sampled = self.is_guest = False
        self.choices: tuple[tuple[str, str], ...] = ()
        self.narrow: tuple[tuple[str, ...], ...] = ()
        self.evidence = self.training = ""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rewrite) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(tuple(vars(self).values()))


def applicable(call: Call, choices: dict[str, str]) -> dict[str, str]:
    """The project's own LTO could inline arithmetic into code that would then fuse it."""
    closed = _FOR_NEWER_CPUS if own_flags.optimises_at_link(call) else ()
    return {
        name: value
        for name, value in own_flags.applicable(call, choices).items()
        if name not in closed and (option := find_option(name)) and option.is_for("clang")
    }


def rewrite_for(
    call: Call, choices: dict[str, str], facts: dict[str, str], narrow: "Sequence[Sequence[str]]"
) -> Rewrite:
    """Raises ValueError for an unknown option."""
    rewrite, outlines = Rewrite(), plugin_flags.outlines_in(facts)
    rewrite.ran = tuple((name, plugin_flags.branches_of(each)) for name, each in outlines.items())
    rewrite.is_sampled, rewrite.is_guest = "sampled" in facts, "by" in facts
    rewrite.choices = tuple(applicable(call, choices).items())
    kept = plugin_flags.open_decisions(call, choices, narrow)
    rewrite.narrow = tuple(tuple(made) for made in kept if applicable(call, {made[1]: made[2]}))
    return rewrite


def brings_fma(call: Call, rewrite: Rewrite) -> bool:
    made = [*dict(rewrite.choices), *(option for _, option, _ in rewrite.narrow)]
    return "-ffp-contract=fast" in call.names and any(name in made for name in _FOR_NEWER_CPUS)


def for_optimiser(choices: dict[str, str]) -> list[str]:
    options = ((find_option(name), value) for name, value in (OUR_DEFAULTS | choices).items())
    return [
        flag
        for option, value in options
        if option and option.allows(value) and option.form not in _FOR_EACH_FUNCTION
        for flag in option.flags(value)
        if option.name != "fast-math"
    ]


def for_whole_unit(call: Call, choices: dict[str, str], evidence: str, training: str) -> list[str]:
    """With Clang's own PGO and LTO, as people use them by hand."""
    added = own_flags.flags_for(call, applicable(call, choices), "clang")
    if training:
        return [*added, f"{TRAINING}={training}"]
    return added + [f"-fprofile-use={evidence}", "-Wno-backend-plugin"] * bool(evidence)

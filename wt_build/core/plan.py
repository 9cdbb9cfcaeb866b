"""What a profile makes of one compiler call. The shim and the tuner's trials both run this."""

import os

from wt_build.core import gcc_flags, plugin_flags
from wt_build.core.call import Call
from wt_build.core.units import checksum, file_stem, spelling

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    Decisions = Sequence[Sequence[str]]


class Attempt:
    """The arguments of a tuned call, and what they add to the project's own.

    `half` is set for a compile whose object is to carry its halves, and names them. `plugin` is
    set for a link that is to join such halves.
    """

    def __init__(self, args: list[str], added: list[str], is_cacheable: bool = True) -> None:
        self.args = args
        self.added = added
        self.is_cacheable = is_cacheable
        self.half = self.plugin = ""


def needs_plugin(scope: str) -> bool:
    return scope.startswith(("function:", "site:"))


def choices_of(decisions: "Decisions") -> dict[str, str]:
    """Those for a whole unit. A later one overrides an earlier, so the program's go first."""
    return {option: value for scope, option, value in decisions if not needs_plugin(scope)}


def outlasts_edits(choices: dict[str, str]) -> bool:
    """Without the plugin. Flags may lose without their counts, and new code may come out fused."""
    return "pgo" not in choices and "fp-contract" not in choices


def plan_compile(
    call: Call,
    args: list[str],
    unit: str,
    facts: dict[str, str],
    decisions: "Decisions",
    plugin: str = "",
    evidence: str = "",
    training_folder: str = "",
) -> list[Attempt]:
    """The ways to run `args` tuned, the best first. Raises ValueError for an unknown option.

    `evidence` is GCC's file from the unit's training, if that can be used.
    """
    choices, is_confined = choices_of(decisions), "ran" in facts
    narrow = [decision for decision in decisions if needs_plugin(decision[0])] if plugin else []
    flags = [] if is_confined else gcc_flags.flags_for(call, choices)
    arguments = plugin_flags.confining(call, choices, facts) if is_confined else []
    arguments += plugin_flags.for_narrow_scopes(call, choices, narrow)
    flags += [f"-fplugin={plugin}", *arguments] if arguments else []
    tuned = [*args, *flags]
    attempts = [Attempt(tuned, flags)] if flags else []
    wants_evidence = gcc_flags.uses_evidence(call, choices)
    # ccache cannot see the evidence under these names, and distcc does not send it.
    if training_folder and "training" in facts:
        name = os.path.basename(facts["training"])
        has_threads = "threads" in facts
        trained = gcc_flags.for_training(
            call, tuned, training_folder, name, has_threads, is_confined
        )
        attempts.insert(0, Attempt(trained, [*flags, gcc_flags.TRAINING], is_cacheable=False))
    elif evidence and wants_evidence:
        folder = os.path.dirname(evidence)
        is_checked = is_confined or "tokens" in facts or facts["spelling"] != spelling(call)
        using = tuned + [gcc_flags.PARTIAL] * ("partial" in facts)
        using += [f"{plugin_flags.ARGUMENT}flag={gcc_flags.USING_EVIDENCE}"] * is_confined
        trained = gcc_flags.with_evidence(
            call, using, folder, file_stem(unit), is_checked, is_confined
        )
        attempts.insert(0, Attempt(trained, [*flags, gcc_flags.USING_EVIDENCE], is_cacheable=False))
    # A unit that has lost its counts no longer knows which of its calls ran.
    knows_its_calls = is_confined and bool(evidence or not wants_evidence)
    if knows_its_calls and gcc_flags.crosses_units(call, choices) and _can_compile_again(call):
        attempts[0].half = "wt" + checksum(os.fsencode(unit))
    return attempts


def _can_compile_again(call: Call) -> bool:
    """Without writing over files that the first compile made beside its object."""
    return not call.writes_side_files and call.names.isdisjoint(("-fmodules", "-fmodules-ts"))


def plan_link(
    call: Call, args: list[str], choices: dict[str, str], trains: bool, plugin: str = ""
) -> list[Attempt]:
    """`plugin` is for the link of a measured product. Without it, LTO is of the whole program."""
    crosses = gcc_flags.crosses_units(call, choices)
    flags = [gcc_flags.WHOLE_PROGRAM_LINK] * (crosses and not plugin)
    flags += [gcc_flags.TRAINING] * trains
    attempt = Attempt([*args, *flags], flags)
    attempt.plugin = plugin * crosses
    return [attempt] if flags or attempt.plugin else []

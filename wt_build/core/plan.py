"""What a profile makes of one compiler call. The shim and the tuner's trials both run this."""

import os

from wt_build.core import gcc_flags, plugin_flags
from wt_build.core.call import Call
from wt_build.core.units import file_stem, spelling

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    Decisions = Sequence[Sequence[str]]


class Attempt:
    """The arguments of a tuned call, and what they add to the project's own."""

    def __init__(self, args: list[str], added: list[str], is_cacheable: bool = True) -> None:
        self.args = args
        self.added = added
        self.is_cacheable = is_cacheable


def needs_plugin(scope: str) -> bool:
    return scope.startswith(("function:", "site:"))


def choices_of(decisions: "Decisions") -> dict[str, str]:
    """Those for a whole unit. A later one overrides an earlier, so the program's go first."""
    return {option: value for scope, option, value in decisions if not needs_plugin(scope)}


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

    `evidence` is the file from the unit's training, if that can be used.
    """
    choices = choices_of(decisions)
    flags = gcc_flags.flags_for(call, choices)
    if plugin:
        narrow = [decision for decision in decisions if needs_plugin(decision[0])]
        flags += plugin_flags.flags_for(call, choices, narrow, plugin)
    tuned = [*args, *flags]
    plain = [Attempt(tuned, flags)] if flags else []
    if training_folder and "training" in facts:
        name = os.path.basename(facts["training"])
        trained = gcc_flags.for_training(call, tuned, training_folder, name, "threads" in facts)
        added = gcc_flags.TRAINING
    elif evidence and gcc_flags.uses_evidence(call, choices):
        folder, is_respelled = os.path.dirname(evidence), facts["spelling"] != spelling(call)
        trained = gcc_flags.with_evidence(call, tuned, folder, file_stem(unit), is_respelled)
        added = gcc_flags.USING_EVIDENCE
    else:
        return plain
    # ccache cannot see the evidence under these names, and distcc does not send it.
    return [Attempt(trained, [*flags, added], is_cacheable=False), *plain]


def plan_link(call: Call, args: list[str], choices: dict[str, str], trains: bool) -> list[Attempt]:
    flags = gcc_flags.link_flags(call, choices) + [gcc_flags.TRAINING] * trains
    return [Attempt([*args, *flags], flags)] if flags else []

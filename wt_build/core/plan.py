"""What a profile makes of one compiler call. The shim and the tuner's trials both run this."""

import os

from wt_build.core import clang_flags, gcc_flags, own_flags, plugin_flags
from wt_build.core.call import Call
from wt_build.core.units import checksum, file_stem, spelling

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    Decisions = Sequence[Sequence[str]]


class Driver:
    """A compiler, and its plugin."""

    def __init__(self, path: str, identity: str, plugin: str) -> None:
        self.path = path
        self.identity = identity
        self.plugin = plugin


class Attempt:
    """The arguments of a tuned call, and what they add to the project's own.

    `half` is set for a compile whose object is to carry its halves, and names them. `plugin` is
    set for a link that is to join such halves, and `rewrite` for a compile that edits Clang's IR.
    """

    def __init__(self, args: list[str], added: list[str], is_cacheable: bool = True) -> None:
        self.args = args
        self.added = added
        self.is_cacheable = is_cacheable
        self.half = self.plugin = ""
        self.rewrite: clang_flags.Rewrite | None = None


def needs_plugin(scope: str) -> bool:
    return scope.startswith(("function:", "site:"))


def choices_of(decisions: "Decisions") -> dict[str, str]:
    """Those for a whole unit. A later one overrides an earlier, so the program's go first."""
    return {option: value for scope, option, value in decisions if not needs_plugin(scope)}


def outlasts_edits(choices: dict[str, str]) -> bool:
    """Without the plugin. Flags may lose without their counts, and new code may come out fused."""
    return "pgo" not in choices and "fp-contract" not in choices


def plan_compile(
    compiler: str,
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

    `evidence` is the compiler's file from the unit's training, if that can be used.
    """
    choices, training = choices_of(decisions), ""
    if training_folder and "training" in facts:
        training = f"{training_folder}/{os.path.basename(facts['training'])}"
    wants_evidence = own_flags.uses_evidence(call, choices)
    evidence *= wants_evidence and not training
    if clang_flags.is_clang(compiler):
        attempts = _by_clang(call, args, facts, decisions, evidence, training)
    else:
        attempts = _by_gcc(call, args, unit, facts, decisions, plugin, evidence, training)
    # A unit that has lost its counts no longer knows which of its calls ran.
    knows_its_calls = "ran" in facts and bool(evidence or not wants_evidence)
    if knows_its_calls and own_flags.crosses_units(call, choices) and _can_be_halved(call):
        attempts[0].half = f"wt{checksum(os.fsencode(unit))}{mark_of(compiler)}"
    return attempts


def mark_of(compiler: str) -> str:
    """It ends the name of a unit's halves, which only the same compiler can join."""
    return checksum(compiler.encode())[:4]


def _by_clang(
    call: Call,
    args: list[str],
    facts: dict[str, str],
    decisions: "Decisions",
    evidence: str,
    training: str,
) -> list[Attempt]:
    choices = choices_of(decisions)
    if "ran" not in facts:
        flags = clang_flags.for_whole_unit(call, choices, evidence, os.path.dirname(training))
        return [Attempt([*args, *flags], flags, not (evidence or training))] if flags else []
    narrow = [decision for decision in decisions if needs_plugin(decision[0])]
    rewrite = clang_flags.rewrite_for(call, choices, facts, narrow)
    rewrite.evidence, rewrite.training = evidence, training
    attempt = Attempt(args, [f"-O{dict(rewrite.choices).get('level', call.level)}"], False)
    attempt.rewrite = rewrite
    return [attempt]


def _by_gcc(
    call: Call,
    args: list[str],
    unit: str,
    facts: dict[str, str],
    decisions: "Decisions",
    plugin: str,
    evidence: str,
    training: str,
) -> list[Attempt]:
    choices, is_confined = choices_of(decisions), "ran" in facts
    narrow = [decision for decision in decisions if needs_plugin(decision[0])] if plugin else []
    flags = [] if is_confined else own_flags.flags_for(call, choices)
    arguments = plugin_flags.confining(call, choices, facts) if is_confined else []
    arguments += plugin_flags.for_narrow_scopes(call, choices, narrow)
    flags += [f"-fplugin={plugin}", *arguments] if arguments else []
    tuned = [*args, *flags]
    attempts = [Attempt(tuned, flags)] if flags else []
    # ccache cannot see the evidence under these names, and distcc does not send it.
    if training:
        folder, name = os.path.split(training)
        trained = gcc_flags.for_training(call, tuned, folder, name, "threads" in facts, is_confined)
        attempts.insert(0, Attempt(trained, [*flags, gcc_flags.TRAINING], is_cacheable=False))
    elif evidence:
        folder = os.path.dirname(evidence)
        is_checked = is_confined or "tokens" in facts or facts["spelling"] != spelling(call)
        using = tuned + [gcc_flags.PARTIAL] * ("partial" in facts)
        using += [f"{plugin_flags.ARGUMENT}flag={gcc_flags.USING_EVIDENCE}"] * is_confined
        trained = gcc_flags.with_evidence(
            call, using, folder, file_stem(unit), is_checked, is_confined
        )
        attempts.insert(0, Attempt(trained, [*flags, gcc_flags.USING_EVIDENCE], is_cacheable=False))
    return attempts


def _can_be_halved(call: Call) -> bool:
    """A second compile must not write over files that the first made beside its object.

    The link must be able to repeat the options, which it cannot for those that go to LLVM.
    """
    unfit = ("-fmodules", "-fmodules-ts", "-mllvm", "-Xclang")
    return not call.writes_side_files and call.names.isdisjoint(unfit)


def for_training_link(compiler: str, is_confined: bool, folder: str) -> list[str]:
    """Clang needs its library only for its own PGO."""
    if clang_flags.is_clang(compiler):
        return [clang_flags.TRAINING] * (not is_confined)
    return [gcc_flags.TRAINING, *gcc_flags.saving_counts(folder)]


def plan_link(
    call: Call, args: list[str], choices: dict[str, str], training: list[str], plugin: str = ""
) -> list[Attempt]:
    """`plugin` is for the link of a measured product. Without it, LTO is of the whole program."""
    crosses = own_flags.crosses_units(call, choices)
    flags = [own_flags.WHOLE_PROGRAM_LINK] * (crosses and not plugin)
    flags += training
    attempt = Attempt([*args, *flags], flags)
    attempt.plugin = plugin * crosses
    return [attempt] if flags or attempt.plugin else []

"""The steps of a tuned compile: the front end, each side's optimiser, and code generation."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from wt_build.core import clang_flags, own_flags, plugin_flags
from wt_build.core.call import Call
from wt_build.core.clang_flags import Rewrite
from wt_build.core.files import write_whole
from wt_build.core.halves import Halves, HalvesError, Run, notes_on, require_success
from wt_build.core.llvm import sides, targets, training
from wt_build.core.llvm.cutting import Cut
from wt_build.core.llvm.module import Module
from wt_build.core.llvm.tuning import tune

AS_TEXT = ["-S", "-emit-llvm", "-Qunused-arguments"]
NO_PASSES = ["-Xclang", "-disable-llvm-passes"]
_REMARKS = ("-R", "-fsave-optimization-record", "-foptimization-record")


class Steps:
    """Runs Clang on IR. `args` are options that name no input or output."""

    def __init__(self, args: list[str], scratch: str, run: Run) -> None:
        self._args = [*args, "-w", "-Qunused-arguments", "-mllvm", "-pgso=false"]
        self._scratch = scratch
        self._run = run

    def _on(self, module: Module | str, *extra: str) -> None:
        write_whole(source := f"{self._scratch}/unit.ll", str(module).encode("latin-1"))
        require_success(self._run([*self._args, "-x", "ir", source, *extra]))

    def optimise(self, module: Module, *extra: str) -> Module:
        self._on(module, *extra, *AS_TEXT, "-o", output := f"{self._scratch}/optimised.ll")
        module = Module.read(output)
        module.set_flag("CG Profile", None)  # By it, a linker would reorder the sections.
        return module

    def generate(self, module: Module | str, output: str, *extra: str) -> None:
        self._on(module, *extra, "-c", "-o", output)

    def made(self, module: Module | str, *extra: str) -> bytes:
        self.generate(module, output := f"{self._scratch}/made", *NO_PASSES, *extra)
        with open(output, "rb") as file:
            return file.read()


def front_end(call: Call, scratch: str, run: Run) -> tuple[Module, bytes]:
    """The unit before any pass, and the diagnostics. It writes the call's dependency file."""
    words = [w for each in call.arguments if each.name not in ("-c", "-o") for w in each.words]
    if call.depfile:
        words += ["-MF", call.depfile]
        words += ["-MQ", call.output] * call.names.isdisjoint(("-MT", "-MQ"))
    output = f"{scratch}/source.ll"
    diagnostics = require_success(run([*words, *AS_TEXT, *NO_PASSES, "-o", output]))
    return Module.read(output), diagnostics


def _optimised(module: Module, steps: Steps, rewrite: Rewrite, remarks: list[str]) -> Module:
    tuned_flags = clang_flags.for_optimiser(dict(rewrite.choices))
    for is_tuned, extra in ((True, [*tuned_flags, *remarks]), (False, [])):
        side = [f for f in module.definitions if bool(sides.tuned_unit(module, f)) == is_tuned]
        if side:
            module = sides.optimise_only(module, side, lambda m: steps.optimise(m, *extra))  # noqa: B023
    targets.unfuse(module)
    return module


def _halves(module: Module, call: Call, rewrite: Rewrite, half: str, steps: Steps) -> Halves | None:
    if not (cut := Cut(module, half)).moved:
        return None
    rest, hot, notes = cut.halves()
    notes += [["choice", *choice] for choice in (("level", call.level), *rewrite.choices)]
    return Halves(
        steps.made(rest),
        steps.made(hot, "-emit-llvm"),
        notes + notes_on(call, half),
    )


@contextmanager
def reading_ir() -> Iterator[None]:
    """A later Clang may print what we cannot read. That must cost only the tuning."""
    try:
        yield
    except (OSError, ValueError, LookupError, StopIteration) as error:
        raise HalvesError(1, os.fsencode(f"error: cannot edit Clang's IR: {error!r}")) from error


@reading_ir()
def compile_tuned(
    call: Call,
    rewrite: Rewrite,
    half: str,
    output: str,
    scratch: str,
    run: Run,
    needs_only: Callable[[Halves], bool] = lambda halves: False,
) -> bytes:
    """Gives the diagnostics, with a report like the plugin's. Raises HalvesError.

    A trial that `needs_only` the halves does without the ordinary object.
    """
    module, diagnostics = front_end(call, scratch, run)
    options = Call(call.without_outputs(), call.cwd).options
    own = [
        w for o in options if o.name != "-x" and not o.name.startswith(_REMARKS) for w in o.words
    ]
    # With -ffp-contract=fast, code generation would fuse what `unfuse` has taken apart.
    steps = Steps(own + ["-ffp-contract=on"] * clang_flags.brings_fma(call, rewrite), scratch, run)
    if rewrite.training:
        training.instrument(module, rewrite.training)
        steps.generate(module, output, "-fno-lto")  # LTO would drop what maps the counters.
        return diagnostics
    report = tune(module, rewrite, half)
    module = _optimised(
        module, steps, rewrite, [n for n in sorted(call.names) if n.startswith(_REMARKS)]
    )
    halves = _halves(Module(str(module)), call, rewrite, half, steps) if half else None
    targets.hide_clones(module)
    if not (is_spared := halves and needs_only(halves)):
        # The project's own LTO expects names and a summary that only the passes add.
        steps.generate(module, output, *NO_PASSES * (not own_flags.optimises_at_link(call)))
    if halves:
        halves.attach(os.path.join(call.cwd, output), bool(is_spared))
    lines = (plugin_flags.REPORT_PREFIX + os.fsencode(line) + b"\n" for line in report)
    return diagnostics + b"".join(lines)

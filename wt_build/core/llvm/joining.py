"""Optimises the hot halves of several units as one module."""

import os
from collections import Counter

from wt_build.core import clang_flags
from wt_build.core.halves import Halves, Run, require_success
from wt_build.core.llvm import exports, targets
from wt_build.core.llvm.barriers import OPAQUE
from wt_build.core.llvm.compiling import AS_TEXT, NO_PASSES, Steps, reading_ir
from wt_build.core.llvm.module import Function, Module
from wt_build.core.llvm.sides import tuned_unit
from wt_build.core.llvm.syntax import DirectCall, suffixed, symbol
from wt_build.core.llvm.tuning import RAN
from wt_build.core.options import find_option

_LIKE_A_LAST_CALL = '"function-inline-threshold"="15000"'
_INTEGERS = ("i8", "i16", "i32", "i64")


def _best_version(module: Module, callee: Function, level: str) -> Function:
    levels = ["v4", "v3", targets.BASE]
    lower = levels[levels.index(level) :] if level else []
    versions = (module.functions.get(suffixed(callee.name, each)) for each in lower)
    return next(filter(None, versions), callee)


def _route_calls(
    module: Module, caller: Function, replaceable: set[str], tested: dict[Function, Function]
) -> None:
    """A call of a barrier stays a call. So does one to another unit that never ran.

    `tested` gets each version of an exported function that is called behind a test.
    """
    unit, level = tuned_unit(module, caller), targets.clone_level(module, caller)

    def routed(call: DirectCall) -> str | None:
        callee = module.functions.get(call.callee)
        if not (callee and callee.body):
            return None
        is_open = not module.has_attribute(callee, OPAQUE)
        is_near = tuned_unit(module, callee) == unit
        if is_open and is_near and module.is_final(callee):
            return None
        if is_open and (is_near or RAN in module.attributes_in(call.after_arguments)):
            version = _best_version(module, callee, level)
            if callee.name not in replaceable:
                return call.to(version.name)
            if exports.can_be_tested(callee) and " musttail " not in call.line:
                tested[version] = callee
                return call.to(exports.tested_name(version.name))
        return call.to(exports.opaque_name(module, callee))

    caller.edit_calls(routed)


def _favour_single_calls(module: Module) -> None:
    """With the whole program in sight, LLVM would inline a function that has one call."""
    calls = Counter(call.callee for function in module.definitions for call in function.calls())

    def favoured(call: DirectCall) -> str | None:
        callee = module.functions.get(call.callee)
        is_single = callee and callee.body and calls[call.callee] == 1
        has_run = RAN in module.attributes_in(call.after_arguments)
        return call.marked(_LIKE_A_LAST_CALL) if is_single and has_run else None

    for function in module.definitions:
        function.edit_calls(favoured)


def _seal(module: Module, values: dict[str, str]) -> None:
    for variable in module.variables.values():
        value = values.get(symbol(variable.name), "")
        if value and variable.type in _INTEGERS and not variable.is_defined:
            variable.qualifiers[0], variable.kind = "available_externally", "constant"
            variable.rest = f"{variable.type} {int(value)}"


@reading_ir()
def join(
    group: list[Halves],
    inputs: list[str],
    output: str,
    sealed: dict[str, str],
    hidden: list[str] | None,
    run: Run,
) -> None:
    """`hidden` are the functions that a library does not export, and None for a program."""
    options = [*group[0].noted("option"), "-fPIE" if hidden is None else "-fPIC"]
    linking = [w for path in inputs for w in ("-Xclang", "-mlink-bitcode-file", "-Xclang", path)]
    args = [*options, "-O2", "-w", "-x", "c", os.devnull, *linking, *AS_TEXT, *NO_PASSES]
    require_success(run([*args, "-o", linked := f"{output}.ll"]))
    module = Module.read(linked)
    exported = (f for f in module.definitions if hidden is not None and module.may_be_interposed(f))
    replaceable = {f.name for f in exported if symbol(f.name) not in (hidden or ())}
    tested: dict[Function, Function] = {}
    for function in module.definitions:
        if module.may_be_interposed(function) and function.name not in replaceable:
            function.qualifiers.insert(0, "dso_local")
        _route_calls(module, function, replaceable, tested)
    _favour_single_calls(module)
    for version, callee in tested.items():
        exports.add_test(module, callee, version)
    _seal(module, sealed)
    choices = [{row[1]: row[2] for row in each.notes if row[0] == "choice"} for each in group]
    common = {n: v for n, v in choices[0].items() if all(c.get(n) == v for c in choices)}
    for name, value in (pair for each in choices for pair in each.items()):
        if (option := find_option(name)) and "inliner" in option.traits:
            common[name] = value
    level = max(each["level"] if each["level"].isdigit() else "2" for each in choices)
    debug = dict.fromkeys(flag for halves in group for flag in halves.noted("debug"))
    steps = Steps(
        [*options, *debug, f"-O{level}", "-ffp-contract=on"], os.path.dirname(output), run
    )
    # Two units may reach one object under different types.
    tuned_flags = clang_flags.for_optimiser(common | {"level": level})
    module = steps.optimise(module, *tuned_flags, "-mllvm", "-enable-tbaa=false")
    targets.unfuse(module)
    steps.generate(module, output, *NO_PASSES, "-mllvm", "-enable-tbaa=false")

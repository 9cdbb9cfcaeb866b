"""Lets a shared library inline its own exported functions, which the loader may replace.

A call first asks whether the symbol still leads to the library's own function. If not, as under
LD_PRELOAD, the call is made as it always was.
"""

import re

from wt_build.core.llvm.module import PURITY, Function, Module
from wt_build.core.llvm.sides import has_label_addresses
from wt_build.core.llvm.syntax import LIKELY, result_type, suffixed, symbol, verbatim


def can_be_tested(callee: Function) -> bool:
    return not ("..." in callee.parameters or has_label_addresses(callee))


def opaque_name(module: Module, callee: Function) -> str:
    """The same symbol, which the optimiser cannot see into."""
    if (name := verbatim(callee.name)) not in module.functions:
        module.add(callee.declaration(name, callee.qualifiers))
    return name


def tested_name(version: str) -> str:
    return suffixed(version, "tested")


def add_test(module: Module, exported: Function, version: Function) -> None:
    """Defines the `tested_name` of `version`, which is `exported` itself or one of its clones."""
    loaded, own = opaque_name(module, exported), suffixed(exported.name, "here")
    if own not in module.functions:
        # With unnamed_addr, LLVM does not take the two addresses to differ.
        module.add(exported.declaration(own, ["hidden"])).suffix = " unnamed_addr"
        module.preamble.append(f'module asm ".set {symbol(own)}, {symbol(exported.name)}"')
    inlinable = version
    if version is exported:
        inlinable = module.duplicate(exported, suffixed(exported.name, "direct"))
    test, kind = module.duplicate(version, tested_name(version.name)), result_type(exported.result)

    def calling(callee: str, label: str) -> list[str]:
        result, passed = "" if kind == "void" else f"%{label}.result", ", ".join(test.parameters)
        call = f"{result}{' = ' * bool(result)}call {exported.result} @{callee}({passed})"
        return [f"{label}:", f"  {call}", f"  ret {kind} {result}"]

    test.body = [
        "wt.entry:",
        f"  %wt.same = icmp eq {module.pointer_to(exported)} @{loaded}, @{own}",
        f"  br i1 %wt.same, label %wt.own, label %wt.other{LIKELY}",
        *calling(inlinable.name, "wt.own"),
        *calling(loaded, "wt.other"),
    ]
    test.suffix = re.sub(r" !dbg !\d+", "", test.suffix)
    module.change_attributes(test, "alwaysinline", drop=f"{PURITY}|noinline|optnone")

"""Keeps the functions that ran apart from the others, so that each side has its own options."""

import re
from collections.abc import Callable

from wt_build.core.llvm.module import Function, Module
from wt_build.core.llvm.syntax import is_debug_record, suffixed, verbatim

_MARK = "wt-tuned"
# In instructions from the front end. LLVM seldom inlines anything longer.
_LONGEST_HELPER = 400
_CLASHES_WITH_OPTNONE = "alwaysinline|optsize|minsize|optdebug"


def mark_as_tuned(module: Module, function: Function, unit: str) -> None:
    module.change_attributes(function, f'"{_MARK}"="{unit}"')


def tuned_unit(module: Module, function: Function) -> str:
    """Empty for a function that keeps the project's options."""
    return module.attribute(function, _MARK)


def has_label_addresses(function: Function) -> bool:
    return any("indirectbr " in line or "blockaddress(" in line for line in function.body)


def _is_helper(module: Module, function: Function) -> bool:
    if not module.can_inline(function) or has_label_addresses(function):
        return False
    if module.has_attribute(function, "alwaysinline"):
        return True
    length = sum(not is_debug_record(line) for line in function.body)
    return length <= _LONGEST_HELPER and not module.has_attribute(function, "presplitcoroutine")


def copy_helpers(module: Module, side: list[Function], suffix: str) -> list[Function]:
    """Gives `side` its own copy of each small function that it calls on the other side."""
    own, names, callers = {function.name for function in side}, {}, list(side)
    for caller in callers:  # It grows as it is read.
        for name in [call.callee for call in caller.calls()]:
            callee = module.functions.get(name)
            if callee and name not in own and _is_helper(module, callee):
                # Where such a copy is not inlined, the call still goes to the symbol.
                is_exposed = module.may_be_interposed(callee) and verbatim(name) != name
                names[name] = verbatim(name) if is_exposed else suffixed(name, suffix)
                linkage = "available_externally" if is_exposed else "internal"
                callers.append(module.duplicate(callee, names[name], linkage))
                own |= {name, names[name]}
            own.add(name)
        caller.call_instead(names)
    return callers[len(side) :]


def optimise_only(
    module: Module, wanted: list[Function], optimise: Callable[[Module], Module]
) -> Module:
    """The others are `optnone` meanwhile, which LLVM's passes skip."""
    names = {function.name for function in wanted}
    frozen = [function for function in module.definitions if function.name not in names]
    originals: dict[str, int] = {}
    # LLVM would drop these bodies before the other side has had its turn to inline them.
    borrowed = {function.name for function in frozen if function.has("available_externally")}
    for function in frozen:
        number = originals.setdefault(module.attributes(function), len(originals))
        marks = f'noinline optnone "wt-frozen"="{number}"'
        module.change_attributes(function, marks, drop=_CLASHES_WITH_OPTNONE)
        _relink(function, borrowed, "available_externally", "linkonce_odr")
    module, texts = optimise(module), list(originals)
    for group, text in module.groups.items():
        if found := re.search(r'"wt-frozen"="(\d+)"', text):
            module.groups[group] = texts[int(found[1])] or '"wt-none"'
    for function in module.definitions:
        _relink(function, borrowed, "linkonce_odr", "available_externally")
    return module


def _relink(function: Function, names: set[str], old: str, new: str) -> None:
    if function.name in names:
        function.qualifiers = [new if word == old else word for word in function.qualifiers]

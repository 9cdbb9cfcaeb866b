"""Finds functions that work only because callers in other units cannot see into them."""

import re

from wt_build.core.llvm.module import Function
from wt_build.core.llvm.syntax import NAME, assembly_in, direct_call, globals_in, items, opcode

# The attribute of one that has moved. It may inline others, but no call sees into it.
OPAQUE = '"wt-opaque"'
_VALUE = re.compile(rf"%(?:{NAME})")
_MOVES_A_POINTER = ("getelementptr", "bitcast", "phi", "select")
_FILLS = ("llvm.memset.", "memset", "__memset_chk", "bzero")
_DOES_NOTHING = ("llvm.dbg.", "llvm.lifetime.", "llvm.assume")
_ASKS_FOR_THE_THREAD = ("__errno_location", "pthread_self", "llvm.thread.pointer")


def _from_caller(function: Function) -> set[str]:
    """The parameters, and the pointers that are worked out from them."""
    found = {parameter.rpartition(" ")[2] for parameter in function.parameters}
    for line in function.body:
        if opcode(line) in _MOVES_A_POINTER:
            result, _, operands = line.strip().partition(" = ")
            if opcode(line) == "getelementptr":
                operands = items(operands)[0][1]
            if not found.isdisjoint(_VALUE.findall(operands)):
                found.add(result)
    return found


def _clears_memory(function: Function) -> bool:
    """A caller that saw such stores to a dying key would drop them.

    A function that does nothing counts too: it is there to be called, as by a benchmark.
    """
    given, only_clears = _from_caller(function), function.result.endswith("void")
    for line in function.body:
        operation, call = opcode(line), direct_call(line)
        if operation == "store":
            value, place = (item.rpartition(" ")[2] for item in items(line)[0][:2])
            if value == "zeroinitializer" and place in given:
                return True
            only_clears &= place in given and not value.startswith("%")
        elif call and call.callee.startswith(_FILLS):
            if call.arguments[0].rpartition(" ")[2] in given:
                return True
            only_clears = False
        elif operation in ("call", "invoke", "atomicrmw", "cmpxchg"):
            only_clears &= bool(call and call.callee.startswith(_DOES_NOTHING))
    return only_clears


def _asks_for_the_thread(function: Function) -> bool:
    """A caller that saw this would keep the answer while its fiber moves to another thread."""
    names = globals_in("\n".join(function.body))
    in_assembly = (re.search("fs:|tpidr", assembly_in(line) or "") for line in function.body)
    return any(name.startswith(_ASKS_FOR_THE_THREAD) for name in names) or any(in_assembly)


def is_barrier(function: Function) -> bool:
    """Once its own unit has been optimised, so that what it inlines counts too."""
    return _clears_memory(function) or _asks_for_the_thread(function)

"""Whether a guest's object can stand where the project's own does."""

import os
import re

from wt_build.core.call import Call
from wt_build.core.guests import UnfitError
from wt_build.core.halves import Run
from wt_build.core.llvm.module import Module
from wt_build.core.llvm.syntax import direct_call, opcode
from wt_build.core.llvm.targets import has_wide_vector

# The C++ library's own names, of which each compiler inlines others.
_STANDARD = re.compile(r"_Z(?:T[VISTC]|GV|Z)?N?K?(?:S[tabsiod]|9__gnu_cxx|10__cxxabi|[nd][wal])")
_FIRST_CONSTRUCTOR = re.compile(r"^(_ZN\w+?)C1(?=[EI])")
_CLASS_TABLE = re.compile("_ZT[VISTC]")
_FUSED = re.compile(rb"\t(?:vfn?m(?:add|sub)|fn?m(?:add|sub|la|ls)\b)")
_SMALL_OR_NEW_TYPE = re.compile(r"\b(?:half|bfloat|x86_mmx)\b|<1 x i64>")
_PADDED_ATOMIC = re.compile(r"[ (]\{ %(?:struct|union|class)\.[^ ,]+, \[\d+ x i8\] \}")
# GCC and Clang before 18 put an __int128 in different places once these registers are used up.
_INTEGER_REGISTERS = 6


def _symbols(path: str, run: Run) -> dict[str, tuple[str, str]]:
    """Each global one's kind, and the size of any data."""
    status, printed = run(["nm", "-gP", path])
    if status:
        raise UnfitError("its symbols cannot be read")
    rows = (line.split() for line in os.fsdecode(printed).splitlines())
    kinds = {"B": "data", "D": "data", "R": "data", "C": "data", "u": "V"}
    return {
        row[0]: (kind := kinds.get(row[1], row[1]), row[-1] * (kind in ("data", "V")))
        for row in rows
        if len(row) > 1
    }


def _promised(symbols: dict[str, tuple[str, str]]) -> set[tuple[str, tuple[str, str]]]:
    """What other units rely on. Under two names, a template's static would exist twice.

    A class's two constructors count as one, since Clang gives an abstract class only the second.
    """
    return {
        (_FIRST_CONSTRUCTOR.sub(r"\1C2", name) if about[0] == "T" else name, about)
        for name, about in symbols.items()
        if about[0] in ("T", "i", "data")
        or (about[0] == "V" and name.startswith(("_ZZ", "_ZN")) and not _STANDARD.match(name))
    }


def require_same_linkage(call: Call, own_object: str, guest_object: str, run: Run) -> None:
    """`run` takes a whole command. Raises UnfitError."""
    own, guest = (_symbols(path, run) for path in (own_object, guest_object))
    # Beside a class's key function, GCC makes its tables weak and Clang does not.
    for name in filter(_CLASS_TABLE.match, own.keys() & guest.keys()):
        if {own[name][0], guest[name][0]} == {"V", "data"} and own[name][1] == guest[name][1]:
            guest[name] = own[name]
    if differing := _promised(own) ^ _promised(guest):
        raise UnfitError(f"the compilers disagree about the symbol {min(differing)[0]}")
    for name in sorted(name for name in guest.keys() - own.keys() if guest[name][0] == "U"):
        if name.startswith(("_Z", "__atomic_")) and not _STANDARD.match(name):
            raise UnfitError(f"only the other compiler needs the symbol {name}")
    for check in ("__stack_chk_fail", "_chk"):
        if [any(name.endswith(check) for name in each) for each in (own, guest)] == [True, False]:
            raise UnfitError("the other compiler leaves out its run-time checks")
    listings = (run(["objdump", "-d", path])[1] for path in (own_object, guest_object))
    if "-ffp-contract=off" not in call.names and any(map(_FUSED.search, listings)):
        raise UnfitError("the compilers may fuse different multiplications and additions")


def _crossing(module: Module) -> list[tuple[str, int, bool]]:
    """The types in each call that may cross into another unit, their number, and if it goes out."""
    called = {call.callee for function in module.definitions for call in function.calls()}
    found = [
        (
            " ".join([f.result, *f.parameters]),
            len(f.parameters),
            not f.body or f.is_shared_definition,
        )
        for f in module.functions.values()
        if not (f.name.startswith("llvm.") or (f.is_local and f.name in called))
    ]
    lines = (line for function in module.definitions for line in function.body)
    calls = (line for line in lines if opcode(line) in ("call", "invoke") and " asm " not in line)
    return found + [(line, line.count(","), True) for line in calls if not direct_call(line)]


def require_same_abi(module: Module, is_guest_clang: bool) -> None:
    """Between GCC and Clang, by what Clang's front end makes of the unit. Raises UnfitError."""
    text = str(module)
    for types, count, goes_out in _crossing(module):
        if "i128" in types or (count >= _INTEGER_REGISTERS and "alloca i128" in text):
            raise UnfitError("it may pass an __int128")
        if has_wide_vector(types) or _SMALL_OR_NEW_TYPE.search(types):
            raise UnfitError("it passes a vector or a short float by value")
        # Clang's callees count on a narrow argument being extended, which GCC does not promise.
        if (
            goes_out
            and not is_guest_clang
            and re.search(r"i(?:8|16) [\w ]*(?:sign|zero)ext", types)
        ):
            raise UnfitError("it passes a narrow integer to code that Clang builds")
    if _PADDED_ATOMIC.search(text) or re.search(r"@__atomic_|(?:atomic\w*|cmpxchg) .*i128", text):
        raise UnfitError("it has an atomic object that is no plain word")

"""Cuts an optimised unit into the two halves that `core/halves.py` describes."""

import re

from wt_build.core.graphs import reachable
from wt_build.core.llvm.barriers import OPAQUE, is_barrier
from wt_build.core.llvm.module import PURITY, Function, Module, Variable
from wt_build.core.llvm.sides import tuned_unit
from wt_build.core.llvm.syntax import (
    NAME,
    assembly_in,
    globals_in,
    is_debug_record,
    suffixed,
    symbol,
)

_DEFINES_SYMBOLS = re.compile(r"[A-Za-z_.][\w.$]*:|\.(?:\w*section|glob|macro|set|equ|symver)")
_ACCESS = re.compile(rf" +(?:\S+ = (load) \w+|(store) \w+ [^@,]+), \S+ @({NAME}),[^@]*")


def _is_copied(variable: Variable) -> bool:
    """Nothing can tell two copies of such a constant apart."""
    is_plain = variable.kind == "constant" and not re.search(", (?:section|comdat)", variable.rest)
    return variable.is_local and is_plain and "unnamed_addr" in variable.traits.split()


class Cut:
    def __init__(self, module: Module, unit: str) -> None:
        # Older parsers want no gap in the numbers of unnamed variables.
        module.rename({name: f"wt.{name}" for name in module.variables if name.isdigit()})
        self._module, self._unit = module, unit
        self._uses = module.references()
        self._whole_assembly = [x for x in module.preamble if x.startswith("module asm")]
        inline = (assembly_in(line) or "" for f in module.definitions for line in f.body)
        words = set(
            re.findall(r"[\w.]+", " ".join([*self._whole_assembly, *inline]).replace("\\0", " "))
        )
        self._in_assembly = {name for name in self._uses if symbol(name) in words}
        self._tables = {
            variable.name: labels
            for variable in module.variables.values()
            if (labels := re.findall(rf"blockaddress\(@({NAME}),", variable.rest))
        }
        anchored = self._anchored()
        self.moved = {
            f.name: f
            for f in module.definitions
            if tuned_unit(module, f) and f.name not in anchored and self._can_move(f)
        }

    def _anchored(self) -> set[str]:
        """What its object or its other names mean to the linker would be lost by a move."""
        found = set(self._in_assembly)
        for variable in self._module.variables.values():
            if variable.name.startswith("llvm.") or variable.kind in ("alias", "ifunc"):
                found.update(self._uses[variable.name])
        for table, owners in self._tables.items():
            users = {name for name, used in self._uses.items() if table in used}
            if len(users | {*owners}) > 1 or not self._module.variables[table].is_local:
                found.update(owners)
        return found

    def _can_move(self, function: Function) -> bool:
        variables, used = self._module.variables, self._uses[function.name]
        assembly = [text for line in function.body if (text := assembly_in(line))]
        named = [variables[name] for name in used if name in variables]
        return not (
            function.is_shared_definition
            or function.is_replaceable
            or re.search(" (?:section|comdat)", function.suffix)
            or (assembly and (self._whole_assembly or self._in_assembly))
            or any(map(_DEFINES_SYMBOLS.search, assembly))
            or not self._in_assembly.isdisjoint(used)
            or any(
                v.kind in ("alias", "ifunc") or (v.is_local and "comdat" in v.rest) for v in named
            )
            # It is a barrier too, and its variable could not be declared in the other half.
            or any("thread_local" in variable.traits for variable in named)
        )

    def _goes_with_its_users(self, name: str) -> bool:
        variable = self._module.variables.get(name)
        if name in self._tables:
            return self._tables[name][0] in self.moved
        return bool(variable and _is_copied(variable)) and name not in self._in_assembly

    def _held(self, roots: list[str]) -> set[str]:
        """What one half defines."""
        return set(reachable(roots, lambda n: filter(self._goes_with_its_users, self._uses[n])))

    def _declared(self, each: Function | Variable) -> Function | Variable:
        module = self._module
        is_library = module.flag("PIC Level") and not module.flag("PIE Level")
        kept = ("hidden", "protected", *["dso_local"] * (not is_library))
        qualifiers = [word for word in each.qualifiers if word in kept]
        if isinstance(each, Function):
            return each.declaration(each.name, qualifiers) if each.body else each
        if not each.is_defined:
            return each
        aligned = "".join(re.findall(r", align \d+", each.rest)[-1:])
        kind = "constant" if each.kind == "constant" else "global"
        parts = (each.type, aligned) if each.kind in ("global", "constant") else ("i8", "")
        return Variable(each.name, " ".join(["external", *qualifiers]), "", kind, "".join(parts))

    def _text(self, held: set[str], preamble: list[str]) -> str:
        module = self._module
        whole = module.preamble, module.variables, module.functions
        # Lists such as that of the constructors cannot be declared.
        lists = {name for name in module.variables if name.startswith("llvm.")} - held
        kept = [
            x if x.name in held else self._declared(x)
            for x in module.symbols
            if x.name not in lists
        ]
        module.preamble = preamble
        module.variables = {x.name: x for x in kept if isinstance(x, Variable)}
        module.functions = {x.name: x for x in kept if isinstance(x, Function)}
        text = str(module)
        module.preamble, module.variables, module.functions = whole
        return text

    def _stand_ins(self, hot: set[str]) -> list[str]:
        """The linker must take the same members from archives, in the same order.

        So the rest still refers to all that the unit did, and has a weak stand-in for each
        function that has moved. With those, the rests also link by themselves.
        """
        known, lines = {each.name: each for each in self._module.symbols}, [".pushsection .text"]
        for name in sorted({used for each in hot for used in self._uses[each]} | hot):
            each, spelled = known[name], symbol(name)
            is_defined = bool(each.body) if isinstance(each, Function) else each.is_defined
            if name in self.moved and not each.is_local:
                lines += [f".weak {spelled}", f".type {spelled}, %function", f"{spelled}:"]
            elif not (
                is_defined or each.has("extern_weak") or (spelled != name and spelled in known)
            ):
                lines.append(f".globl {spelled}")
        unit = self._unit
        lines += [f".globl {unit}", f".hidden {unit}", f"{unit}: .long 0", ".popsection"]
        return [f'module asm "{line}"' for line in lines]

    def _about_globals(self) -> list[list[str]]:
        """What the link needs to find the variables that keep their first value."""
        module, written = self._module, set()
        exposed = {name for each in module.variables for name in self._uses[each]}
        exposed |= self._in_assembly
        for line in (x for function in module.definitions for x in function.body if "@" in x):
            if access := _ACCESS.fullmatch(line):
                written |= {access[3]} if access[2] else set()
            elif not is_debug_record(line):
                exposed.update(globals_in(line))
        notes = []
        for name, variable in module.variables.items():
            if variable.is_local or name.startswith("llvm."):
                continue
            notes += [["mentions", symbol(name)], *[["writes", symbol(name)]] * (name in written)]
            value = re.fullmatch(r"i\d+ (-?\d+), align \d+(?:, !.*)?", variable.rest)
            is_plain = not (variable.is_replaceable or variable.is_shared_definition)
            if name in exposed or "thread_local" in variable.traits:
                notes.append(["exposes", symbol(name)])
            elif value and is_plain:
                notes.append(["defines", symbol(name), value[1]])
        return notes

    def halves(self) -> tuple[str, str, list[list[str]]]:
        """The rest, the hot half, and notes for the link. The module is spent after this."""
        module, notes = self._module, self._about_globals()
        known = {each.name: each for each in module.symbols}
        staying = [n for n in known if n not in self.moved and not self._goes_with_its_users(n)]
        hot, rest = self._held(list(self.moved)), self._held(staying)
        needed = {name for each in hot for name in self._uses[each]} - hot
        for name in sorted(needed | hot):
            if not known[name].is_local:
                is_held = name in module.functions and module.functions[name].body
                notes.append(["holds" if is_held else "uses", symbol(name)])
        # A static that both halves use gets a hidden symbol, of a name that no other unit has.
        shared = needed | ({name for each in rest for name in self._uses[each]} - rest)
        barriers = {name for name, function in self.moved.items() if is_barrier(function)}
        shared |= barriers
        names = {n: suffixed(n, self._unit) for n in shared if known[n].is_local}
        for name in names:
            known[name].qualifiers = ["hidden"]
        for name, function in self.moved.items():
            # With its purity, a function would tell callers what a barrier in it does.
            module.change_attributes(function, OPAQUE * (name in barriers), drop=PURITY)
        self._uses = {names.get(n, n): [names.get(x, x) for x in self._uses[n]] for n in known}
        self.moved = {names.get(name, name): function for name, function in self.moved.items()}
        hot, rest = ({names.get(name, name) for name in half} for half in (hot, rest))
        module.rename(names)
        plain = [line for line in module.preamble if line not in self._whole_assembly]
        return (
            self._text(rest, module.preamble + self._stand_ins(hot)),
            self._text(hot, plain),
            notes,
        )

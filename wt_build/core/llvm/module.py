"""A module of LLVM IR, read only as far as its functions, variables and metadata."""

import copy
import re
from collections.abc import Callable, Iterable, Iterator

from wt_build.core.llvm.syntax import (
    NAME,
    DirectCall,
    direct_call,
    globals_in,
    items,
    leading_type,
    renamed,
    signature,
)

_QUALIFIERS = (
    r"(?:(?:private|internal|available_externally|linkonce(?:_odr)?|weak(?:_odr)?|common"
    r"|appending|extern_weak|external|dso_local|hidden|protected) )*"
)
_FUNCTION = re.compile(rf"(?:define|declare) (?:!\w+ !\d+ )*({_QUALIFIERS})(.*?) @({NAME})\(")
_VARIABLE = re.compile(rf"@({NAME}) = ({_QUALIFIERS})(.*?)(global|constant|alias|ifunc) (.*)")
_CONTINUATION = re.compile(r"\n(?: {4,}(?=[^# ])| {2}(?=\]))")
_GROUP = re.compile(r" #(\d+)")
_NODE = re.compile(r'!(\d+)|"[^"]*"')
_BELONGS_TO_A_FUNCTION = re.compile(
    r"(?:distinct )?!(?:\{|DI(?:Location|LexicalBlock|LocalVariable|Label|AssignID))"
)
_REPLACEABLE = {"weak", "linkonce", "extern_weak", "common"}
# What a function is known to leave alone, by which callers drop or move calls of it.
PURITY = r"memory\([^)]*\)|read(?:none|only)|writeonly|\w*memonly|speculatable"


class Symbol:
    """`qualifiers` are its linkage and visibility."""

    def __init__(self, name: str, qualifiers: str) -> None:
        self.name = name
        self.qualifiers = qualifiers.split()

    def has(self, *qualifiers: str) -> bool:
        return any(word in self.qualifiers for word in qualifiers)

    @property
    def is_local(self) -> bool:
        return self.has("internal", "private")

    @property
    def is_shared_definition(self) -> bool:
        """Whether other units may hold the same, as of a C++ inline function."""
        return self.has("linkonce_odr", "weak_odr", "available_externally")

    @property
    def is_replaceable(self) -> bool:
        return self.has(*_REPLACEABLE)


class Variable(Symbol):
    """Or an alias. `rest` is its type, its value and what follows that."""

    def __init__(self, name: str, qualifiers: str, traits: str, kind: str, rest: str) -> None:
        super().__init__(name, qualifiers)
        self.traits = traits
        self.kind = kind
        self.rest = rest

    @property
    def is_defined(self) -> bool:
        return not self.has("external", "extern_weak")

    @property
    def type(self) -> str:
        return leading_type(self.rest)

    def __str__(self) -> str:
        return " ".join([f"@{self.name} =", *self.qualifiers, self.traits + self.kind, self.rest])


class Function(Symbol):
    """`body` has a line for each label and instruction, and none for a declaration."""

    def __init__(self, header: str, body: list[str]) -> None:
        if not (found := _FUNCTION.match(header)):
            raise ValueError(f"cannot read `{header[:80]}`")
        super().__init__(found[3], found[1])
        self.result = found[2]
        self.parameters, end = items(header, found.end())
        self.suffix = header[end + 1 :].removesuffix(" {")
        self.body = body

    def calls(self) -> Iterator[DirectCall]:
        return filter(None, map(direct_call, self.body))

    def edit_calls(self, edit: Callable[[DirectCall], str | None]) -> None:
        self.body = [
            (edit(call) or line) if (call := direct_call(line)) else line for line in self.body
        ]

    def call_instead(self, names: dict[str, str]) -> None:
        self.edit_calls(lambda call: call.to(names[call.callee]) if call.callee in names else None)

    def declaration(self, name: str, qualifiers: Iterable[str]) -> "Function":
        """It tells callers nothing of what the function does."""
        words = ["declare", *qualifiers, self.result, f"@{name}({', '.join(self.parameters)})"]
        return Function(" ".join(words), [])

    def __str__(self) -> str:
        signature = f"@{self.name}({', '.join(self.parameters)}){self.suffix}"
        header = " ".join([*self.qualifiers, self.result, signature])
        if not self.body:
            return f"declare {header}"
        return "\n".join([f"define {header} {{", *self.body, "}"])


class Module:
    def __init__(self, text: str) -> None:
        self.preamble: list[str] = []
        self.variables: dict[str, Variable] = {}
        self.functions: dict[str, Function] = {}
        self.groups: dict[str, str] = {}
        self.nodes: dict[str, str] = {}
        self._group_numbers: dict[str, str] = {}
        lines = iter(_CONTINUATION.sub(" ", text).split("\n"))
        for line in lines:
            if line.startswith("!"):
                name, _, self.nodes[name] = line[1:].partition(" = ")
            elif line.startswith(("define ", "declare ")):
                is_defined = line.startswith("define")
                body = list(filter(None, iter(lines.__next__, "}"))) if is_defined else []
                self.add(Function(line, body))
            elif variable := _VARIABLE.match(line):
                self.variables[variable[1]] = Variable(*variable.groups())
            elif line.startswith("attributes #"):
                number, _, attributes = line[len("attributes #") : -2].partition(" = { ")
                self.groups[number] = attributes
            elif line[:1] not in ";^":  # A summary for LTO would no longer fit.
                self.preamble.append(line)
        self._next_node = 1 + max((int(name) for name in self.nodes if name.isdigit()), default=0)
        self._has_typed_pointers = not re.search(r"[ (]ptr[ ,)]", text)

    @classmethod
    def read(cls, path: str) -> "Module":
        with open(path, encoding="latin-1", newline="\n") as file:
            return cls(file.read())

    def write(self, path: str) -> str:
        with open(path, "w", encoding="latin-1") as file:
            file.write(str(self))
        return path

    def __str__(self) -> str:
        parts = [*self.preamble, *map(str, self.symbols)]
        parts += [f"attributes #{number} = {{ {text} }}" for number, text in self.groups.items()]
        return "\n".join([*parts, *(f"!{name} = {node}" for name, node in self.nodes.items()), ""])

    @property
    def symbols(self) -> list[Variable | Function]:
        return [*self.variables.values(), *self.functions.values()]

    @property
    def definitions(self) -> list[Function]:
        return [function for function in self.functions.values() if function.body]

    def add(self, function: Function) -> Function:
        self.functions[function.name] = function
        return function

    def pointer(self, pointee: str) -> str:
        """Later parsers read a typed pointer as `ptr`."""
        return f"{pointee}*" if self._has_typed_pointers else "ptr"

    def pointer_to(self, function: Function) -> str:
        return self.pointer(signature(function.result, function.parameters))

    def flag(self, name: str) -> str:
        """The number of the module flag's node; empty if there is none."""
        listed = re.findall(r"\d+", self.nodes.get("llvm.module.flags", ""))
        return next((number for number in listed if f'!"{name}"' in self.nodes[number]), "")

    def set_flag(self, name: str, node: str | None) -> None:
        listed, old = re.findall(r"\d+", self.nodes.get("llvm.module.flags", "")), self.flag(name)
        listed = [number for number in listed if number != old]
        listed += [self.add_node(node)] if node else []
        self.nodes["llvm.module.flags"] = "!{" + ", ".join(f"!{n}" for n in listed) + "}"

    def add_node(self, text: str) -> str:
        self.nodes[number := str(self._next_node)] = text
        self._next_node += 1
        return number

    def attributes_in(self, text: str) -> str:
        return self.groups[found[1]] if (found := _GROUP.search(text)) else ""

    def attributes(self, function: Function) -> str:
        return self.attributes_in(function.suffix)

    def has_attribute(self, function: Function, pattern: str) -> bool:
        return bool(re.search(_whole_words(pattern), self.attributes(function)))

    def attribute(self, function: Function, key: str) -> str:
        return (
            found[1] if (found := re.search(f'"{key}"="(.*?)"', self.attributes(function))) else ""
        )

    def change_attributes(self, function: Function, add: str = "", drop: str = "") -> None:
        """`drop` is a pattern. Of two values for one key, the later counts."""
        text = self.attributes(function)
        text = f"{re.sub(_whole_words(drop), '', text) if drop else text} {add}".strip()
        if text not in self._group_numbers:
            self._group_numbers[text] = str(len(self.groups))
            self.groups[self._group_numbers[text]] = text or '"wt-none"'
        first = r"( (?:local_)?unnamed_addr)?(?: #\d+)?"
        function.suffix = re.sub(
            first, rf"\1 #{self._group_numbers[text]}", function.suffix, count=1
        )

    def may_be_interposed(self, function: Function) -> bool:
        is_exposed = not (function.is_local or function.has("dso_local", "hidden", "protected"))
        return function.is_replaceable or (is_exposed and not function.is_shared_definition)

    def is_final(self, function: Function) -> bool:
        """Within a unit Clang takes no account of what the loader could replace, unless told to."""
        is_strict = self.may_be_interposed(function) and self.flag("SemanticInterposition")
        return bool(function.body) and not (is_strict or function.is_replaceable)

    def can_inline(self, function: Function) -> bool:
        return self.is_final(function) and not self.has_attribute(function, "noinline")

    def rename(self, names: dict[str, str]) -> None:
        for variable in self.variables.values():
            variable.rest = renamed(variable.rest, names)
        for function in self.functions.values():
            function.suffix = renamed(function.suffix, names)
            function.body = [renamed(x, names) if "@" in x else x for x in function.body]
        for each in self.symbols:
            each.name = names.get(each.name, each.name)
        self.variables = {each.name: each for each in self.variables.values()}
        self.functions = {each.name: each for each in self.functions.values()}
        self.nodes = {n: renamed(x, names) if "@" in x else x for n, x in self.nodes.items()}

    def references(self) -> dict[str, list[str]]:
        """What each symbol's definition names."""
        return {
            each.name: [name for name in globals_in(str(each))[1:] if not name.startswith("llvm.")]
            for each in self.symbols
        }

    def duplicate(self, function: Function, name: str, linkage: str = "internal") -> Function:
        """With debug information of its own, as LLVM demands."""
        numbers: dict[str, str] = {}

        def renumbered(found: "re.Match[str]") -> str:
            old = found[1]
            if old and old not in numbers and _BELONGS_TO_A_FUNCTION.match(self.nodes[old]):
                numbers[old] = self.add_node("")
                self.nodes[numbers[old]] = _NODE.sub(renumbered, self.nodes[old])
            return f"!{numbers[old]}" if old in numbers else found[0]

        twin = copy.copy(function)
        twin.name, twin.qualifiers = name, [linkage]
        twin.suffix = re.sub(rf" comdat(?:\(\$(?:{NAME})\))?", "", function.suffix)
        if described := re.search(r"!dbg !(\d+)", function.suffix):
            text = re.sub(r", retainedNodes: !\d+", "", self.nodes[described[1]])
            numbers[described[1]] = self.add_node(text)
        twin.suffix = _NODE.sub(renumbered, twin.suffix)
        twin.body = [_NODE.sub(renumbered, line) for line in function.body]
        return self.add(twin)


def _whole_words(pattern: str) -> str:
    return rf"(?<!\S)(?:{pattern})(?!\S)"

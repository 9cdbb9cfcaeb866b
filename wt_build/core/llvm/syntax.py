"""The pieces of one line of LLVM IR, as Clang prints it."""

import re

NAME = r'"[^"]*"|[-\w$.]+'
LIKELY = ', !prof !{!"branch_weights", i32 2000, i32 1}'
# Strings are matched so that nothing inside them is.
_GLOBAL = re.compile(rf'@({NAME})|"[^"]*"')
_BRACKET = re.compile(r'"[^"]*"|[][(){}<>,]')
_OPCODE = re.compile(rf" +(?:%(?:{NAME}) = )?(?:(?:must|no)?tail )?(\w+)")
# Before LLVM 15, a call of a function under another type goes through a cast.
_CALLEE = re.compile(rf"@({NAME})(?: to [^@]*?\))?\(")
_THROUGH_POINTER = re.compile(rf"(.*?(?:call|invoke) )(.*?) (%(?:{NAME}))\(")
_RESULT_ATTRIBUTES = re.compile(
    r"(?:\w+cc |no(?:undef|alias) |\w+ext |nonnull |inreg |align \d+ |\w+\([^)]*\) )*"
)
_FAST_MATH = re.compile(r"\b(?:fast|nnan|ninf|nsz|arcp|contract|afn|reassoc) ")
_ASSEMBLY = re.compile(r' asm (?:\w+ )*"([^"]*)"')


def opcode(line: str) -> str:
    """Empty for a label or a debug record."""
    return found[1] if (found := _OPCODE.match(line)) else ""


def is_debug_record(line: str) -> bool:
    return line.startswith("    #dbg_") or " @llvm.dbg." in line


def globals_in(text: str) -> list[str]:
    return list(filter(None, _GLOBAL.findall(text)))


def renamed(text: str, names: dict[str, str]) -> str:
    return _GLOBAL.sub(lambda m: "@" + names[m[1]] if m[1] in names else m[0], text)


def symbol(name: str) -> str:
    """As the linker knows it."""
    return name.strip('"').removeprefix("\\01")


def suffixed(name: str, suffix: str) -> str:
    return f'{name[:-1]}.{suffix}"' if name.endswith('"') else f"{name}.{suffix}"


def verbatim(name: str) -> str:
    """Another name for the same symbol, which the optimiser takes for another function."""
    return f'"\\01{symbol(name)}"'


def items(text: str, start: int = 0) -> tuple[list[str], int]:
    """A list, up to the bracket that closes it or the end. Also gives where that is."""
    found, depth, end = [], 0, len(text)
    for mark in _BRACKET.finditer(text, start):
        depth += (mark[0] in "([{<") - (mark[0] in ")]}>")
        if depth < 0:
            end = mark.start()
            break
        if mark[0] == "," and not depth:
            found.append(text[start : mark.start()].strip())
            start = mark.end()
    return list(filter(None, [*found, text[start:end].strip()])), end


def leading_type(text: str) -> str:
    first = re.match(rf"%(?:{NAME})|\w+", text)
    end = first.end() if first else items(text, 1)[1] + 1
    while more := re.match(r"\*| (?:addrspace)?\(", text[end : end + 12]):
        end = end + 1 if more[0] == "*" else items(text, end + more.end())[1] + 1
    return text[:end]


def result_type(result: str) -> str:
    """Without its attributes and the calling convention."""
    return _RESULT_ATTRIBUTES.sub("", result, count=1)


def signature(result: str, parameters: list[str]) -> str:
    types = (each if each == "..." else leading_type(each) for each in parameters)
    return f"{result_type(result)} ({', '.join(types)})"


def assembly_in(line: str) -> str | None:
    return found[1] if " asm " in line and (found := _ASSEMBLY.search(line)) else None


class DirectCall:
    def __init__(self, line: str, found: "re.Match[str]") -> None:
        self.line = line
        self.callee = found[1]
        self._found = found

    @property
    def arguments(self) -> list[str]:
        return items(self.line, self._found.end())[0]

    @property
    def _end(self) -> int:
        return items(self.line, self._found.end())[1] + 1

    @property
    def after_arguments(self) -> str:
        return self.line[self._end :]

    def to(self, callee: str) -> str:
        return self.line[: self._found.start(1)] + callee + self.line[self._found.end(1) :]

    def marked(self, attribute: str) -> str:
        return f"{self.line[: self._end]} {attribute}{self.after_arguments}"


def direct_call(line: str) -> DirectCall | None:
    if "@" not in line or opcode(line) not in ("call", "invoke") or assembly_in(line) is not None:
        return None
    return DirectCall(line, found) if (found := _CALLEE.search(line)) else None


class IndirectCall:
    def __init__(self, line: str, found: "re.Match[str]") -> None:
        self._start, self.result, self.pointer = found.groups()
        self._rest = line[found.end() :]
        self.arguments = items(self._rest)[0]

    @property
    def is_plain(self) -> bool:
        """Whether another function could make it on the caller's behalf."""
        is_special = "musttail" in self._start or "..." in self.result or ' [ "' in self._rest
        return not (is_special or _FAST_MATH.search(self.result))

    def through(self, callee: str, first_argument: str) -> str:
        arguments = first_argument + ", " * bool(self.arguments) + self._rest
        return f"{self._start}{self.result} @{callee}({arguments}"


def indirect_call(line: str) -> IndirectCall | None:
    if opcode(line) not in ("call", "invoke") or " asm " in line or direct_call(line):
        return None
    return IndirectCall(line, found) if (found := _THROUGH_POINTER.match(line)) else None

"""The pieces of one line of LLVM IR, as Clang prints it."""

import re

NAME = r'"[^"]*"|[-\w$.]+'
# Strings are matched so that nothing inside them is.
_GLOBAL = re.compile(rf'@({NAME})|"[^"]*"')
_BRACKET = re.compile(r'"[^"]*"|[][(){}<>,]')
_OPCODE = re.compile(rf" +(?:%(?:{NAME}) = )?(?:(?:must|no)?tail )?(\w+)")
# Before LLVM 15, a call of a function under another type goes through a cast.
_CALLEE = re.compile(rf"@({NAME})(?: to [^@]*?\))?\(")
_ASSEMBLY = re.compile(r' asm (?:\w+ )*"([^"]*)"')


def opcode(line: str) -> str:
    """Empty for a label or a debug record."""
    return found[1] if (found := _OPCODE.match(line)) else ""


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

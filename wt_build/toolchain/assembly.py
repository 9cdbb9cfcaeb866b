"""What kinds of x86 instruction a function is made of, from the compiler's assembly."""

import math
import platform
import re
from collections import Counter

_FUNCTION = re.compile(r"^\t\.type\t([^\s,.]+)\S*, ?@function\n(.*?)^\t\.size\t", re.M | re.S)
_INSTRUCTION = re.compile(r"^\t[a-z]", re.M)
_KINDS = {
    name: re.compile(rf"^\t(?:{pattern})", re.M)
    for name, pattern in {
        "packed integer": r"v?p(?!ush|op|xor|refetch|ause)\w+\t",
        "packed real": r"v?(?:add|sub|mul|div|min|max|sqrt)p[sd]\t",
        "scalar real": r"v?(?:add|sub|mul|div|min|max|sqrt|u?comi)s[sd]\t",
        "branches": r"j(?!mp)\w+\t",
        "indirect jumps": r"(?:notrack )?(?:jmp|call)q?\t\*",
        "calls": r"callq?\t",
        "conditional moves": r"cmov|set",
        "shifts": r"s[ah][lr]|ro[lr]",
        "stack traffic": r"\w+\t.*\(%rsp\)",
    }.items()
}


def function_bodies(assembly: str) -> dict[str, str]:
    """A function's clones and parts count as itself."""
    bodies: dict[str, str] = {}
    for name, body in _FUNCTION.findall(assembly) if platform.machine() == "x86_64" else ():
        bodies[name] = bodies.get(name, "") + body
    return bodies


def instruction_mix(bodies: dict[str, str], shares: dict[str, float]) -> dict[str, float]:
    """The mean over the functions in `shares`. Rare kinds matter, so fractions are square roots."""
    bodies = {name: body for name, body in bodies.items() if shares.get(name)}
    mix: Counter[str] = Counter()
    for name, body in bodies.items():
        weight = shares[name] / sum(map(shares.__getitem__, bodies))
        size = len(_INSTRUCTION.findall(body)) or 1
        kinds = {kind: math.sqrt(len(form.findall(body)) / size) for kind, form in _KINDS.items()}
        mix.update({k: weight * x for k, x in (kinds | {"instructions": math.log(size)}).items()})
    return dict(mix)

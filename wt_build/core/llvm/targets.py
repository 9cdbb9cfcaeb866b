"""Builds functions for newer CPUs, with the same floating-point results."""

import re

from wt_build.core.cpu_test import ASK_THE_CPU, EXTENSIONS
from wt_build.core.llvm.module import PURITY, Function, Module
from wt_build.core.llvm.sides import has_label_addresses
from wt_build.core.llvm.syntax import LIKELY, direct_call, opcode, result_type, suffixed

BASE = "base"
_UNFUSED, _CLONE = '"wt-unfused"', "wt-clone"
_VECTOR = re.compile(r"<(\d+) x (\w+)>")
_BITS = {"half": 16, "bfloat": 16, "float": 32}
_LOOKS_AT_ITS_FRAME = (
    "llvm.returnaddress",
    "llvm.frameaddress",
    "llvm.eh.sjlj",
    "llvm.eh.return",
    "llvm.coro.",
)
_ANSWERS = {"v3": 3, "v4": 7}


def _is_wide(count: str, element: str) -> bool:
    return int(count) * int(_BITS.get(element, element[1:] if element[0] == "i" else 64)) > 128


def has_wide_vector(types: str) -> bool:
    return any(_is_wide(*each) for each in _VECTOR.findall(types))


def can_retarget(module: Module, function: Function) -> bool:
    """AVX changes how wide vectors are passed, and a function may have asked to do without it."""
    calls = (x for x in function.body if opcode(x) in ("call", "invoke") and "@llvm." not in x)
    passed = " ".join([function.result, *function.parameters, *calls])
    features = module.attribute(function, "target-features").split(",")
    is_restricted = any(name.startswith(("-sse", "-avx")) for name in features)
    return not (is_restricted or has_wide_vector(passed))


def _has_fma(module: Module, function: Function) -> bool:
    return "+fma" in module.attribute(function, "target-features")


def retarget(
    module: Module, function: Function, cpu: str, extensions: list[str], brings_fma: bool
) -> None:
    """`extensions` are named as in -m options, and `cpu` may be empty."""
    features = [f"-{x[3:]}" if x.startswith("no-") else f"+{x}" for x in extensions]
    own = module.attribute(function, "target-features")
    added = [f'"target-features"="{",".join(filter(None, [own, *features]))}"']
    added += [f'"target-cpu"="{cpu}"'] * bool(cpu)
    if brings_fma and not _has_fma(module, function):
        added.append(_UNFUSED)
        # Inlining was impossible before, and would take its fused arithmetic apart.
        fusing = {f for call in function.calls() if (f := module.functions.get(call.callee))}
        names = {f.name for f in fusing if _has_fma(module, f)}
        function.edit_calls(lambda call: call.marked("noinline") if call.callee in names else None)
    module.change_attributes(function, " ".join(added), drop='"tune-cpu"="[^"]*"' * bool(cpu))


def unfuse(module: Module) -> None:
    """Where we brought FMA in. It follows the inlining, since a callee's sums count too."""
    for function in (f for f in module.definitions if module.has_attribute(f, _UNFUSED)):
        body: list[str] = []
        for line in function.body:
            if opcode(line) in ("fadd", "fsub", "fmul", "call"):
                line = re.sub(r"^([^(]*?) contract\b", r"\1", line)
            if (call := direct_call(line)) and call.callee.startswith("llvm.fmuladd."):
                result = line.partition(" = ")[0]
                kind = re.findall(r"<[^>]*>|\S+", line.partition(" @")[0])[-1]
                a, b, c = (_operand(argument, kind) for argument in call.arguments)
                place = "".join(re.findall(r", !dbg !\d+", line))
                product = f"%wt.product{len(body)}.{result.strip(' %').strip(chr(34))}"
                body.append(f"  {product} = fmul {kind} {a}, {b}{place}")
                line = f"{result} = fadd {kind} {product}, {c}{place}"
            body.append(line)
        function.body = body


def _operand(argument: str, kind: str) -> str:
    return re.sub(r"^(?: noundef| nofpclass\([^)]*\))* ", "", argument.removeprefix(kind))


def can_clone(module: Module, function: Function) -> bool:
    callees = [call.callee for call in function.calls()]
    return not (
        "..." in function.parameters
        or " section " in function.suffix
        or function.has("available_externally")
        or module.has_attribute(function, "alwaysinline|optnone|naked|returns_twice")
        or "+avx" in module.attribute(function, "target-features")
        or has_label_addresses(function)
        or any(name.startswith(_LOOKS_AT_ITS_FRAME) for name in callees)
        or not can_retarget(module, function)
    )


def clone_level(module: Module, function: Function) -> str:
    return module.attribute(function, _CLONE)


def _dispatching(module: Module, function: Function, levels: list[str]) -> list[str]:
    known, passed = f"{module.pointer('i32')} @wt.cpu", ", ".join(function.parameters)
    question = ASK_THE_CPU.replace("$", "$$")
    body = [
        "wt.entry:",
        f"  %wt.known = load atomic i32, {known} unordered, align 4",
        "  %wt.asked = icmp ne i32 %wt.known, 0",
        f"  br i1 %wt.asked, label %wt.test.{levels[0]}, label %wt.ask{LIKELY}",
        "wt.ask:",
        f'  %wt.answer = call i32 asm sideeffect "{question}", "={{ax}},~{{flags}}"()',
        f"  store atomic i32 %wt.answer, {known} unordered, align 4",
        f"  br label %wt.test.{levels[0]}",
        f"wt.test.{levels[0]}:",
        "  %wt.level = phi i32 [ %wt.known, %wt.entry ], [ %wt.answer, %wt.ask ]",
    ]
    is_tail = any(" musttail " in line for line in function.body)
    kind = result_type(function.result)
    for level, following in zip(levels, [*levels[1:], ""], strict=True):
        if following:
            body += [
                f"  %wt.is.{level} = icmp uge i32 %wt.level, {_ANSWERS[level]}",
                f"  br i1 %wt.is.{level}, label %wt.{level}, label %wt.test.{following}{LIKELY}",
                f"wt.{level}:",
            ]
        result = "" if kind == "void" else f"%wt.result.{level}"
        call = f"{'musttail ' * is_tail}call {function.result} @{suffixed(function.name, level)}"
        body.append(f"  {result}{' = ' * bool(result)}{call}({passed}) noinline")
        body += [f"  ret {kind} {result}", *[f"wt.test.{following}:"] * bool(following)]
    return body


def add_clones(module: Module, highest: dict[str, str], are_joined: bool) -> None:
    """Each function keeps its symbol, and only passes the call on to its best version.

    Where units `are_joined`, the versions of a public function are for the others to call too.
    """
    if not highest:
        return
    module.variables |= Module("@wt.cpu = internal global i32 0, align 4").variables
    levels = {n: ["v4", "v3", BASE][top != "v4" :] for n, top in highest.items()}
    direct = [name for name in highest if module.is_final(module.functions[name])]
    for name in highest:
        function = module.functions[name]
        is_offered = are_joined and not (function.is_local or function.is_shared_definition)
        for level in levels[name]:
            clone = module.duplicate(
                function, suffixed(name, level), "hidden" if is_offered else "internal"
            )
            best = {n: level if level in levels[n] else "v3" for n in direct}
            clone.call_instead({n: suffixed(n, best[n]) for n in best})
            module.change_attributes(clone, f'"{_CLONE}"="{level}"')
            if level != BASE:
                retarget(module, clone, "", EXTENSIONS[level].split(","), brings_fma=True)
        function.body = _dispatching(module, function, levels[name])
        function.suffix = re.sub(r" !dbg !\d+", "", function.suffix)
        module.change_attributes(function, drop=PURITY)


def hide_clones(module: Module) -> None:
    for function in module.definitions:
        if clone_level(module, function):
            function.qualifiers = ["internal"]

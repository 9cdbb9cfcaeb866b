"""Has a call through a pointer test for its usual targets, which can then be inlined."""

import re

from wt_build.core.llvm.module import Function, Module
from wt_build.core.llvm.syntax import IndirectCall, leading_type, result_type, signature

_PASSED_ON = re.compile(r" (?:(?:sign|zero)ext|inreg|nest|(?:byval|sret)\([^)]*\)|align \d+)")
# As in LLVM's own promotion.
_MOST_TARGETS, _LEAST_SHARE, _FEWEST_CALLS = 3, 0.3, 1000


def _is_hidden_on_purpose(caller: Function, call: IndirectCall) -> bool:
    """A volatile pointer is the usual way to keep the optimiser from a wipe."""
    return any(line.startswith(f"  {call.pointer} = load volatile ") for line in caller.body)


def _may_be_a_wipe(target: Function) -> bool:
    return any(
        call.callee.startswith(("llvm.memset", "memset", "bzero")) for call in target.calls()
    )


def _dispatcher(
    module: Module, call: IndirectCall, targets: list[tuple[Function, int]], total: int
) -> Function:
    types = [leading_type(x) + "".join(_PASSED_ON.findall(x)) for x in call.arguments]
    passed = ", ".join(f"{kind} %a{number}" for number, kind in enumerate(types))
    pointer, kind = module.pointer(signature(call.result, types)), result_type(call.result)

    def calling(callee: str, number: int) -> list[str]:
        result = "" if kind == "void" else f"%r{number}"
        return [
            f"  {result}{' = ' * bool(result)}call {call.result} {callee}({passed})",
            f"  ret {kind} {result}",
        ]

    body = ["test0:"]
    for number, (target, count) in enumerate(targets):
        own = module.pointer_to(target)
        callee = (
            f"@{target.name}" if own == pointer else f"bitcast ({own} @{target.name} to {pointer})"
        )
        odds = 1 + 1000 * count // max(total, count)
        weights = f'!prof !{{!"branch_weights", i32 {odds}, i32 {1002 - odds}}}'
        body += [
            f"  %is{number} = icmp eq {pointer} %f, {callee}",
            f"  br i1 %is{number}, label %call{number}, label %test{number + 1}, {weights}",
            f"call{number}:",
            *calling(callee, number),
            f"test{number + 1}:",
        ]
        total -= count
    parameters = ", ".join(filter(None, [f"{pointer} %f", passed]))
    header = f"define internal {call.result} @wt.promoted.{len(module.functions)}({parameters})"
    module.change_attributes(
        added := Function(header, body + calling("%f", len(targets))), "alwaysinline"
    )
    return module.add(added)


def promote(
    module: Module, caller: Function, call: IndirectCall, seen: dict[Function, int], total: int
) -> tuple[str, Function] | None:
    """The line to put in the call's place, and the function that it needs."""
    targets, left = [], total
    for target, count in sorted(seen.items(), key=lambda pair: -pair[1])[:_MOST_TARGETS]:
        is_usual = count >= max(_FEWEST_CALLS, _LEAST_SHARE * left)
        if is_usual and module.can_inline(target) and not _may_be_a_wipe(target):
            targets.append((target, count))
            left -= count
    if not (targets and call.is_plain) or _is_hidden_on_purpose(caller, call):
        return None
    added = _dispatcher(module, call, targets, total)
    pointer = leading_type(added.parameters[0])
    return call.through(added.name, f"{pointer} {call.pointer}"), added

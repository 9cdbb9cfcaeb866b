"""Applies a unit's decisions and evidence to the functions that ran."""

import bisect
import re
from collections import Counter

from wt_build.core import plugin_flags
from wt_build.core.clang_flags import Rewrite
from wt_build.core.graphs import reachable
from wt_build.core.llvm import sides, targets
from wt_build.core.llvm.flow import Flow
from wt_build.core.llvm.module import Function, Module
from wt_build.core.llvm.promotion import promote
from wt_build.core.llvm.syntax import DirectCall, direct_call, symbol
from wt_build.core.llvm.weights import Counts
from wt_build.core.lock import escape

RAN = '"wt-ran"'
_ATTRIBUTES = {
    "tune": '"tune-cpu"="{}"',
    "prefer-vector-width": '"prefer-vector-width"="{}"',
    "align-functions": "align={}",
}
_ARITHMETIC = re.compile(r" = (f(?:add|sub|mul|div|rem|neg|cmp)|call(?= [^(]*@llvm\.fmuladd)) ")


def _unchanged(module: Module, rewrite: Rewrite, report: list[str]) -> dict[Function, Flow]:
    """The functions that ran, and whose branches are still those that were tuned."""
    ran, found = dict(rewrite.ran), {}
    names = [f.name for f in module.definitions if symbol(f.name).partition(".")[0] in ran]

    def callees(name: str) -> list[str]:
        return [c.callee for c in module.functions[name].calls() if c.callee in module.functions]

    for name in reachable(names, callees) if rewrite.is_sampled else names:
        function = module.functions[name]
        if function.body and not module.has_attribute(function, "optnone|naked"):
            flow = Flow(function)
            if symbol(name) in ran:
                report.append(f"outline {escape(symbol(name))} {flow.outline}")
            if ran.get(symbol(name), "") in ("", flow.branches):
                found[function] = flow
    return found


def _mark_calls_that_ran(module: Module, function: Function, lines: list[int]) -> None:
    for at in lines:
        call = direct_call(function.body[at])
        callee = module.functions.get(call.callee) if call else None
        if call and callee and not (callee.body or callee.name.startswith("llvm.")):
            function.body[at] = call.marked(RAN)


def _promote_calls(
    module: Module,
    caller: Function,
    tuned: dict[str, Function],
    flow: Flow,
    ran: list[int],
    counts: Counts,
) -> list[Function]:
    """Gives the functions that it adds."""
    added, callees = [], counts.callees[symbol(caller.name)]
    starts = [block.start for block in flow.blocks]
    for number, (at, call) in enumerate(flow.indirect_calls.items()):
        seen = {tuned[name]: n for name, n in callees.get(number, {}).items() if name in tuned}
        if promoted := promote(module, caller, call, seen, ran[bisect.bisect(starts, at) - 1]):
            caller.body[at] = promoted[0]
            added.append(promoted[1])
    return added


def _decide_call(module: Module, caller: Function, callee: str, number: str, value: str) -> bool:
    seen: Counter[str] = Counter()

    def decided(call: DirectCall) -> str | None:
        seen[call.callee] += 1
        is_it = call.callee == callee and str(seen[callee]) == number
        return call.marked("alwaysinline" if value == "on" else "noinline") if is_it else None

    function = module.functions.get(callee)
    is_open = function and function is not caller and module.can_inline(function)
    if function and is_open and not module.has_attribute(function, "alwaysinline"):
        caller.edit_calls(decided)
    return seen[callee] >= int(number)


def _apply_choices(module: Module, function: Function, choices: dict[str, str]) -> None:
    if "arch" in choices and targets.can_retarget(module, function):
        extensions = list(filter(None, choices.get("isa", "").split(",")))
        targets.retarget(module, function, choices["arch"], extensions, "fp-contract" in choices)
    added = [form.format(choices[name]) for name, form in _ATTRIBUTES.items() if name in choices]
    added += ['"no-jump-tables"="true"'] * (choices.get("jump-tables") == "off")
    is_for_speed = "level" in choices and not module.has_attribute(function, "cold")
    module.change_attributes(function, " ".join(added), drop="optsize|minsize" * is_for_speed)
    if "fast-math" in choices:
        function.body = [_ARITHMETIC.sub(r" = \1 fast ", line) for line in function.body]


def tune(module: Module, rewrite: Rewrite, half: str) -> list[str]:
    """Gives the lines of a report like the plugin's. `half` is as in an `Attempt`."""
    report: list[str] = []
    flows, counts = _unchanged(module, rewrite, report), None
    for function in module.definitions if rewrite.is_guest else ():
        # GCC does not promise to extend the narrow arguments that it passes.
        function.parameters = [re.sub(" (?:sign|zero)ext", "", x) for x in function.parameters]
    by_name = {symbol(function.name): function for function in flows}
    own = [function for function in module.definitions if function not in flows]
    sides.copy_helpers(module, own, "own")
    tuned = [*flows, *sides.copy_helpers(module, list(flows), "tuned")]
    if rewrite.evidence:
        with open(rewrite.evidence, "rb") as file:
            counts = Counts(file.read())
    for function, flow in flows.items():
        ran = counts.of(symbol(function.name), flow) if counts else None
        if counts and ran:
            counts.apply(module, function, flow, ran)
            tuned += _promote_calls(module, function, by_name, flow, ran, counts)
        if half and (ran or not counts):
            blocks = (block for number, block in enumerate(flow.blocks) if not ran or ran[number])
            _mark_calls_that_ran(module, function, [at for block in blocks for at in block])
    for function in tuned:
        sides.mark_as_tuned(module, function, half or "yes")
        _apply_choices(module, function, dict(rewrite.choices))
    cloned = {}
    for scope, option, value in rewrite.narrow:
        name, *site = plugin_flags.place_in_unit(scope)
        chosen = by_name.get(name)
        if chosen and option == "clones" and targets.can_clone(module, chosen):
            cloned[chosen.name] = value
        elif not (chosen and site and _decide_call(module, chosen, site[0], site[1], value)):
            report.append(
                "skipped " + plugin_flags.argument_for(scope, option, value).replace("=", " ")
            )
    targets.add_clones(module, cloned, bool(half))
    return report

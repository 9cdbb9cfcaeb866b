"""Runs the compilers for one attempt at a tuned call."""

import os

from wt_build.core import plugin_flags
from wt_build.core.call import Call
from wt_build.core.plan import Attempt, Driver
from wt_build.shim import process
from wt_build.shim.compilers import Compiler
from wt_build.shim.plans import Plan


def _colour(call: Call) -> list[str]:
    """Diagnostics that are held back lose their terminal, so the compiler has to be told of it."""
    chosen = any("diagnostics-color" in name or "diagnostics-plain" in name for name in call.names)
    if chosen or not os.isatty(2) or os.environ.get("TERM", "dumb") == "dumb":
        return []
    return ["-fdiagnostics-color=always"]


def _moving(extra: list[str]) -> list[str]:
    return [flag for flag in extra if flag.startswith("-ffile-prefix-map=")]


def _compile(
    call: Call, attempt: Attempt, argv: list[str], driver: Driver, extra: list[str]
) -> tuple[int, bytes]:
    """`argv` runs the `driver`."""
    if attempt.rewrite:
        from wt_build.shim.rewriting import compile_rewritten

        whole = Call([*call.expanded, *extra], call.cwd)
        return compile_rewritten(whole, attempt.rewrite, attempt.half, argv)
    done = process.run([*argv, *attempt.args, *extra], quietly=True)
    if done[0] or not attempt.half:
        return done
    from wt_build.shim.across_units import add_halves

    added = add_halves(call, attempt, [driver.path, *_moving(extra)], driver.identity)
    return added if added[0] else done


def _by_guest(
    plan: Plan, attempt: Attempt, call: Call, compiler: Compiler, extra: list[str]
) -> tuple[int, bytes]:
    """The project's own compile goes first, for its diagnostics and its dependency file."""
    from wt_build.shim.guests import objection_to

    (guest,), theirs = plan.guests, plan.guests_call or call
    status, diagnostics = process.run([*compiler.argv, *call.args, *extra], quietly=True)
    if status:
        return status, diagnostics
    if plan.is_edited and (objection := objection_to(guest, theirs, compiler)):
        return 1, os.fsencode(objection)
    os.unlink(call.output)  # It may be a hard link into a compiler cache.
    status, printed = _compile(theirs, attempt, [guest.path], guest, _moving(extra))
    lines = printed.splitlines(keepends=True)
    report = b"".join(line for line in lines if line.startswith(plugin_flags.REPORT_PREFIX))
    return status, printed if status else diagnostics + report


def carry_out(
    plan: Plan, attempt: Attempt, call: Call, compiler: Compiler, extra: list[str]
) -> tuple[int, bytes]:
    """Gives the status, and the compiler's own diagnostics."""
    own = Driver(compiler.uncached_driver, compiler.identity, attempt.plugin)
    extra = [*extra, *_colour(call)]
    if attempt.plugin:
        from wt_build.shim.across_units import link

        return link(call, [own, *plan.guests])
    if plan.guests_call:
        return plan.carry_out(lambda: _by_guest(plan, attempt, call, compiler, extra))
    argv = compiler.argv if attempt.is_cacheable else compiler.uncached_argv
    return plan.carry_out(lambda: _compile(call, attempt, argv, own, extra))

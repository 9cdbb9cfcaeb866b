"""The entry point of wt-cc, wt-c++ and the names that `warmtuner exec` puts on PATH."""

import os

from wt_build.shim import process
from wt_build.shim.compilers import LAUNCHERS, Compiler

_MAX_DEPTH = 4
# The CMake module defines this so that a new profile changes every command line.
PROFILE_STAMP = "-DWARMTUNER_PROFILE_"


def _working_directory() -> str:
    """As GCC spells it: $PWD wherever that is right, symlinks and all."""
    logical = os.environ.get("PWD", "")
    right = logical.startswith("/") and os.path.exists(logical) and os.path.samefile(logical, ".")
    return logical if right else os.getcwd()


def main(invoked_as: str, original_ctype: str, args: list[str]) -> None:
    process.undo_python_startup(original_ctype)
    project = os.environ.get("WARMTUNER_PROJECT", "")
    through = invoked_as
    while args and args[0].startswith("--wt-"):
        name, _, value = args.pop(0).partition("=")
        if name != "--wt-project":
            process.fail(f"unknown option {name}; the shim has only --wt-project=DIR", 2)
        project, through = os.path.realpath(value), "launcher"
    depth = len(os.environ.get("WARMTUNER_DEPTH", ""))
    if depth >= _MAX_DEPTH:
        process.fail(
            "the compiler on PATH leads back to wt-cc in a loop. "
            "Name the real one, as in `wt-cc /usr/bin/gcc`, or set WARMTUNER_CC."
        )
    os.environ["WARMTUNER_DEPTH"] = "+" * (depth + 1)
    args = [arg for arg in args if not arg.startswith(PROFILE_STAMP)]
    compiler = Compiler(invoked_as, args, depth > 0, is_launcher=through == "launcher")
    if not (depth or os.environ.get("WARMTUNER") == "off" or invoked_as.startswith("wt-gcc-")):
        _run_in_project(compiler, through, project)
    compiler.pass_on()


def _run_in_project(compiler: Compiler, invoked_as: str, project: str) -> None:
    """Returns where the call is only to be passed on."""
    from wt_build.core.call import Call
    from wt_build.core.home import find_home, is_tuning

    must_succeed = os.environ.get("WARMTUNER") == "strict" or "WARMTUNER_RECORD" in os.environ
    try:
        call = Call(compiler.args, _working_directory(), lambda: compiler.identity)
        is_compiler = os.path.basename(compiler.driver) not in LAUNCHERS
        if not (call.kind and is_compiler):
            return
        if not (home := find_home(call, project)):
            if os.environ.get("WARMTUNER") == "strict" and not is_tuning():
                process.fail(
                    f"strict mode: there is no warmtuner.toml in or above {call.cwd}, so nothing "
                    "is tuned. If it is kept elsewhere, set WARMTUNER_CONFIG."
                )
            return
        from wt_build.shim import job, notices

        if "CCACHE_DISABLE" in os.environ and notices.parent_name() == "ccache":
            notices.say_once(
                "ccache runs in front of wt-cc, so it will return old objects after the profile "
                "changes. Swap them, as in CC='wt-cc ccache gcc'."
            )
        work = job.Job(call, home, compiler, invoked_as)
        must_succeed |= work.switches.strict
        process.end_like(work.run())
    except Exception as error:  # Whatever goes wrong here, the compiler itself may still work.
        if os.path.exists(compiler.driver):
            (process.fail if must_succeed else process.say)(f"this call is not tuned: {error!r}")

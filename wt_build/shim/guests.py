"""Finds the other compilers that a profile needs, and has one of them build a unit."""

import os
import tempfile

from wt_build.core.call import Call
from wt_build.core.clang_flags import BUILT_IN, is_clang
from wt_build.core.guests import UnfitError, guest_name
from wt_build.core.plan import Driver
from wt_build.shim import plugin
from wt_build.shim.across_units import run_tool
from wt_build.shim.compilers import LAUNCHERS, Compiler, remembered_identity, which


def find_guests(commands: list[str], wanted: list[str]) -> dict[str, Driver]:
    """`commands` come from the settings, so a lock never says what to run. Raises UnfitError."""
    paths = (path for command in commands if os.access(path := which(command, LAUNCHERS), os.X_OK))
    found = {guest_name(identity := remembered_identity(path)): (path, identity) for path in paths}
    guests = {}
    for name in wanted:
        if name not in found:
            there = f" ({', '.join(found)} is)" * bool(found)
            raise UnfitError(f"the profile needs {name}, which is not installed{there}")
        path, identity = found[name]
        try:
            library = BUILT_IN if is_clang(identity) else plugin.locate(path, identity)
        except plugin.UnavailableError as error:
            raise UnfitError(f"the profile needs a plugin for {name}, but {error}") from error
        guests[name] = Driver(path, identity, library)
    return guests


def call_for(guest: Driver, call: Call, compiler: Compiler) -> Call:
    from wt_build.core.guests.translation import translated

    driver = compiler.uncached_driver
    return translated(call, compiler.identity, guest.identity, lambda a: run_tool([driver, *a]))


def objection_to(guest: Driver, call: Call, compiler: Compiler) -> str:
    """With the project's own object in place. Empty if the guest may replace it."""
    from wt_build.core.guests.checking import require_fit

    own = compiler.uncached_driver, compiler.identity
    try:
        with tempfile.TemporaryDirectory(prefix="wt-") as scratch:
            require_fit(call, call.output, own, (guest.path, guest.identity), scratch, run_tool)
    except UnfitError as error:
        return str(error)
    return ""

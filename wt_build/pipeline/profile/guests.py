"""Brings in the compilers that `--try-compiler` names."""

import os
from collections import defaultdict
from dataclasses import replace

from wt_build.build.backends import Replay
from wt_build.build.builder import Builder
from wt_build.build.guests import admit
from wt_build.core.errors import UserError
from wt_build.core.guests import guest_name
from wt_build.core.units import source_of
from wt_build.shim.compilers import LAUNCHERS, which
from wt_build.shim.plugin import UnavailableError
from wt_build.toolchain.detection import SUPPORTED, identity, toolchain_of
from wt_build.toolchain.interface import Toolchain

_MOST_NAMES = 4


def toolchain_named(command: str) -> Toolchain:
    """Raises UserError."""
    path = which(command, LAUNCHERS)
    if not (os.path.isabs(path) and os.path.isfile(path) and os.access(path, os.X_OK)):
        raise UserError(f"--try-compiler {command}: give a command on PATH, or a full path to one.")
    if not (toolchain := toolchain_of(path)):
        raise UserError(f"--try-compiler {command} is {identity(path)}, and not {SUPPORTED}.")
    try:
        toolchain.plugin()
    except UnavailableError as error:
        raise UserError(f"--try-compiler {command} needs the GCC plugin, but {error}.") from error
    return toolchain


def _machine(toolchain: Toolchain) -> str:
    return toolchain.identity.split()[2].partition("-")[0]


def with_guests(builder: Builder, own: Toolchain) -> tuple[Builder, list[str]]:
    """Also gives notes on what they may not build."""
    named = [toolchain_named(command) for command in builder.settings.try_compiler]
    guests = {guest_name(each.identity): each for each in named}
    guests.pop(guest_name(own.identity), None)
    notes = ["--try-compiler names the project's own compiler."] * (len(guests) < len(named))
    replay, coverage = builder.backend, builder.coverage
    if not (coverage and isinstance(replay, Replay)):
        cause = (
            "runs the project's whole build for each trial" if coverage else "changes whole files"
        )
        return builder, [f"No other compiler was tried, since this tuning {cause}."] * bool(guests)
    coverages = {}
    for name, toolchain in guests.items():
        if _machine(toolchain) != _machine(own):
            raise UserError(f"--try-compiler: {toolchain.identity} builds for another machine.")
        reached = {unit: builder.units[unit] for unit in builder.reached}
        replay.guests[name] = guest = admit(builder.workspace, own, toolchain, reached)
        if units := {unit: reached[unit] for unit in guest.calls}:
            trainer = replace(coverage.trainer, toolchain=toolchain, units=units, guest=name)
            coverages[name] = replace(coverage, trainer=trainer)
        by_reason = defaultdict(list)
        for unit, reason in guest.refusals.items():
            by_reason[reason].append(source_of(unit))
        for reason, sources in list(by_reason.items())[:_MOST_NAMES]:
            more = f" and {len(sources) - _MOST_NAMES} more" * (len(sources) > _MOST_NAMES)
            listed = ", ".join(sources[:_MOST_NAMES]) + more
            notes.append(f"{name} was not tried on {listed}, since {reason}.")
    return replace(builder, guests=coverages), notes

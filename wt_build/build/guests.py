"""Another compiler, with the hot units that it may build."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from wt_build.build import recording
from wt_build.build.records import Record
from wt_build.core.call import Call
from wt_build.core.guests import UnfitError
from wt_build.core.guests.checking import require_fit
from wt_build.core.guests.translation import predefined, translated
from wt_build.processes import CORES
from wt_build.sandbox.workspace import Workspace
from wt_build.toolchain.interface import Toolchain

_CXX_LIBRARY = ("__GLIBCXX__", "_GLIBCXX_USE_CXX11_ABI", "_LIBCPP_VERSION", "_LIBCPP_ABI_VERSION")


@dataclass(frozen=True)
class GuestCompiler:
    """`calls` has each unit's compile as it spells it, and `refusals` why a unit has none."""

    toolchain: Toolchain
    calls: dict[str, Call]
    refusals: dict[str, str]


def _call_for(workspace: Workspace, own: Toolchain, guest: Toolchain, record: Record) -> Call | str:
    run = recording.tool_runner(workspace, record, record.seconds, [])

    def library_of(compiler: str, call: Call) -> dict[str, str]:
        is_cxx = "++" in call.sources[0].language
        words = [w for o in call.options if o.name.startswith(("-std", "-D")) for w in o.words]
        language, header = ("c++", "cstdlib") if is_cxx else ("c", "limits.h")
        return predefined(words, language, lambda args: run([compiler, *args]), header)

    try:
        call = translated(
            record.call, own.identity, guest.identity, lambda a: run([record.compiler, *a])
        )
        ours, theirs = library_of(record.compiler, record.call), library_of(guest.path, call)
        versions = [int(each.get("__GLIBC_MINOR__", 0)) for each in (ours, theirs)]
        if versions[1] > versions[0] or any(ours.get(n) != theirs.get(n) for n in _CXX_LIBRARY):
            raise UnfitError("the other compiler has another standard library")
        compilers = (record.compiler, own.identity), (guest.path, guest.identity)
        require_fit(
            call, record.kept_output or "", *compilers, os.fspath(workspace.new_folder()), run
        )
    except UnfitError as error:
        return str(error)
    return call


def admit(
    workspace: Workspace, own: Toolchain, guest: Toolchain, units: dict[str, Record]
) -> GuestCompiler:
    with ThreadPoolExecutor(CORES) as pool:
        answers = pool.map(partial(_call_for, workspace, own, guest), units.values())
    found = dict(zip(units, answers, strict=True))
    calls = {unit: call for unit, call in found.items() if isinstance(call, Call)}
    return GuestCompiler(guest, calls, {u: why for u, why in found.items() if isinstance(why, str)})

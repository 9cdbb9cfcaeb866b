"""Asks the compiler about the hot units, and finds functions and calls to decide on."""

from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from wt_build.build.modules import private_interfaces
from wt_build.build.recording import rerun
from wt_build.build.records import Record
from wt_build.constants import (
    HOT_FUNCTION_SHARE,
    MOST_CLONES,
    MOST_SITES,
    MOST_SURVEYED_UNITS,
)
from wt_build.core import plugin_flags
from wt_build.core.call import Call
from wt_build.core.decisions import function_scope, site_scope
from wt_build.core.graphs import reachable
from wt_build.measure.hotspots import HotSpots
from wt_build.pipeline.profile.target import Target
from wt_build.processes import CORES
from wt_build.sandbox.workspace import Workspace
from wt_build.shim import harvest
from wt_build.toolchain.interface import Survey, Toolchain
from wt_build.toolchain.remarks import parse_remarks


class Site(NamedTuple):
    """`inlined` and `early` are what the compiler did with it under the project's own flags."""

    caller: str
    callee: str
    number: str
    in_loop: bool
    inlined: bool
    early: bool


@dataclass
class NarrowScopes:
    """Scopes, with their share of the time. `sites` has the other choice for each call too."""

    cloned: list[str] = field(default_factory=list)
    functions: dict[str, float] = field(default_factory=dict)
    sites: dict[str, tuple[float, str]] = field(default_factory=dict)


def parse_survey(report: list[list[str]], remarks: str) -> tuple[dict[str, bool], list[Site]]:
    """Whether each function can be cloned, and the calls between them."""
    inlined = {(r.line, r.column): r.early for r in parse_remarks(remarks) if r.inlined}
    functions = {row[1]: len(row) == 2 for row in report if row[0] == "function"}
    sites = []
    for _, name, line, column, depth in (row for row in report if row[0] == "call"):
        if all(map(plugin_flags.is_symbol, parts := name.split(":"))) and len(parts) == 3:
            place = int(line), int(column)
            caller, callee, number = parts
            early = inlined.get(place, False)
            sites.append(Site(caller, callee, number, depth != "0", place in inlined, early))
    return functions, sites


class _CallGraph:
    def __init__(self, sites: list[Site]) -> None:
        self.calls_from: dict[str, list[Site]] = defaultdict(list)
        self.calls_to: dict[str, list[Site]] = defaultdict(list)
        for site in sites:
            self.calls_from[site.caller].append(site)
            self.calls_to[site.callee].append(site)
        in_loops = {site.callee for site in sites if site.in_loop}
        self._repeated = set(reachable(in_loops, lambda n: (s.callee for s in self.calls_from[n])))

    def with_inlined(self, names: Iterable[str]) -> list[str]:
        """The profiler's time in a function is also that of what the compiler inlined into it."""
        return reachable(names, lambda n: (s.callee for s in self.calls_from[n] if s.inlined))

    def _looping_callers(self, name: str) -> list[str]:
        return [s.caller for s in self.calls_to[name] if s.in_loop or s.caller in self._repeated]

    def to_clone(self, hot: list[str]) -> list[str]:
        """Callers in loops are cloned too, so that the CPU is tested outside those loops."""
        callers = reachable(hot, self._looping_callers)
        # What is always inlined early is gone before clones are made.
        names = dict.fromkeys([*hot, *callers, *self.with_inlined(hot)])
        gone = {n for n, calls in self.calls_to.items() if calls and all(s.early for s in calls)}
        return [name for name in names if name in hot or name not in gone]


def _survey(
    workspace: Workspace, toolchain: Toolchain, record: Record, is_confined: bool
) -> Survey:
    def run(args: list[str]) -> tuple[int, bytes]:
        result = rerun(workspace, record, args, 10 + 5 * record.seconds)
        return not result.ok, result.stderr.encode()

    own = [word for word in record.call.without_outputs() if not harvest.is_own_remark_option(word)]
    call = Call([*own, *private_interfaces(workspace, record)], record.cwd)
    return toolchain.survey(call, workspace.new_folder(), run, is_confined)


def survey_units(workspace: Workspace, target: Target, is_confined: bool) -> dict[str, Survey]:
    """Of the hottest few."""
    units = list(target.hot)[:MOST_SURVEYED_UNITS]
    with ThreadPoolExecutor(CORES) as pool:
        survey = partial(_survey, workspace, target.toolchain, is_confined=is_confined)
        surveys = pool.map(survey, (target.units[unit] for unit in units))
    return dict(zip(units, surveys, strict=True))


def find_narrow_scopes(surveys: dict[str, Survey], spots: HotSpots) -> NarrowScopes:
    scopes, total = NarrowScopes(), spots.weights.total()
    for unit, survey in surveys.items():
        functions, sites = parse_survey(survey.report, survey.remarks)
        shares = {name: spots.weights[unit, name] / total for name in spots.functions_of(unit)}
        hot = [n for n, share in shares.items() if share >= HOT_FUNCTION_SHARE and n in functions]
        graph = _CallGraph(sites)
        cloned = [name for name in graph.to_clone(hot) if functions.get(name)][:MOST_CLONES]
        scopes.cloned += [function_scope(unit, name) for name in cloned]
        # One busy function is served by its unit's options.
        if len(hot) > 1:
            scopes.functions |= {function_scope(unit, name): shares[name] for name in hot}
        for name in hot:
            for site in (s for n in graph.with_inlined([name]) for s in graph.calls_from[n]):
                # A hot callee left out of line is the likelier gain; a large inlined one may
                # crowd its caller's registers.
                out_of_line = min(shares[name], shares.get(site.callee, 0))
                worth = shares[name] / 8 if site.inlined else out_of_line
                if worth and site.caller != site.callee and not site.early:
                    choice = "off" if site.inlined else "on"
                    scopes.sites[site_scope(unit, *site[:3])] = worth * (1 + site.in_loop), choice
    best = sorted(scopes.sites.items(), key=lambda pair: -pair[1][0])
    scopes.sites = dict(best[:MOST_SITES])
    return scopes

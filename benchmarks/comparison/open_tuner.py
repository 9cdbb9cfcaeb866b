"""OpenTuner's default ensemble, in the space of its GCC example or in WarmTuner's."""

import contextlib
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any
from urllib.parse import quote_plus, unquote_plus

import opentuner
from harness import RESULTS
from opentuner.api import TuningRunManager
from opentuner.measurement.interface import DefaultMeasurementInterface
from opentuner.resultsdb.models import Result
from opentuner.search import manipulator as parameters

from comparison.arena import Arena
from comparison.entries import Choice
from comparison.gcc_options import negated, options_of
from wt_build.core.decisions import PROGRAM, Decision
from wt_build.pipeline.profile.space import look_over
from wt_build.sandbox.runners import CORES
from wt_build.settings import Settings

type Configuration = dict[str, Any]
_DEFAULT = "default"
# Under these nearly every sample would fail to build or run. The example has such a list too.
_BROKEN = (
    "-fpack-struct", "-fshort-enums", "-fshort-wchar", "-freg-struct-return", "-flive-patching",
    "-funit-at-a-time", "-fsave-optimization-record", "-fopt-info", "-fstack-check",
    "lto-", "analyzer-", "asan-", "hwasan-", "tsan-", "ggc-", "hash-table-", "min-nondebug-",
    "l1-cache-line-size", "constructive-", "destructive-", "stack-clash-", "openacc-",
)  # fmt: skip


def _tune(
    arena: Arena, space: list[Any], seed: Configuration, spell: Callable[[Configuration], Choice]
) -> None:
    options = ["--database", "sqlite://", "--no-dups", "--quiet", "--parallelism", str(CORES)]
    args = opentuner.default_argparser().parse_args(options)
    manipulator = parameters.ConfigurationManipulator(space)
    interface = DefaultMeasurementInterface(args=args, manipulator=manipulator)
    interface.seed_configurations = lambda: [seed]
    with contextlib.chdir(RESULTS):  # For its log.
        manager = TuningRunManager(interface, args)
    while arena.budget.left > 0:
        wanted = manager.get_desired_results()
        times = arena.measure([spell(request.configuration.data) for request in wanted], 1)
        for request, time in zip(wanted, times, strict=True):
            state = "OK" if time < math.inf else "ERROR"
            manager.report_result(request, Result(state=state, time=time))


def in_its_own_space(arena: Arena) -> None:
    """Any level, each optimiser on, off or left alone, and parameters within 4x of the default."""
    known = options_of(arena.compiler)
    flags = [flag for flag in known["optimisers"] if not flag.startswith(_BROKEN)]
    space = [parameters.IntegerParameter("-O", 0, 3)]
    space += [parameters.EnumParameter(flag, [flag, negated(flag), _DEFAULT]) for flag in flags]
    defaults = {}
    for name, (least, most, default) in known["parameters"].items():
        low, high = max(least, default // 4), min(most, 4 * max(default, 1))
        if low <= default <= high and low < high and not name.startswith(_BROKEN):
            kind = parameters.LogIntegerParameter if high > 128 else parameters.IntegerParameter
            space.append(kind(name, low, high))
            defaults[name] = default

    def spell(chosen: Configuration) -> Choice:
        words = [f"-O{chosen['-O']}", *(chosen[f] for f in flags if chosen[f] != _DEFAULT)]
        words += [f"--param={n}={chosen[n]}" for n in defaults if chosen[n] != defaults[n]]
        return Choice(" ".join(words))

    _tune(arena, space, {"-O": 3} | dict.fromkeys(flags, _DEFAULT) | defaults, spell)


def in_our_space(arena: Arena, recipe: str) -> None:
    """That of `--cpu native`, since the `recipe` that seeds it may use this CPU."""
    ours = look_over(replace(arena.session, settings=Settings(cpu="native")), arena.target).space
    everything = ours.recipe({"lto": "on", "pgo": "on"}) | ours.instruction_sets[0]
    # OpenTuner would take a slash in a name for a step into a nested configuration.
    values = {
        f"{quote_plus(scope)} {name}": listed
        for scope in ours.shares
        for name, listed in ours.moves(everything, scope).items()
    }
    values |= {f"{PROGRAM} {n}": ours.values[PROGRAM].get(n, []) for n in ("level", "lto", "pgo")}
    space = [parameters.EnumParameter(key, [_DEFAULT, *listed]) for key, listed in values.items()]
    space.append(parameters.EnumParameter("cpu", list(range(len(ours.instruction_sets) + 1))))

    def spell(chosen: Configuration) -> Choice:
        keys = (key for key in values if chosen[key] != _DEFAULT)
        made = {Decision(*map(unquote_plus, key.split()), chosen[key]) for key in keys}
        made |= [frozenset(), *ours.instruction_sets][chosen["cpu"]]
        return Choice.of(made)

    level, *parts = recipe.split()
    seed = {f"{PROGRAM} {part.lower()}": "on" for part in parts if part != "native"}
    seed |= {f"{PROGRAM} level": level[-1], "cpu": int("native" in parts)}
    _tune(arena, space, dict.fromkeys(values, _DEFAULT) | seed, spell)

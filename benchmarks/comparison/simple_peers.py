"""Random search over the paper's flags, and GroupTuner. Both start from -O3."""

import math
import random
from pathlib import Path

from comparison.arena import Arena
from comparison.entries import Choice
from comparison.gcc_options import negated, options_of
from wt_build import learn
from wt_build.sandbox.runners import CORES
from wt_build.toolchain.gcc import queries

_POOL = 10
type Switches = dict[str, bool]


def _groups(file: Path, arena: Arena) -> list[list[str]]:
    """Less the flags that this compiler refuses."""
    accepted = options_of(arena.compiler)["switches"]
    lines = file.read_text().splitlines()[1:]
    return [kept for line in lines if (kept := [f for f in line.split() if f in accepted])]


def _choice(switches: Switches) -> Choice:
    return Choice(" ".join(["-O3", *(f if on else negated(f) for f, on in switches.items())]))


def random_search(arena: Arena, chance: random.Random) -> None:
    flags = [flag for (flag,) in _groups(Path(learn.__file__).with_name("paper_flags.txt"), arena)]
    while True:
        drawn = [{flag: chance.random() < 0.5 for flag in flags} for _ in range(CORES)]
        arena.measure(list(map(_choice, drawn)), 3)


def accepts_worse(time: float, worst: float, progress: float, chance: random.Random) -> bool:
    temperature = 1000 ** (1 - progress)
    return chance.random() < math.exp(-(time - worst) / worst / (5e-5 * temperature))


def group_tuner(arena: Arena, chance: random.Random) -> None:
    groups = _groups(Path(__file__).with_name("grouptuner_groups.txt"), arena)
    at_o3 = queries.defaults(arena.compiler, ("-O3",))

    def mutated(parent: Switches) -> Switches:
        flipped = (flag for flag in chance.choice(groups) if chance.random() < 0.5)
        return parent | {f: not parent.get(f, at_o3.get(f[2:]) == "on") for f in flipped}

    pool: list[tuple[float, Switches]] = [(arena.reference, {})]
    # One line of mutants for each core. Those whose code was timed before mutate again.
    unfinished: list[Switches] = []
    while True:
        starts = [chance.choice(pool)[1] if len(pool) == _POOL else {} for _ in range(CORES)]
        mutants = [mutated(parent) for parent in [*unfinished, *starts][:CORES]]
        results = list(zip(arena.measure(list(map(_choice, mutants)), 5, -1), mutants, strict=True))
        unfinished = [mutant for time, mutant in results if time < 0]
        for time, mutant in (result for result in results if 0 < result[0] < math.inf):
            pool.sort(key=lambda member: member[0])
            worst, progress = pool[-1][0], arena.budget.spent / arena.budget.seconds
            if len(pool) < _POOL:
                pool.append((time, mutant))
            elif time < worst or accepts_worse(time, worst, progress, chance):
                pool[-1] = time, mutant

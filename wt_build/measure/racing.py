"""Times variants against each other in shuffled rounds, and spends runs where they decide."""

import math
import random
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import cast

from scipy.stats import median_abs_deviation

from wt_build.measure.score import Score
from wt_build.measure.statistics import Speedup, centre, log_ratios, speedup
from wt_build.project.variant import TrialError, Variant

# A smaller edge than this is not worth a flag.
LEAST_EDGE = 1.003
_MAX_DUEL_ROUNDS = 40


@dataclass
class Race:
    """`times` are costs by the objective. Round k of each was run at about the same moment."""

    times: dict[Variant, list[float]]
    failures: dict[Variant, TrialError] = field(default_factory=dict)

    def speedup(self, reference: Variant, contender: Variant) -> Speedup:
        return speedup(self.times[reference], self.times[contender])

    def _scores(self, variant: Variant) -> list[Score]:
        return cast(list[Score], self.times[variant])

    def seconds(self, variant: Variant) -> list[float]:
        return [score.seconds for score in self._scores(variant)]

    def speedups_by_command(self, reference: Variant, contender: Variant) -> dict[int, Speedup]:
        """By their place in the workload."""
        columns = (
            zip(*(s.parts for s in self._scores(v)), strict=True) for v in (reference, contender)
        )
        pairs = enumerate(zip(*columns, strict=True))
        return {number: speedup(*pair) for number, pair in pairs if all(pair[0])}

    def edge(self, reference: Variant, contender: Variant) -> float:
        return centre(log_ratios(self.times[reference], self.times[contender]))


class Racer:
    def __init__(self, run: Callable[[Variant], float], seed: int) -> None:
        """`run` gives a variant's time, or raises TrialError."""
        self._run = run
        self._random = random.Random(seed)
        self._steps: deque[float] = deque(maxlen=200)

    @property
    def noise(self) -> float:
        """The spread of the log ratio of two runs of the same code, as seen lately."""
        if len(self._steps) < 5:
            return 0.04
        return max(0.003, float(median_abs_deviation(self._steps, scale="normal")))

    def round(self, race: Race, variants: Sequence[Variant]) -> None:
        for variant in self._random.sample(variants, len(variants)):
            if variant in race.failures:
                continue
            try:
                race.times[variant].append(self._run(variant))
            except TrialError as error:
                race.failures[variant] = error
            else:
                self._steps += log_ratios(race.times[variant][-2:-1], race.times[variant][-1:])

    def heats(
        self, baseline: Variant, leader: Variant, contenders: list[Variant], until: float
    ) -> Race:
        """Everyone runs once, the baseline too. Then only those who may beat the leader."""
        race = Race({variant: [] for variant in (baseline, leader, *contenders)})
        self.round(race, list(race.times))
        alive = contenders
        for rounds, places in enumerate((8, 5, 4, 3, 2, 2), start=1):
            if leader in race.failures:
                break
            edges = {v: race.edge(leader, v) for v in alive if v not in race.failures}
            doubt = self.noise / math.sqrt(rounds) * (2.5 if rounds == 1 else 1)
            hopeful = [v for v, edge in edges.items() if edge + doubt > math.log(LEAST_EDGE)]
            alive = sorted(hopeful, key=lambda variant: -edges[variant])[:places]
            # A clear favourite has its duel to come, where further runs count for more.
            rivals = [v for v in alive[1:] if edges[v] + 2 * doubt > edges[alive[0]]]
            if not alive or (rounds > 1 and (not rivals or time.monotonic() > until)):
                break
            self.round(race, [leader, *alive])
        return race

    def duel(self, leader: Variant, challenger: Variant, until: float) -> Race:
        """Fresh runs, since the challenger was picked for its luck as well as its speed."""
        race = Race({leader: [], challenger: []})
        for rounds in range(1, _MAX_DUEL_ROUNDS + 1):
            self.round(race, [leader, challenger])
            if race.failures:
                break
            edge, error = race.edge(leader, challenger), self.noise / math.sqrt(rounds)
            won = rounds >= 3 and edge > 3 * error + math.log(LEAST_EDGE)
            lost = rounds >= 4 and edge + error / 2 < math.log(LEAST_EDGE)
            if won or lost or (rounds >= 2 and time.monotonic() > until):
                break
        return race

    def is_win(self, race: Race, leader: Variant, challenger: Variant) -> bool:
        if race.failures:
            return leader in race.failures and challenger not in race.failures
        error = self.noise / math.sqrt(len(race.times[challenger]))
        return race.edge(leader, challenger) > max(1.5 * error, math.log(LEAST_EDGE))

    def series(self, variants: list[Variant], fewest: int, most: int, until: float) -> Race:
        """How many rounds are run depends on the clock alone, never on their results."""
        race = Race({variant: [] for variant in variants})
        started = time.monotonic()
        for rounds in range(1, most + 1):
            self.round(race, variants)
            now = time.monotonic()
            if rounds >= fewest and now + (now - started) / rounds > until:
                break
        return race

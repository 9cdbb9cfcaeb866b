"""Times artifacts against each other in shuffled rounds, and spends runs where they decide."""

import math
import random
import statistics
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import cast

from scipy.stats import median_abs_deviation

from wt_build.build.artifact import Artifact, TrialError
from wt_build.constants import (
    ASSUMED_NOISE,
    DECISIVE_LEAD,
    FIRST_ROUND_DOUBT,
    LEAST_LEAD,
    LEAST_NOISE,
    MOST_DUEL_ROUNDS,
    MOST_OPENING_ROUNDS,
    SURVIVORS,
    WINNING_LEAD,
)
from wt_build.measure.measurement import Measurement
from wt_build.measure.statistics import Speedup, centre, log_ratios, speedup
from wt_build.measure.workload import Workload


@dataclass
class Race:
    """`times` are costs by the objective. Round k of each was run at about the same moment."""

    times: dict[Artifact, list[float]]
    timeouts: dict[Artifact, float] = field(default_factory=dict)
    failures: dict[Artifact, TrialError] = field(default_factory=dict)

    def speedup(self, reference: Artifact, contender: Artifact) -> Speedup:
        return speedup(self.times[reference], self.times[contender])

    def scores(self, artifact: Artifact) -> list[Measurement]:
        return cast(list[Measurement], self.times[artifact])

    def seconds(self, artifact: Artifact) -> list[float]:
        return [score.seconds for score in self.scores(artifact)]

    def speedups_by_part(self, reference: Artifact, contender: Artifact) -> dict[int, Speedup]:
        """By their place in a Measurement."""
        columns = (
            zip(*(s.parts for s in self.scores(v)), strict=True) for v in (reference, contender)
        )
        pairs = enumerate(zip(*columns, strict=True))
        return {number: speedup(*pair) for number, pair in pairs if all(pair[0])}

    def log_ratio(self, reference: Artifact, contender: Artifact) -> float:
        return centre(log_ratios(self.times[reference], self.times[contender]))


class Racer:
    def __init__(
        self,
        run: Callable[[Artifact, float], float],
        seed: int,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        """`run` takes an artifact and a timeout. It gives a cost, or raises TrialError."""
        self._run = run
        self._clock = clock
        self._random = random.Random(seed)
        self._steps: deque[float] = deque(maxlen=200)

    @classmethod
    def of(cls, workload: Workload, baseline: Artifact, seed: int) -> Racer:
        def run(artifact: Artifact, timeout: float) -> float:
            if artifact.files is baseline.files:
                return workload.require_steady(artifact)
            return workload.measure(artifact, timeout)

        return cls(run, seed)

    @property
    def noise(self) -> float:
        """The spread of the log ratio of two runs of the same code, as seen lately."""
        if len(self._steps) < 5:
            return ASSUMED_NOISE
        return max(LEAST_NOISE, float(median_abs_deviation(self._steps, scale="normal")))

    @property
    def noise_with_outliers(self) -> float:
        """On a busy machine, so many runs are far off that they set an interval's width."""
        return max(self.noise, statistics.pstdev(self._steps or [0.0]))

    def standard_error(self, rounds: int) -> float:
        """Of a log ratio from this many rounds."""
        return self.noise / math.sqrt(rounds)

    def _round(self, race: Race, artifacts: Sequence[Artifact]) -> None:
        for artifact in self._random.sample(artifacts, len(artifacts)):
            if artifact in race.failures:
                continue
            times = race.times[artifact]
            try:
                times.append(self._run(artifact, race.timeouts.get(artifact, math.inf)))
            except TrialError as error:
                race.failures[artifact] = error
            else:
                self._steps += log_ratios(times[-2:-1], times[-1:])

    def successive_halving(
        self,
        anchor: Artifact,
        incumbent: Artifact,
        timeouts: dict[Artifact, float],
        until: float,
        opening_seconds: float = 0.0,
    ) -> Race:
        """All run once, or for as many rounds as fit `opening_seconds`. Then those that may win."""
        alive = list(timeouts)
        race = self.series(
            [*dict.fromkeys([anchor, incumbent, *alive])],
            1,
            MOST_OPENING_ROUNDS,
            self._clock() + opening_seconds,
            timeouts,
        )
        for rounds, places in enumerate(SURVIVORS, start=max(map(len, race.times.values()))):
            if incumbent in race.failures:
                break
            leads = {a: race.log_ratio(incumbent, a) for a in alive if a not in race.failures}
            doubt = self.standard_error(rounds) * (FIRST_ROUND_DOUBT if rounds == 1 else 1)
            hopeful = [a for a, lead in leads.items() if lead + doubt > math.log(LEAST_LEAD)]
            alive = sorted(hopeful, key=lambda artifact: -leads[artifact])[:places]
            # A clear favourite has its duel to come, where further runs count for more.
            close = [a for a in alive[1:] if leads[a] + 2 * doubt > leads[alive[0]]]
            if not alive or (rounds > 1 and (not close or self._clock() > until)):
                break
            self._round(race, [incumbent, *alive])
        return race

    def duel(self, incumbent: Artifact, challenger: Artifact, until: float) -> Race:
        """Fresh runs, since the challenger was picked for its luck as well as its speed."""
        race = Race({incumbent: [], challenger: []})
        for rounds in range(1, MOST_DUEL_ROUNDS + 1):
            self._round(race, [incumbent, challenger])
            if race.failures:
                break
            lead = race.log_ratio(incumbent, challenger) - math.log(LEAST_LEAD)
            error = self.standard_error(rounds)
            won = rounds >= 3 and lead > DECISIVE_LEAD * error
            lost = rounds >= 4 and lead < -error / 2
            if won or lost or (rounds >= 2 and self._clock() > until):
                break
        return race

    def is_win(self, race: Race, incumbent: Artifact, challenger: Artifact) -> bool:
        if race.failures:
            return challenger not in race.failures
        error = self.standard_error(len(race.times[challenger]))
        least = max(WINNING_LEAD * error, math.log(LEAST_LEAD))
        return race.log_ratio(incumbent, challenger) > least

    def series(
        self,
        artifacts: list[Artifact],
        fewest: int,
        most: int,
        until: float,
        timeouts: dict[Artifact, float] | None = None,
    ) -> Race:
        """How many rounds are run depends on the clock alone, never on their results."""
        race = Race({artifact: [] for artifact in artifacts}, timeouts or {})
        started = self._clock()
        for rounds in range(1, most + 1):
            self._round(race, artifacts)
            now = self._clock()
            if rounds >= fewest and now + (now - started) / rounds > until:
                break
        return race

"""Which functions the workload ran, and so may be changed."""

from bisect import bisect_left
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import accumulate

from wt_build.build.artifact import SHORTAGE, TrialError
from wt_build.build.training import Counters, Trainer
from wt_build.constants import ALWAYS_TUNED_FUNCTIONS, TUNED_COUNTS_SHARE
from wt_build.core.decisions import BASELINE


def _worth_tuning(counts: Mapping[str, int], sampled: list[str]) -> list[str]:
    """In a huge unit most functions that ran hardly did, yet each trial would compile them."""
    ranked = sorted(counts, key=lambda name: (-counts[name], name))
    sums = list(accumulate(counts[name] for name in ranked))
    needed = bisect_left(sums, TUNED_COUNTS_SHARE * sums[-1]) + 1 if sums else 0
    kept = {*ranked[: max(needed, ALWAYS_TUNED_FUNCTIONS)], *sampled}
    return [name for name in ranked if name in kept]


@dataclass(frozen=True)
class Coverage:
    """One training run, with the project's own flags, serves every candidate."""

    trainer: Trainer
    # The functions of each unit that the profiler saw.
    sampled: Mapping[str, list[str]]
    # A link sends their callers elsewhere, so they stay where they are.
    redirected: set[str]
    links: list[str]

    def counters(self, units: Collection[str]) -> dict[str, Counters]:
        """Raises TrialError."""
        return self.trainer.data_for(BASELINE, {*self.sampled, *units}, set())

    def counters_if_any(self, units: Collection[str]) -> dict[str, Counters]:
        try:
            return self.counters(units)
        except TrialError as error:
            if error.reason == SHORTAGE:
                raise
            return {}

    def facts(self, unit: str, counters: Counters | None) -> dict[str, str]:
        """A program that leaves no counts, as after SIGKILL, has only samples to go by."""
        counted = counters.by_function if counters else {}
        sampled = self.sampled.get(unit, [])
        chosen = _worth_tuning(counted, sampled) or sampled
        names = {name.partition(".")[0] for name in chosen}
        ran = ",".join(sorted(names - self.redirected))
        return {"ran": ran} | ({} if counted else {"sampled": "yes"})

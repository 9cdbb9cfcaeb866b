"""Which functions the workload ran, and so may be changed."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from wt_build.build.artifact import SHORTAGE, TrialError
from wt_build.build.training import Counters, Trainer
from wt_build.core.decisions import BASELINE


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
        names = {name.partition(".")[0] for name in list(counted) or self.sampled.get(unit, [])}
        ran = ",".join(sorted(names - self.redirected))
        return {"ran": ran} | ({} if counted else {"sampled": "yes"})

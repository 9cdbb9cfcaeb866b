"""Finds the functions and units in which the workload spends its time."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from wt_build.build.records import Record
from wt_build.constants import (
    COVERED_SHARE,
    LEAST_REACHED_SHARE,
    LEAST_UNIT_SHARE,
    MOST_HOT_UNITS,
    MOST_REACHED_UNITS,
    REACHED_SHARE,
)
from wt_build.measure.profiler import Samples, seconds_of_sample
from wt_build.measure.workload import Workload
from wt_build.toolchain.symbols import defined_functions, sized_symbols


@dataclass(frozen=True)
class HotSpots:
    """`weights` is keyed by unit and function. `own_share` is their part of the run time."""

    weights: Counter[tuple[str, str]]
    method: str
    own_share: float = 1.0
    busiest_other_binary: str = ""

    @property
    def unit_shares(self) -> dict[str, float]:
        totals: Counter[str] = Counter()
        for (unit, _), weight in self.weights.items():
            totals[unit] += weight
        return {unit: weight / totals.total() for unit, weight in totals.most_common()}

    def functions_of(self, unit: str) -> list[str]:
        return [name for (owner, name), _ in self.weights.most_common() if owner == unit]

    def _busiest(
        self, allowed: set[str], covered: float, least: float, most: int
    ) -> dict[str, float]:
        hot: dict[str, float] = {}
        for unit, share in self.unit_shares.items():
            enough = sum(hot.values()) >= covered or len(hot) == most
            if unit in allowed and not enough and share >= least / (1 if hot else 4):
                hot[unit] = share
        return hot

    def hot_units(self, allowed: set[str]) -> dict[str, float]:
        return self._busiest(allowed, COVERED_SHARE, LEAST_UNIT_SHARE, MOST_HOT_UNITS)

    def reached_units(self, allowed: set[str]) -> dict[str, float]:
        return self._busiest(allowed, REACHED_SHARE, LEAST_REACHED_SHARE, MOST_REACHED_UNITS)


def attribute(
    samples: Samples,
    linked: dict[Path, list[Record]],
    compiles: list[Record],
    workload: Workload,
) -> HotSpots | None:
    """Credits each sample to the unit that defines its function. None if most have no owner."""
    functions = defined_functions([Path(record.kept_output or "") for record in compiles])
    owners: dict[str, list[Record]] = {}
    for record in compiles:
        for name in functions[Path(record.kept_output or "")]:
            owners.setdefault(name, []).append(record)
    weights: Counter[tuple[str, str]] = Counter()
    members = {product: set(records) for product, records in linked.items()}
    present = {product: sized_symbols(product) for product in linked}
    own = {key: count for key, count in samples.items() if key[1] in linked}
    for (symbol, product), count in own.items():
        defining = owners.get(symbol, [])
        defining = [record for record in defining if record in members[product]] or defining
        # The linker may have left out an archive's member. Other namesakes share the samples.
        sized = ((r, functions[Path(r.kept_output or "")][symbol]) for r in defining)
        defining = [r for r, size in sized if (symbol, size) in present[product]] or defining
        for record in defining:
            weights[record.unit, symbol.partition(".")[0]] += -(-count // len(defining))
    share = sum(own.values()) * seconds_of_sample(workload) / workload.usual_seconds
    if share > 0.05 and weights.total() < sum(own.values()) / 4:
        return None
    binaries: Counter[str] = Counter()
    for (_, binary), count in samples.items():
        binaries[str(binary)] += count if binary not in linked else 0
    return HotSpots(weights, "perf", min(share, 1.0), binaries.most_common(1)[0][0])


def by_size(compiles: list[Record]) -> HotSpots:
    """Where size is the objective, the largest functions are the hot ones."""
    functions = defined_functions([Path(record.kept_output or "") for record in compiles])
    weights: Counter[tuple[str, str]] = Counter()
    for record in compiles:
        for name, size in functions[Path(record.kept_output or "")].items():
            weights[record.unit, name.partition(".")[0]] += size or 1
    # An LTO object may show no function.
    return HotSpots(weights or Counter((record.unit, "main") for record in compiles), "code size")

"""Runs each variant of the tuner on held-out workloads. Results are kept, so it resumes."""

import itertools
import multiprocessing
import random
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from wt_build.core.errors import UserError
from wt_build.core.files import write_whole
from wt_build.core.units import file_checksum
from wt_build.learn.experiment import Outcome, Variation, run_experiment
from wt_build.learn.pretraining import Training, pretrain
from wt_build.learn.records import RecordFolder, project_of
from wt_build.measure.budget import Budget
from wt_build.pipeline.search.cluster import machine_lock
from wt_build.pretrained.checkpoint import save_policy
from wt_build.pretrained.header import read_header
from wt_build.search.context import digest
from wt_build.search.grpo import Hyperparameters

POLICY, UNTRAINED = "policy", "no-pretraining"
_ONLINE = {
    POLICY: Hyperparameters(),
    "reinforce": Hyperparameters(algorithm="reinforce"),
    "ppo": Hyperparameters(algorithm="ppo"),
    "groups-of-4": Hyperparameters(group_size=4),
    "groups-of-16": Hyperparameters(group_size=16),
    "frozen": Hyperparameters(step_size=0),
}
RETRAINED: dict[str, Callable[[Training], Training]] = {
    "no-embedding": lambda training: replace(training, encoder=""),
    "random-records": lambda training: replace(training, samplers=("random",), weighting="equal"),
    "tuner-records": lambda training: replace(training, samplers=("tuner",)),
}
VARIANTS = (*_ONLINE, UNTRAINED, *RETRAINED, "paper-flags")
# By variant, then workload and seed.
type Outcomes = dict[str, dict[tuple[str, int], Outcome]]


@dataclass
class Evaluation:
    checkpoint: Path
    records: RecordFolder | None
    budget: float
    top: Path

    def __post_init__(self) -> None:
        self._header = read_header(self.checkpoint)
        self._folder = self.top / f"{file_checksum(str(self.checkpoint))}-{self.budget:g}s"

    def _variation(self, name: str) -> Variation:
        if name in _ONLINE:
            return Variation(self.checkpoint, _ONLINE[name])
        if name not in RETRAINED:
            return Variation(None, paper_flags=name != UNTRAINED)
        if not self.records:
            raise UserError(f"{name} needs --records, to train that policy from.")
        path = self._folder / f"{name}.safetensors"
        if not path.exists():
            projects = self._header.projects
            same = [b for b in self.records.batches() if project_of(b.workload) in projects]
            training = RETRAINED[name](Training(self._header.encoder))
            save_policy(*pretrain(same, self.records, training), path)
        return Variation(path)

    def _outcome(self, workload: str, folder: Path, seed: int, name: str) -> Outcome:
        path = self._folder / f"{name}.{digest(workload)}.{seed}.json"
        if not path.exists():
            variation, spawning = self._variation(name), multiprocessing.get_context("spawn")
            # A new process each time, so that imports and the encoder cost what they cost a user.
            with machine_lock(), ProcessPoolExecutor(1, spawning) as process:
                budget = Budget(self.budget, time.monotonic())
                arguments = folder, variation, seed, budget, self._header.sources
                outcome = process.submit(run_experiment, *arguments).result()
            write_whole(str(path), msgspec.json.encode(outcome))
        return msgspec.json.decode(path.read_bytes(), type=Outcome)

    def run(
        self,
        workloads: dict[str, Path],
        variants: list[str],
        seeds: int,
        say: Callable[[str], None],
    ) -> Outcomes:
        self._folder.mkdir(parents=True, exist_ok=True)
        for name in variants:
            self._variation(name)  # What cannot be trained is refused before any time is spent.
        outcomes: Outcomes = {name: {} for name in variants}
        left_out = {name for name in workloads if project_of(name) in self._header.projects}
        for workload in sorted(left_out):
            say(f"{workload} is left out: the policy was trained on its project")
        for seed, (workload, folder) in itertools.product(range(seeds), workloads.items()):
            # Shuffled, so that a machine that slows down over time favours no variant.
            for name in random.Random(f"{workload} {seed}").sample(variants, len(variants)):
                if workload in left_out:
                    break
                try:
                    found = self._outcome(workload, folder, seed, name)
                except UserError as error:
                    left_out.add(workload)
                    say(f"{workload} is left out: {error}")
                else:
                    outcomes[name][workload, seed] = found
                    say(
                        f"{workload}, seed {seed}, {name}: {found.early:.3f} then {found.final:.3f}"
                    )
        if left_out == workloads.keys():
            raise UserError("no held-out workload is left. Train with --hold-out, or give others.")
        return {
            name: {key: outcome for key, outcome in found.items() if key[0] not in left_out}
            for name, found in outcomes.items()
        }

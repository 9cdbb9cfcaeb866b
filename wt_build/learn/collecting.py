"""Collects batches of records round by round, here or on a cluster, and resumes where it ended."""

import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from wt_build.core.errors import UserError
from wt_build.learn.records import Batch, RecordFolder
from wt_build.learn.sampling import Job, measure_batch
from wt_build.pipeline.profile.context import read_excerpts
from wt_build.pipeline.search.cluster import Bundle, machine_lock, send
from wt_build.search.context import digest
from wt_build.settings import load_settings

# A batch with its hot code, or why there is none.
type Outcome = tuple[Batch, str] | str


def _measure(folder: Path, job: Job) -> Outcome:
    try:
        with machine_lock():
            return measure_batch(folder, job)
    except UserError as error:
        return str(error)


def _measure_on_worker(bundle: Bundle, job: Job) -> Outcome:
    with bundle.unpacked() as folder:
        return _measure(folder, job)


def _on_cluster(
    client: Any, folders: dict[str, Path], jobs: list[Job]
) -> Iterator[tuple[Job, Outcome]]:
    """The scheduler gives a lost worker's job to another, so no batch goes missing."""
    from distributed import KilledWorker, as_completed

    running = {}
    for job in jobs:
        folder = folders[job.workload]
        try:
            bundle = send(client, Bundle.of(folder, load_settings(folder)))
        except UserError as error:
            yield job, str(error)
        else:
            running[client.submit(_measure_on_worker, bundle, job, pure=False)] = job
    for done in as_completed(running, loop=client.loop):
        try:
            yield running[done], done.result()
        except (KilledWorker, UserError, ImportError, OSError) as error:
            yield running[done], f"it failed on the cluster: {error}"


def collect(
    workloads: dict[str, Path],
    store: RecordFolder,
    count: int,
    template: Job,
    client: Any,
    say: Callable[[str], None],
) -> dict[str, str]:
    """Until every workload has a batch and there are `count` records. Returns what failed."""
    stored = store.batches()
    total = sum(len(batch.records) for batch in stored)
    done = {(batch.workload, batch.number) for batch in stored}
    for batch in stored:
        if batch.workload in workloads and store.code(batch.code_digest) is None:
            code = read_excerpts(workloads[batch.workload], batch.excerpts)
            if digest(code) == batch.code_digest:
                store.keep_code(code)
    failed: dict[str, str] = {}
    for number in itertools.count():
        if (number and total >= count) or failed.keys() == workloads.keys():
            break
        open_names = (n for n in workloads if n not in failed and (n, number) not in done)
        jobs = [template._replace(workload=name, number=number) for name in open_names]
        here = ((job, _measure(workloads[job.workload], job)) for job in jobs)
        for job, outcome in _on_cluster(client, workloads, jobs) if client else here:
            if isinstance(outcome, str):
                failed[job.workload] = outcome
                say(f"{job.workload} is left out: {outcome}")
                continue
            batch, code = outcome
            store.keep_code(code)
            store.add(batch)
            total += len(batch.records)
            say(f"{job.workload}: {len(batch.records)} records, {total} in all")
            if number and total >= count and not client:
                break
    return failed

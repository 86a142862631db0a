"""Giving each job a prediction or a failure. Every fit of a benchmark goes through here."""

import functools
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from loky import cpu_count

from uqbench.data.dataset import Dataset
from uqbench.execution.cluster import ClusterPool
from uqbench.execution.devices import choose_device, gpus
from uqbench.execution.fingerprint import fingerprint
from uqbench.execution.job import Job, Outcome
from uqbench.execution.pool import Batch, Pool
from uqbench.execution.store import Store, cache_folder, job_key
from uqbench.execution.task import Parcel
from uqbench.plugins.records import Method

MOST_WORKERS = 8  # by default: each holds a framework, of up to 1 GB
LARGEST_BATCH = 25  # cells: what an interrupt can lose, and a step of the progress bar
LARGEST_GPU_BATCH = 200
BATCH_VALUES = 20_000_000  # training values sent to a worker at once


class Evaluator:
    """Keeps its workers warm between calls of `evaluate`. Use it in a `with` block."""

    def __init__(
        self,
        *,
        jobs: int | None = None,
        scheduler: Any = None,
        timeout: float | None = None,
        cache: bool = True,
        progress: bool = False,
    ) -> None:
        size = jobs or min(cpu_count(), MOST_WORKERS)
        self._pool = Pool(size, timeout) if scheduler is None else ClusterPool(scheduler, timeout)
        self._cache = Store(cache_folder()) if cache else None
        self._stores = [self._cache] if self._cache else []
        self.progress = progress
        self._fingerprints = functools.cache(fingerprint)
        self._parcels: dict[Method, Parcel] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._pool.close()

    def attach(self, log: Callable[[bytes], None], earlier: Store | None) -> None:
        """Give the workers' output to `log`, and look in `earlier` for what the cache lacks."""
        self._pool.log = log
        self._stores += [earlier] if earlier else []

    def device_for(
        self,
        method: Method,
        asked: str,
        params: Mapping[str, Any],
        fits: Sequence[Dataset],
        plugin_file: Path | None,
    ) -> str:
        """The device that these fits will really use when the user asks for `asked`."""
        pool, parcel = self._pool, self._parcel(method, plugin_file)
        return choose_device(
            method, asked, params, fits, pool.present, lambda d: pool.sees_device(method, parcel, d)
        )

    def evaluate(self, jobs: Sequence[Job]) -> Iterator[tuple[int, Outcome]]:
        """The position and outcome of each job, as it finishes. Equal jobs are fitted once."""
        positions: dict[str, list[int]] = defaultdict(list)
        for position, job in enumerate(jobs):
            self._parcel(job.method, job.plugin_file)
            positions[job_key(job, self._fingerprints(job.method).digest)].append(position)
        for outcome in self._outcomes({jobs[at[0]]: key for key, at in positions.items()}):
            for position in positions[outcome.key]:
                yield position, outcome

    def _outcomes(self, keys: dict[Job, str]) -> Iterator[Outcome]:
        missing = []
        for job, key in keys.items():
            if hit := next(filter(None, (store.get(key) for store in self._stores)), None):
                yield hit
            else:
                missing.append(job)
        for job, outcome in self._pool.run(self._batches(missing)):
            outcome = replace(outcome, device=job.cell.device, key=keys[job])
            if self._cache:
                self._cache.put(outcome)
            yield outcome

    def _batches(self, jobs: Iterable[Job]) -> list[Batch]:
        groups: dict[Hashable, list[Job]] = defaultdict(list)
        for job in jobs:
            groups[_likeness(job) if job.method.fit_many else job].append(job)
        batches = []
        for group in groups.values():
            first = group[0]
            largest, sharers = LARGEST_BATCH, self._pool.size
            if first.cell.device != "cpu":  # a GPU fits a large stack as fast as a small one
                largest, sharers = LARGEST_GPU_BATCH, min(sharers, len(gpus()) or sharers)
            most = min(largest, max(1, BATCH_VALUES // first.cell.train.x.size))
            parts = min(len(group), max(math.ceil(len(group) / most), sharers // len(groups)))
            parcel = self._parcel(first.method, first.plugin_file)
            batches += [Batch(parcel, group[part::parts]) for part in range(parts)]
        # The largest first, so that no worker is left with a long job at the end.
        return sorted(batches, key=lambda b: -len(b.jobs) * b.jobs[0].cell.train.x.size)

    def _parcel(self, method: Method, plugin_file: Path | None) -> Parcel:
        if method not in self._parcels:
            self._pool.check(method)
            parcel = Parcel.of(method, plugin_file)
            if plugin_file and isinstance(self._pool, ClusterPool):
                files = self._fingerprints(method).files
                local = [
                    f
                    for f in files
                    if not any(
                        p == "site-packages" or p.startswith("uqbench")
                        for p in f.parts[len(plugin_file.parent.parts) : -1]
                    )
                ]
                parcel = Parcel.of(method, plugin_file, {plugin_file, *local})
            self._parcels[method] = parcel
        return self._parcels[method]


def evaluate(
    cells: Sequence[Job],
    *,
    jobs: int | None = None,
    scheduler: Any = None,
    timeout: float | None = None,
    cache: bool = True,
) -> list[Outcome]:
    """The outcome of each job, in order, from the cache or from up to `jobs` worker processes."""
    with Evaluator(jobs=jobs, scheduler=scheduler, timeout=timeout, cache=cache) as evaluator:
        outcomes = dict(evaluator.evaluate(cells))
    return [outcomes[position] for position in range(len(cells))]


def _likeness(job: Job) -> Hashable:
    """What the cells of one batch have in common."""
    cell = job.cell
    shape = [data.replicates.x.shape for data in (cell.train, cell.pretrain) if data]
    return job.method, repr(sorted(cell.params.items())), cell.device, *shape, cell.train.classes

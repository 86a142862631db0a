"""Running batches on warm workers, one framework to a process."""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field, replace
from pathlib import Path
from time import monotonic
from typing import Any

from uqbench.errors import UsageError
from uqbench.execution import task
from uqbench.execution.job import Job, Outcome
from uqbench.execution.task import Parcel
from uqbench.execution.worker import Worker, explain
from uqbench.plugins.records import Method

IMPORT_SECONDS = 600
Family = tuple[str, str]
"""The framework and device that a worker is kept for."""


@dataclass(frozen=True, eq=False)
class Batch:
    """Jobs of one method that are fitted in one call."""

    parcel: Parcel
    jobs: Sequence[Job]

    @property
    def family(self) -> Family:
        return _family(self.jobs[0].method, self.parcel, self.jobs[0].cell.device)


def _family(method: Method, parcel: Parcel, device: str) -> Family:
    return next(iter(method.requires), str(parcel.plugin_file or method.name)), device


@dataclass(eq=False)
class _Slot:
    family: Family
    worker: Worker
    imported: set[Parcel] = field(default_factory=set)


@dataclass(frozen=True, eq=False)
class _Running:
    slot: _Slot
    batch: Batch
    deadline: float


class Pool:
    """At most `size` workers, started when needed and kept until `close`."""

    def __init__(self, size: int, timeout: float | None) -> None:
        self.size, self._timeout = size, timeout
        self.log: Path | None = None
        self._slots: list[_Slot] = []
        self._running: dict[Future[Any], _Running] = {}

    def run(self, batches: Iterable[Batch]) -> Iterator[tuple[Job, Outcome]]:
        """Each job's outcome, as it finishes. A batch that fails is retried one job at a time."""
        waiting: dict[Family, deque[Batch]] = defaultdict(deque)
        for batch in batches:
            waiting[batch.family].append(batch)
        self._fill(waiting)
        while self._running:
            finished: list[tuple[Job, Outcome]] = []
            for batch, outcomes in self._collect():
                for job, outcome in zip(batch.jobs, outcomes, strict=True):
                    if outcome.status != "ok" and len(batch.jobs) > 1:
                        waiting[batch.family].append(replace(batch, jobs=[job]))
                    else:
                        finished.append((job, outcome))
            self._fill(waiting)  # first, so that the workers are busy while the caller is
            yield from finished

    def sees_device(self, method: Method, parcel: Parcel, device: str) -> bool:
        worker = self._slot_for(_family(method, parcel, device)).worker
        try:
            return worker.submit(task.sees_device, parcel, device).result()
        except Exception as error:
            raise UsageError(f"{method.name} cannot use {device}: {explain(error)}") from error

    def close(self) -> None:
        self._running.clear()
        for slot in list(self._slots):
            self._retire(slot)

    def _fill(self, waiting: dict[Family, deque[Batch]]) -> None:
        while len(self._running) < self.size and (families := [f for f in waiting if waiting[f]]):
            warm = {slot.family for slot in self._idle()}
            busy = Counter(running.slot.family for running in self._running.values())
            # A warm worker saves an import. Failing that, start what nobody is working on.
            family = max(families, key=lambda f: (f in warm, -busy[f]))
            self._submit(self._slot_for(family), waiting[family].popleft())

    def _submit(self, slot: _Slot, batch: Batch) -> None:
        future: Future[Any]
        if batch.parcel in slot.imported:
            parts = zip(*((j.cell, j.queries, j.extra_queries) for j in batch.jobs), strict=True)
            future = slot.worker.submit(task.fit_and_predict, batch.parcel, *map(list, parts))
            seconds = (self._timeout or math.inf) * len(batch.jobs)
        else:
            future = slot.worker.submit(task.import_method, batch.parcel)
            seconds = IMPORT_SECONDS
        self._running[future] = _Running(slot, batch, monotonic() + seconds)

    def _collect(self) -> Iterator[tuple[Batch, list[Outcome]]]:
        """Wait until a step ends or a deadline passes, and give the batches that are over."""
        left = min(running.deadline for running in self._running.values()) - monotonic()
        wait(self._running, timeout=min(max(left, 0), 3600), return_when=FIRST_COMPLETED)
        for future, running in list(self._running.items()):
            slot, batch, done = running.slot, running.batch, future.done()
            if not done and monotonic() < running.deadline:
                continue
            del self._running[future]
            importing = batch.parcel not in slot.imported
            if not done:
                step, limit = (
                    ("importing", IMPORT_SECONDS) if importing else ("running", self._timeout)
                )
                failure = Outcome("timeout", message=f"still {step} after {limit:g} s")
            elif error := future.exception():
                failure = Outcome("failed", message=explain(error))
            elif importing:
                slot.imported.add(batch.parcel)
                self._submit(slot, batch)
                continue
            else:
                yield batch, future.result()
                continue
            self._retire(slot)
            yield batch, [failure] * len(batch.jobs)

    def _idle(self) -> list[_Slot]:
        busy = {running.slot for running in self._running.values()}
        return [slot for slot in self._slots if slot not in busy]

    def _slot_for(self, family: Family) -> _Slot:
        for slot in self._idle():
            if slot.family == family:
                return slot
        if len(self._slots) == self.size:
            self._retire(self._idle()[0])
        self._slots.append(_Slot(family, Worker(family[1], self.log)))
        return self._slots[-1]

    def _retire(self, slot: _Slot) -> None:
        self._slots.remove(slot)
        slot.worker.stop()

"""Running batches on warm workers, one framework to a process."""

import math
import os
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from time import monotonic
from typing import Any

import psutil

from uqbench.errors import UsageError
from uqbench.execution import devices, task
from uqbench.execution.job import Job, Outcome
from uqbench.execution.task import Item, Parcel
from uqbench.execution.worker import Worker, explain
from uqbench.plugins.records import Method

IMPORT_SECONDS = 600
MOST_OUTPUT = 50_000_000  # bytes that one step may print
WATCH_SECONDS = 0.1
Family = tuple[str, str]
"""The framework and device that a worker is kept for."""


@dataclass(frozen=True, eq=False)
class Work:
    """A batch as it travels: without its method, which only a worker unpacks."""

    family: Family
    parcel: Parcel
    items: Sequence[Item]

    @staticmethod
    def family_of(method: Method, parcel: Parcel, device: str) -> Family:
        return next(iter(method.requires), str(parcel.plugin_file or method.name)), device


@dataclass(frozen=True, eq=False)
class Batch:
    """Jobs of one method that are fitted in one call."""

    parcel: Parcel
    jobs: Sequence[Job]

    def work(self) -> Work:
        family = Work.family_of(self.jobs[0].method, self.parcel, self.jobs[0].cell.device)
        return Work(
            family, self.parcel, [Item(j.cell, j.queries, j.extra_queries) for j in self.jobs]
        )


@dataclass(eq=False)
class _Slot:
    family: Family
    worker: Worker
    imported: set[Parcel] = field(default_factory=set)


@dataclass(frozen=True, eq=False)
class _Running:
    slot: _Slot
    work: Work
    deadline: float


class Pool:
    """At most `size` workers at work, started when needed, and up to `warm` kept until `close`."""

    present = staticmethod(devices.present)

    def __init__(self, size: int, timeout: float | None, warm: int = 0, first_gpu: int = 0) -> None:
        self.size, self._timeout, self._warm, self._first_gpu = (
            size,
            timeout,
            max(warm, size),
            first_gpu,
        )
        self.log: Callable[[bytes], None] = lambda text: None
        self._slots: list[_Slot] = []
        self._running: dict[Future[Any], _Running] = {}
        self._memory, self._watched = memory_limit(), monotonic()

    def check(self, method: Method) -> None:
        """Local workers have what this process has."""

    def sees_device(self, method: Method, parcel: Parcel, device: str) -> bool:
        return self.probe(Work.family_of(method, parcel, device), parcel)

    def probe(self, family: Family, parcel: Parcel) -> bool:
        try:
            return (
                self._slot_for(family).worker.submit(task.sees_device, parcel, family[1]).result()
            )
        except Exception as error:
            raise UsageError(f"{family[0]} cannot use {family[1]}: {explain(error)}") from error

    def run(self, batches: Sequence[Batch]) -> Iterator[tuple[Job, Outcome]]:
        works = [batch.work() for batch in batches]
        jobs = {
            i: job
            for w, b in zip(works, batches, strict=True)
            for i, job in zip(w.items, b.jobs, strict=True)
        }
        return ((jobs[item], outcome) for item, outcome in self.do(works))

    def do(self, works: Iterable[Work]) -> Iterator[tuple[Item, Outcome]]:
        """Each item's outcome, as it finishes. A batch that fails is retried one item at a time."""
        waiting: dict[Family, deque[Work]] = defaultdict(deque)
        for work in works:
            waiting[work.family].append(work)
        self._fill(waiting)
        while self._running:
            finished: list[tuple[Item, Outcome]] = []
            for work, outcomes in self._collect():
                for item, outcome in zip(work.items, outcomes, strict=True):
                    if outcome.status != "ok" and len(work.items) > 1:
                        waiting[work.family].append(replace(work, items=[item]))
                    else:
                        finished.append((item, outcome))
            self._fill(waiting)  # first, so that the workers are busy while the caller is
            yield from finished

    def close(self) -> None:
        self._running.clear()
        for slot in list(self._slots):
            self._retire(slot)

    def _fill(self, waiting: dict[Family, deque[Work]]) -> None:
        while len(self._running) < self.size and (families := [f for f in waiting if waiting[f]]):
            warm = {slot.family for slot in self._idle()}
            busy = Counter(running.slot.family for running in self._running.values())
            # A warm worker saves an import. Failing that, start what nobody is working on.
            family = max(families, key=lambda f: (f in warm, -busy[f]))
            self._submit(self._slot_for(family), waiting[family].popleft())

    def _submit(self, slot: _Slot, work: Work) -> None:
        future: Future[Any]
        if work.parcel in slot.imported:
            future = slot.worker.submit(task.fit_and_predict, work.parcel, work.items)
            seconds = (self._timeout or math.inf) * len(work.items)
        else:
            future, seconds = slot.worker.submit(task.import_method, work.parcel), IMPORT_SECONDS
        self._running[future] = _Running(slot, work, monotonic() + seconds)

    def _collect(self) -> Iterator[tuple[Work, list[Outcome]]]:
        """Wait a moment, and give the batches that have ended or must be ended."""
        wait(self._running, timeout=WATCH_SECONDS, return_when=FIRST_COMPLETED)
        greediest = self._greediest()
        for future, running in list(self._running.items()):
            slot, work, done = running.slot, running.work, future.done()
            importing = work.parcel not in slot.imported
            failure = None
            if slot.worker.output_size() > MOST_OUTPUT:
                failure = Outcome(
                    "failed", message=f"it flooded its output with over {MOST_OUTPUT // 10**6} MB"
                )
            elif done:
                error = future.exception()
                failure = Outcome("failed", message=explain(error)) if error else None
            elif slot is greediest:
                failure = Outcome(
                    "failed",
                    message=f"it ran out of memory, past {self._memory / 1e9:.3g} GB",
                )
            elif monotonic() > running.deadline:
                step, limit = (
                    ("importing", IMPORT_SECONDS) if importing else ("running", self._timeout)
                )
                failure = Outcome("timeout", message=f"timed out: still {step} after {limit:g} s")
            else:
                continue
            del self._running[future]
            self.log(slot.worker.take_output())
            if failure:
                self._retire(slot)
                yield work, [failure] * len(work.items)
            elif importing:
                slot.imported.add(work.parcel)
                self._submit(slot, work)
            else:
                yield work, future.result()

    def _greediest(self) -> _Slot | None:
        """The worker to stop if together they use too much, before the system stops just anyone."""
        if monotonic() - self._watched < WATCH_SECONDS:
            return None
        used, self._watched = (
            {r.slot: r.slot.worker.memory() for r in self._running.values()},
            monotonic(),
        )
        return max(used, key=used.__getitem__) if sum(used.values()) > self._memory else None

    def _idle(self) -> list[_Slot]:
        busy = {running.slot for running in self._running.values()}
        return [slot for slot in self._slots if slot not in busy]

    def _slot_for(self, family: Family) -> _Slot:
        for slot in self._idle():
            if slot.family == family:
                return slot
        if len(self._slots) == self._warm:
            self._retire(self._idle()[0])
        self._slots.append(_Slot(family, Worker(self._gpu() if family[1] == "cuda" else "-1")))
        return self._slots[-1]

    def _gpu(self) -> str:
        """The one with the fewest busy workers."""
        gpus, busy = (
            deque(devices.gpus()),
            Counter(r.slot.worker.gpu for r in self._running.values()),
        )
        gpus.rotate(-self._first_gpu)
        return min(gpus, key=busy.__getitem__)

    def _retire(self, slot: _Slot) -> None:
        self._slots.remove(slot)
        slot.worker.stop()


def memory_limit() -> float:
    """In bytes: `UQBENCH_MEMORY_GB`, or 80% of the machine's or the container's memory."""
    if text := os.environ.get("UQBENCH_MEMORY_GB"):
        with suppress(ValueError):
            if float(text) > 0:
                return float(text) * 1e9
        raise UsageError(f'UQBENCH_MEMORY_GB must be a number above 0, not "{text}"')
    total = psutil.virtual_memory().total
    with suppress(OSError, ValueError):
        total = min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return 0.8 * total

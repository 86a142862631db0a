"""Running batches on dask.distributed.

Each Dask thread drives a local `Pool`, so a cluster gets the same task function, isolation,
time-outs and thread settings as a laptop. Data, plugin files, results and logs all travel through
Dask; nothing needs a shared disk.
"""

import multiprocessing
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import Any
from uuid import uuid4

from uqbench.errors import UsageError, describe
from uqbench.execution.fingerprint import library_versions
from uqbench.execution.job import Job, Outcome
from uqbench.execution.pool import Batch, Pool, Work
from uqbench.execution.task import Parcel
from uqbench.plugins.records import Method
from uqbench.version import __version__

CONNECT_SECONDS = 15
WARM_FRAMEWORKS = 3


@dataclass(frozen=True)
class _Run:
    token: str
    timeout: float | None
    places: dict[str, int]
    """By worker's address, how many threads come before its own on its host."""


class ClusterPool:
    """Has the interface of `Pool`. `scheduler` is an address or a `Client`."""

    def __init__(self, scheduler: Any, timeout: float | None) -> None:
        if not find_spec("distributed"):
            raise UsageError('--scheduler needs Dask: pip install "uqbench[dask]"')
        from distributed import Client

        self.log: Callable[[bytes], None] = lambda text: None
        self._owned = isinstance(scheduler, str)
        try:
            self._client = (
                Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
                if self._owned
                else scheduler
            )
            if not self._client.nthreads():
                print("Waiting for the cluster's first worker.", file=sys.stderr)
                self._client.wait_for_workers(1)
        except Exception as error:
            raise UsageError(
                f"cannot reach the scheduler {scheduler}: {describe(error)}"
            ) from error
        threads, places, hosts = self._client.nthreads(), {}, dict[str, int]()
        for address in sorted(threads):
            places[address] = hosts.get(host := address.rpartition(":")[0], 0)
            hosts[host] = places[address] + threads[address]
        self.size = int(sum(threads.values()))
        self._run, self._checked = _Run(uuid4().hex, timeout, places), set[tuple[str, ...]]()

    def check(self, method: Method) -> None:
        """Other versions would give other numbers under the same cache key."""
        if (requires := tuple(method.requires)) not in self._checked:
            self._checked.add(requires)
            # By source, so that it runs on a worker without uqbench too.
            has = self._client.run(
                eval, "bool(__import__('importlib.util').util.find_spec('uqbench'))"
            )
            for address in (address for address, installed in has.items() if not installed):
                raise UsageError(f"the worker {address} does not have uqbench installed")
            for address, fault in self._client.run(_mismatch, _versions(requires)).items():
                if fault:
                    raise UsageError(f"{method.name} cannot run on the worker {address}: {fault}")

    def present(self, device: str) -> bool:
        return all(self._client.run(Pool.present, device).values())

    def sees_device(self, method: Method, parcel: Parcel, device: str) -> bool:
        family = Work.family_of(method, parcel, device)
        return bool(
            self._client.submit(_sees_device, self._run, family, parcel, pure=False).result()
        )

    def run(self, batches: Iterable[Batch]) -> Iterator[tuple[Job, Outcome]]:
        """Dask gives a lost worker's batches to another."""
        from distributed import as_completed

        waiting, running, finished = (
            iter(batches),
            dict[Any, Batch](),
            as_completed(loop=self._client.loop),
        )

        def top_up() -> None:  # a few at a time, so that the data is not all in flight at once
            while len(running) < 4 * max(self.size, len(self._client.nthreads())) and (
                batch := next(waiting, None)
            ):
                work, versions = batch.work(), _versions(batch.jobs[0].method.requires)
                future = self._client.submit(_work, self._run, work, versions, pure=False)
                running[future] = batch
                finished.add(future)

        try:
            top_up()
            for future in finished:
                jobs = running.pop(future).jobs
                try:
                    outcomes, output = future.result()
                    self.log(output)
                except Exception as error:
                    if self._client.status != "running":
                        raise UsageError("lost the scheduler; finished fits are kept") from error
                    outcomes = [
                        Outcome("failed", message=f"on the cluster: {describe(error)}")
                    ] * len(jobs)
                top_up()
                yield from zip(jobs, outcomes, strict=True)
        finally:
            for future in running:
                future.release()

    def close(self) -> None:
        with suppress(Exception):  # the scheduler may be gone
            self._client.run(_close, self._run.token, on_error="ignore")
        if self._owned:
            self._client.close()


def _versions(requires: Sequence[str]) -> dict[str, list[str]]:
    """Without build tags, so that a CPU build here matches a CUDA build there."""
    packages = dict.fromkeys(name.partition(".")[0] for name in ("numpy", "scipy", *requires))
    found = {
        p: sorted({v.partition("+")[0] for v in library_versions([p]).values()})
        or ["unknown"] * bool(find_spec(p))
        for p in packages
    }
    return {
        "uqbench": [__version__],
        "Python": [f"{sys.version_info[0]}.{sys.version_info[1]}"],
        **found,
    }


def _mismatch(expected: dict[str, list[str]]) -> str:
    own = _versions([name for name in expected if name not in ("uqbench", "Python")])
    for name, versions in expected.items():
        if own[name] != versions:
            has = f"has {name} {', '.join(own[name])}" if own[name] else f"lacks {name}"
            return f"it {has}, and this machine has {', '.join(versions)}"
    return ""


_POOLS: dict[str, dict[int, Pool]] = {}
"""On a Dask worker: by run and by thread."""


def _pool(run: _Run) -> Pool:
    from distributed import get_worker

    multiprocessing.current_process().daemon = False  # a nanny's child, which may have none itself
    pools, thread = _POOLS.setdefault(run.token, {}), threading.get_ident()
    if thread not in pools:
        place = run.places.get(get_worker().address, 0) + len(pools)
        pools[thread] = Pool(1, run.timeout, warm=WARM_FRAMEWORKS, first_gpu=place)
    return pools[thread]


def _work(run: _Run, work: Work, versions: dict[str, list[str]]) -> tuple[list[Outcome], bytes]:
    if fault := _mismatch(versions):  # a worker may have joined after the check
        return [Outcome("failed", message=f"a worker cannot run it: {fault}")] * len(
            work.items
        ), b""
    pool, output = _pool(run), bytearray()
    pool.log = output.extend
    outcomes = dict(pool.do([replace(work, parcel=work.parcel.landed())]))
    return [outcomes[item] for item in work.items], bytes(output)


def _sees_device(run: _Run, family: tuple[str, str], parcel: Parcel) -> bool:
    return _pool(run).probe(family, parcel.landed())


def _close(token: str) -> None:
    for pool in _POOLS.pop(token, {}).values():
        pool.close()

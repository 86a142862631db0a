"""Finished predictions on disk: the cache, and a run folder's own copy."""

import hashlib
import json
import os
import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
from platformdirs import user_cache_path

from uqbench.errors import UsageError
from uqbench.execution.job import Job, Outcome
from uqbench.files import replacing
from uqbench.predictions.storage import from_arrays, to_arrays

_FACTS = ("fit_seconds", "predict_seconds", "fitted_together", "device", "tuned", "diagnostics")


def cache_folder() -> Path:
    return Path(os.environ.get("UQBENCH_CACHE") or user_cache_path("uqbench")).expanduser()


def job_key(job: Job, method_fingerprint: str) -> str:
    cell = job.cell
    seed = cell.seed if job.method.seeded else None
    facts = (job.method.name, method_fingerprint, seed, cell.device, cell.train.digest)
    digest = hashlib.sha256(repr((facts, cell.pretrain and cell.pretrain.digest)).encode())
    digest.update(b"" if cell.weights is None else np.asarray(cell.weights, float).tobytes())
    for name, points in (("", job.queries), *sorted(job.extra_queries.items())):
        digest.update(repr((name, points.shape)).encode())
        digest.update(np.ascontiguousarray(points, dtype=np.float64).data)
    for name, value in sorted(cell.params.items()):
        plain = isinstance(value, int | float | str | None)
        digest.update(repr((name, value if plain else cloudpickle.dumps(value))).encode())
    return digest.hexdigest()[:40]


class Store:
    """A folder of `<key>.npz` files. Only the parent process writes it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def get(self, key: str) -> Outcome | None:
        try:
            with (self.folder / f"{key}.npz").open("rb") as file:
                arrays = dict(np.load(file))
            facts, parts = (
                json.loads(str(arrays.pop("facts"))),
                defaultdict[str, dict[str, Any]](dict),
            )
            for path, array in arrays.items():
                part, _, name = path.rpartition(".")
                parts[part][name] = array
            extras = {part: from_arrays(each) for part, each in parts.items()}
            return Outcome("ok", extras.pop(""), cached=True, key=key, extras=extras, **facts)
        except Exception:  # absent, cut short or damaged in any way: a miss
            return None

    def put(self, outcome: Outcome) -> None:
        if outcome.prediction is not None:
            facts = json.dumps({name: getattr(outcome, name) for name in _FACTS})
            arrays = to_arrays(outcome.prediction)
            for part, extra in outcome.extras.items():
                arrays |= {f"{part}.{name}": array for name, array in to_arrays(extra).items()}
            with replacing(self.folder / f"{outcome.key}.npz") as file:
                np.savez(file, facts=facts, **arrays)

    def entries(self) -> list[Path]:
        return [p for p in self.folder.glob("*.npz") if re.fullmatch("[0-9a-f]{40}", p.stem)]

    def usage(self) -> tuple[int, int]:
        """How many entries, and their bytes."""
        sizes = []
        for entry in self.entries():
            with suppress(FileNotFoundError):
                sizes.append(entry.stat().st_size)
        return len(sizes), sum(sizes)

    def clear(self) -> None:
        """Deletes the entries, and what killed runs left half-written; nothing else."""
        try:
            for path in (*self.entries(), *self.folder.glob(f".{'[0-9a-f]' * 32}.partial")):
                path.unlink(missing_ok=True)
        except OSError as error:
            raise UsageError(f"cannot clear {self.folder}: {error.strerror}") from error

"""A table of observations, and its replicates collapsed."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from uqbench.arrays import Floats, Ints, frozen

Task = Literal["regression", "classification"]
TASKS: tuple[Task, ...] = ("regression", "classification")


@dataclass(frozen=True, eq=False)
class Replicates:
    """Rows with equal inputs, collapsed. A Gaussian likelihood needs nothing else of the data."""

    x: Floats
    """(m, d) distinct inputs, in lexicographic order."""
    count: Ints
    mean: Floats
    var: Floats
    """(m,) variance about `mean`, with ddof = 0; exactly 0 where the replicates are equal."""
    range: Floats
    index: Ints
    """(n,) for each row, the position of its input in `x`."""

    def __len__(self) -> int:
        return len(self.count)


@dataclass(frozen=True, eq=False, init=False)
class Dataset:
    """Read-only observations in the data's own units, one row each."""

    x: Floats
    """(n, d) inputs."""
    y: np.ndarray[Any, Any]
    """(n,) floats, or for classification positions in `classes`."""
    classes: tuple[str, ...]

    def __init__(self, x: ArrayLike, y: ArrayLike, classes: tuple[str, ...] = ()) -> None:
        x, y = frozen(x), frozen(y, np.int64 if classes else np.float64)
        if x.ndim != 2 or y.shape != x.shape[:1] or x.size == 0:
            raise ValueError(f"x must be (n, d) and y (n,), not {x.shape} and {y.shape}")
        if not (np.isfinite(x).all() and np.isfinite(y).all()):
            raise ValueError("x and y must be finite")
        if classes and not 0 <= y.min() <= y.max() < len(classes):
            raise ValueError(f"y must hold positions in the {len(classes)} classes")
        vars(self).update(x=x, y=y, classes=tuple(classes))

    def __reduce__(self) -> tuple[Any, ...]:
        return Dataset, (self.x, self.y, self.classes)  # so that a worker's copy is read-only too

    def __len__(self) -> int:
        return len(self.y)

    @property
    def task(self) -> Task:
        return "classification" if self.classes else "regression"

    def take(self, rows: np.ndarray[Any, Any]) -> "Dataset":
        return Dataset(self.x[rows], self.y[rows], self.classes)

    @cached_property
    def replicates(self) -> Replicates:
        order = np.lexsort(self.x.T[::-1])
        x, y = self.x[order], self.y[order].astype(np.float64)
        is_first = np.r_[True, (x[1:] != x[:-1]).any(axis=1)]
        starts = np.flatnonzero(is_first)
        count = np.diff(starts, append=len(y))
        sorted_index = np.cumsum(is_first) - 1
        index = np.empty_like(sorted_index)
        index[order] = sorted_index
        # Measured from each input's first value, equal replicates have a variance of exactly 0.
        offset = y - y[starts][sorted_index]
        shift = np.add.reduceat(offset, starts) / count
        return Replicates(
            x=frozen(x[starts]),
            count=frozen(count, np.int64),
            mean=frozen(y[starts] + shift),
            var=frozen(np.add.reduceat((offset - shift[sorted_index]) ** 2, starts) / count),
            range=frozen(np.maximum.reduceat(y, starts) - np.minimum.reduceat(y, starts)),
            index=frozen(index, np.int64),
        )

    @cached_property
    def class_counts(self) -> Floats:
        """(m, classes): how often each class was seen at each of `replicates.x`."""
        shape = len(self.replicates), len(self.classes)
        cells = self.replicates.index * shape[1] + self.y
        return frozen(np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape))

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256(repr((self.x.shape, self.classes)).encode())
        digest.update(self.x.data)
        digest.update(self.y.data)
        return digest.hexdigest()

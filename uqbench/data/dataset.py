"""A table of observations, and its replicates collapsed."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import scipy
from numpy.typing import ArrayLike

from uqbench.arrays import Floats, Ints, frozen

Task = Literal["regression", "classification"]
TASKS: tuple[Task, ...] = ("regression", "classification")
FEWEST_UNITS = 5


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
    groups: Ints | None
    """(n,) the batch or specimen of each row, if the user named one."""

    def __init__(
        self,
        x: ArrayLike,
        y: ArrayLike,
        classes: tuple[str, ...] = (),
        groups: ArrayLike | None = None,
    ) -> None:
        x, y = frozen(x), frozen(y, np.int64 if classes else np.float64)
        if x.ndim != 2 or y.shape != x.shape[:1] or x.size == 0:
            raise ValueError(f"x must be (n, d) and y (n,), not {x.shape} and {y.shape}")
        if not (np.isfinite(x).all() and np.isfinite(y).all()):
            raise ValueError("x and y must be finite")
        if classes and not 0 <= y.min() <= y.max() < len(classes):
            raise ValueError(f"y must hold positions in the {len(classes)} classes")
        groups = None if groups is None else frozen(groups, np.int64)
        if groups is not None and groups.shape != y.shape:
            raise ValueError(f"groups must have y's shape {y.shape}, not {groups.shape}")
        vars(self).update(x=x, y=y, classes=tuple(classes), groups=groups)

    def __reduce__(self) -> tuple[Any, ...]:
        # Through the constructor, so that a worker's copy is read-only too.
        return Dataset, (self.x, self.y, self.classes, self.groups)

    def __len__(self) -> int:
        return len(self.y)

    @property
    def task(self) -> Task:
        return "classification" if self.classes else "regression"

    def take(self, rows: np.ndarray[Any, Any]) -> "Dataset":
        groups = None if self.groups is None else self.groups[rows]
        return Dataset(self.x[rows], self.y[rows], self.classes, groups)

    @cached_property
    def replicates(self) -> Replicates:
        sample, index = _distinct_rows(self.x)
        y, count = self.y.astype(np.float64), np.bincount(index)
        low, high = y[sample], y[sample]
        np.minimum.at(low, index, y)
        np.maximum.at(high, index, y)
        # Measured from each input's least value, equal replicates have a variance of exactly 0.
        offset = y - low[index]
        shift = np.bincount(index, offset) / count
        var = np.bincount(index, (offset - shift[index]) ** 2) / count
        parts = self.x[sample], count, low + shift, var, high - low, index
        for part in parts:
            part.flags.writeable = False
        return Replicates(*parts)

    @cached_property
    def units(self) -> Ints:
        """(n,) numbered from 0: the rows of a unit stay on one side of every split.

        A unit is a distinct input, or with `groups`, the groups that shared inputs link together.
        Where that would link most of the data, as when each batch repeats every setting, it is
        the group alone.
        """
        if self.groups is None:
            return self.replicates.index
        groups, inputs = np.unique(self.groups, return_inverse=True)[1], self.replicates.index
        size = len(self.replicates) + groups.max() + 1
        links = (np.ones(len(self), dtype=bool), (inputs, len(self.replicates) + groups))
        graph = scipy.sparse.coo_array(links, shape=(size, size))
        linked = scipy.sparse.csgraph.connected_components(graph, directed=False)[1][inputs]
        rows = np.bincount(linked)
        enough = len(rows) >= min(FEWEST_UNITS, groups.max() + 1) and rows.max() <= len(self) / 2
        return np.asarray(linked if enough else groups, dtype=np.int64)

    def shuffled_units(self, rng: np.random.Generator) -> Ints:
        """In random order; for classification, class after class, each by its commonest."""
        order, classes = rng.permutation(self.units.max() + 1), len(self.classes)
        if not classes:
            return order
        counts = np.bincount(self.units * classes + self.y, minlength=len(order) * classes)
        return order[np.argsort(counts.reshape(-1, classes).argmax(axis=1)[order], kind="stable")]

    @cached_property
    def class_counts(self) -> Floats:
        """(m, classes): how often each class was seen at each of `replicates.x`."""
        shape = len(self.replicates), len(self.classes)
        cells = self.replicates.index * shape[1] + self.y
        return frozen(np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape))

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256(repr((self.x.shape, self.classes)).encode())
        for part in (self.x, self.y, self.groups):
            digest.update(b"" if part is None else part.data)
        return digest.hexdigest()


def _distinct_rows(x: Floats) -> tuple[Ints, Ints]:
    """A row for each distinct input in lexicographic order, and each row's place in that order.

    Refining one column at a time lets most columns be skipped, where a full sort would not.
    """
    index, sample = np.zeros(len(x), dtype=np.int64), np.zeros(1, dtype=np.int64)
    for column in x.T:
        if len(sample) < len(x) and (column != column[sample][index]).any():
            rank = np.unique(column, return_inverse=True)[1]
            index = np.unique(index * (rank.max() + 1) + rank, return_inverse=True)[1]
            sample = np.empty(index.max() + 1, dtype=np.int64)
            sample[index] = np.arange(len(x))
    return sample, index

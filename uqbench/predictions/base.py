"""What all predictions share."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from uqbench.arrays import Floats, Ints, frozen


class Prediction(ABC):
    """A predictive distribution at each of n inputs."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __getitem__(self, inputs: Ints | slice) -> Self:
        """The prediction at some of its inputs."""

    @abstractmethod
    def arrays(self) -> dict[str, Any]:
        """The constructor's arguments."""

    def __repr__(self) -> str:
        return f"<{type(self).__name__} at {len(self)} inputs>"


def checked(name: str, values: ArrayLike, axes: str) -> Floats:
    """`values` as finite float64, with one dimension for each name in `axes`."""
    array = frozen(values)
    if array.ndim != len(axes.split(",")):
        raise ValueError(f"{name} must have shape ({axes}), not {array.shape}")
    if bad := np.count_nonzero(~np.isfinite(array)):
        raise ValueError(f"{name} has NaN or infinite values ({bad} of {array.size})")
    return array


def checked_variance(name: str, values: ArrayLike, shape: tuple[int, ...]) -> Floats:
    """A single number stands for every input; any other shape is refused, never broadcast."""
    array = np.asarray(values)
    if array.ndim and array.shape != shape:
        raise ValueError(f"{name} must have the mean's shape {shape}, not {array.shape}")
    array = checked(name, np.broadcast_to(array, shape), ",".join("n" * len(shape)))
    if bad := np.count_nonzero(array < 0):
        raise ValueError(f"{name} has negative values ({bad} of {array.size})")
    return array


def spread(members: Floats) -> Floats:
    """The variance over the first axis: free of cancellation, and exactly 0 for equal members."""
    return np.asarray((members - members[0]).var(axis=0))

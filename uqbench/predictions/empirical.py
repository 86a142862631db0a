"""Predictions of a number that have no density: samples and quantiles."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from uqbench.arrays import Floats, Ints
from uqbench.predictions.base import checked, spread
from uqbench.predictions.regression import Distribution


class Samples(Distribution):
    """Draws of an observation, noise included, with shape (samples, n)."""

    mean: Floats
    var: Floats

    def __init__(self, values: ArrayLike) -> None:
        self.values = np.sort(checked("values", values, "samples, n"), axis=0)
        self.mean = self.values.mean(axis=0)
        self.var = spread(self.values)

    def __len__(self) -> int:
        return len(self.mean)

    def __getitem__(self, inputs: Ints | slice) -> Self:
        return type(self)(self.values[:, inputs])

    def arrays(self) -> dict[str, Any]:
        return {"values": self.values}

    def stretched(self, factor: float) -> Self:
        return type(self)(self.mean + factor * (self.values - self.mean))

    def quantile(self, p: float) -> Floats:
        return np.asarray(np.quantile(self.values, p, axis=0))

    def cdf(self, y: Floats, at: Ints) -> Floats:
        below = sum(np.sign(y - draw[at]) + 1 for draw in self.values)  # a tie counts half
        return np.asarray(below / (2 * len(self.values)))

    def crps(self, y: Floats, at: Ints) -> Floats:
        """E|Y − y| − ½ E|Y − Y′| under the samples' own distribution."""
        size = len(self.values)
        half_spread = (2 * np.arange(size) + 1 - size) @ (self.values - self.mean) / size**2
        return np.asarray(
            sum(np.abs(y - draw[at]) for draw in self.values) / size - half_spread[at]
        )


class Quantiles(Distribution):
    """Quantiles with shape (levels, n), at increasing `levels` between 0 and 1.

    Levels between those given are interpolated linearly; levels beyond them are undefined.
    """

    def __init__(self, levels: ArrayLike, values: ArrayLike) -> None:
        self.levels = checked("levels", levels, "levels")
        self.values = checked("values", values, "levels, n")
        if len(self.levels) < 2 or (np.diff(np.r_[0, self.levels, 1]) <= 0).any():
            raise ValueError("levels must be two or more increasing numbers between 0 and 1")
        if len(self.values) != len(self.levels):
            raise ValueError(f"values has {len(self.values)} rows for {len(self.levels)} levels")
        if (np.diff(self.values, axis=0) < 0).any():
            raise ValueError("the quantiles cross; sort them with np.sort(values, axis=0)")

    def __len__(self) -> int:
        return int(self.values.shape[1])

    def __getitem__(self, inputs: Ints | slice) -> Self:
        return type(self)(self.levels, self.values[:, inputs])

    def arrays(self) -> dict[str, Any]:
        return {"levels": self.levels, "values": self.values}

    def stretched(self, factor: float) -> Self:
        centre = self.quantile(float(np.clip(0.5, self.levels[0], self.levels[-1])))
        return type(self)(self.levels, factor * self.values + (1 - factor) * np.asarray(centre))

    def quantile(self, p: float) -> Floats | None:
        if (same := np.abs(self.levels - p) < 1e-9).any():
            return np.asarray(self.values[same.argmax()])
        if not self.levels[0] < p < self.levels[-1]:
            return None
        k = np.searchsorted(self.levels, p) - 1
        share = (p - self.levels[k]) / (self.levels[k + 1] - self.levels[k])
        return np.asarray(self.values[k] + share * (self.values[k + 1] - self.values[k]))

"""Conformal intervals and sets. They keep their calibration scores, so any level can be asked."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from uqbench.arrays import Floats, Ints, frozen
from uqbench.predictions.base import checked
from uqbench.predictions.classification import ClassProbabilities
from uqbench.predictions.regression import Distribution


def rank_scores(scores: Floats, units: Ints) -> tuple[Floats, Floats]:
    """The scores in order, and the coverage that each guarantees as a threshold.

    Replicates are not exchangeable with new inputs, but whole units are. So each of the K units
    weighs 1 / (K + 1), shared among its rows (Lee, Barber and Willett, 2023).
    """
    order, rows = np.argsort(scores, kind="stable"), np.bincount(units)
    return scores[order], np.cumsum(1 / rows[units[order]]) / (np.count_nonzero(rows) + 1)


class Conformal:
    def __init__(self, scores: ArrayLike, coverages: ArrayLike) -> None:
        self.scores, self.coverages = frozen(scores), frozen(coverages)

    def threshold(self, level: float) -> float | None:
        """`None` where the calibration units are too few for this level."""
        k = np.searchsorted(self.coverages, level - 1e-9)
        return float(self.scores[k]) if k < len(self.scores) else None


class ConformalIntervals(Distribution, Conformal):
    """`centre` − t × `below` to `centre` + t × `above`, for the threshold t of the level."""

    def __init__(
        self,
        centre: ArrayLike,
        below: ArrayLike,
        above: ArrayLike,
        scores: ArrayLike,
        coverages: ArrayLike,
        mean: ArrayLike | None = None,
    ) -> None:
        Conformal.__init__(self, scores, coverages)
        self.centre, self.below, self.above = checked(
            "the interval", np.array([centre, below, above]), "3, n"
        )
        self.mean = None if mean is None else checked("mean", mean, "n")

    def __len__(self) -> int:
        return len(self.centre)

    def __getitem__(self, inputs: Ints | slice) -> Self:
        shared = ("scores", "coverages")
        return type(self)(**{k: v if k in shared else v[inputs] for k, v in self.arrays().items()})

    def arrays(self) -> dict[str, Any]:
        return {name: array for name, array in vars(self).items() if array is not None}

    def stretched(self, factor: float) -> Self:
        return type(self)(**self.arrays() | {"scores": factor * self.scores})

    def quantile(self, p: float) -> Floats | None:
        """An end of the central interval; only the two ends together carry a guarantee."""
        t = self.threshold(abs(2 * p - 1))
        return None if t is None else self.centre + t * (self.above if p > 0.5 else -self.below)

    def cdf(self, y: Floats, at: Ints) -> Floats:
        """The inverse of `quantile`."""
        error = y - self.centre[at]
        scores = np.maximum(error / self.above[at], -error / self.below[at])
        needed = np.r_[0, self.coverages][np.searchsorted(self.scores, scores)]
        return np.asarray((1 + np.copysign(needed, error)) / 2)


class ConformalSets(ClassProbabilities, Conformal):
    """The classes whose 1 − probability is within the threshold, and always the likeliest."""

    def __init__(self, members: ArrayLike, scores: ArrayLike, coverages: ArrayLike) -> None:
        ClassProbabilities.__init__(self, members)
        Conformal.__init__(self, scores, coverages)

    def __getitem__(self, inputs: Ints | slice) -> Self:
        return type(self)(self.members[:, inputs], self.scores, self.coverages)

    def arrays(self) -> dict[str, Any]:
        return {"members": self.members, "scores": self.scores, "coverages": self.coverages}

    def sets(self, level: float) -> NDArray[np.bool_] | None:
        t, scores = self.threshold(level), 1 - self.probabilities
        return None if t is None else scores <= np.maximum(t, scores.min(axis=1, keepdims=True))

"""Predictions of a class."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from uqbench.arrays import EPS, Floats, Ints
from uqbench.predictions.base import Prediction, checked, spread


class ClassProbabilities(Prediction):
    """Probabilities with shape (members, n, classes), or (n, classes) for a single model.

    The classes are in the order of `cell.train.classes`.
    """

    def __init__(self, members: ArrayLike) -> None:
        members = np.asarray(members)
        members = members[None] if members.ndim == 2 else members
        self.members = checked("probabilities", members, "members, n, classes")
        if (self.members < 0).any() or (np.abs(self.members.sum(axis=2) - 1) > 1e-4).any():
            raise ValueError("probabilities must be at least 0 and sum to 1 over the classes")
        self.probabilities: Floats = self.members.mean(axis=0)

    def __len__(self) -> int:
        return len(self.probabilities)

    def __getitem__(self, inputs: Ints | slice) -> Self:
        return type(self)(self.members[:, inputs])

    def arrays(self) -> dict[str, Any]:
        return {"members": self.members}

    def sets(self, level: float) -> NDArray[np.bool_] | None:
        """(n, classes) prediction sets that cover `level`, if it has been calibrated for that."""
        return None

    def tempered(self, temperature: float) -> "ClassProbabilities":
        logits = np.log(np.maximum(self.members, EPS)) / temperature
        odds = np.exp(logits - logits.max(axis=2, keepdims=True))
        return ClassProbabilities(odds / odds.sum(axis=2, keepdims=True))

    @property
    def aleatoric_var(self) -> Floats:
        """(n,) the members' mean of Σ p(1 − p), the variance of the one-hot outcome."""
        return np.asarray((self.members * (1 - self.members)).sum(axis=2).mean(axis=0))

    @property
    def epistemic_var(self) -> Floats | None:
        """(n,) the members' variance in p, summed over the classes."""
        return spread(self.members).sum(axis=1) if len(self.members) > 1 else None

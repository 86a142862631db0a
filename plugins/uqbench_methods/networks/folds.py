"""Holding inputs out, so that networks can be judged without a loss of data."""

import math
from dataclasses import dataclass

import numpy as np

from uqbench import Floats, Ints

ENOUGH_HELD = 400  # inputs; more add little to the choice of a checkpoint


@dataclass(frozen=True, eq=False)
class Folds:
    """Which inputs each network trains on, and which it is judged on.

    An ensemble's held-out sets overlap by half around a ring. As a whole it then trains on every
    input, and yet each input on the ring is new to two members: a small ensemble to test.

    A single network would learn too little from one small held-out set. So pilots with disjoint
    sets stand in for it, while it trains beside them, last, on everything.
    """

    train: Ints
    """(networks, ·) rows of the table; the padding row fills the gaps."""
    held: Ints
    """(judged networks, ·)."""

    @classmethod
    def draw(cls, units: Ints, members: int, rng: np.random.Generator) -> "Folds":
        """`units` has a number for each input; a network never trains on a unit that judges it."""
        inputs = len(units)
        order = np.argsort(rng.permutation(units.max() + 1)[units], kind="stable")
        if units.max() < 2:
            return cls(np.tile(order, (members, 1)), np.tile(order, (members, 1)))
        if members > 1:
            half = min(math.ceil(max(0.15 * inputs / 2, min(inputs / 7, 10))), ENOUGH_HELD)
            ring = min(members * half, inputs)
            held = (half * np.arange(members)[:, None] + np.arange(2 * half)) % ring
        else:
            # Pilots that lack much of the data err more than the network that they stand for.
            share = min(max(inputs / 5000, 0.1), 0.2)
            size = min(max(int(share * inputs), min(inputs // 5, 30), 1), 2 * ENOUGH_HELD)
            held = np.arange(min(math.ceil(ENOUGH_HELD / size), 5, inputs) * size).reshape(-1, size)
        is_held = np.zeros((len(held), inputs), dtype=bool)
        np.put_along_axis(is_held, held, True, axis=1)
        barred = np.array([np.isin(units[order], units[order[own]]) for own in held])
        rows = np.where(barred & ~barred.all(axis=1, keepdims=True) | is_held, inputs, order)
        if len(held) > members:
            return cls(np.vstack([rows, order]), order[held])
        return cls(rows[~is_held].reshape(members, -1), order[held])

    def pooled(self, values: Floats) -> Floats:
        """From (..., judged networks, held), the mean at each of `np.unique(self.held)`."""
        order = np.argsort(self.held, axis=None)
        _, starts, counts = np.unique(
            self.held.ravel()[order], return_index=True, return_counts=True
        )
        flat = values.reshape(*values.shape[:-2], -1)[..., order]
        return np.asarray(np.add.reduceat(flat, starts, axis=-1) / counts)

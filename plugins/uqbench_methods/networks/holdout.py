"""Held-out inputs: they choose when each network stops, and how wide its variance must be."""

import math
from dataclasses import dataclass

import numpy as np

from uqbench import Floats, Ints, Replicates
from uqbench_methods.networks.recipe import K, Singles, mean_and_variance


def hold_out(inputs: int, members: int, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Each member's training and held-out inputs, (members, ·) each.

    The held-out sets overlap by half around a ring. So the ensemble as a whole trains on every
    input, and yet each input on the ring is new to two members: a small ensemble to test.
    """
    order = rng.permutation(inputs)
    if inputs < 3:
        return np.tile(order, (members, 1)), np.tile(order, (members, 1))
    half = min(math.ceil(K("VAL", 0.15) * inputs / 2), 1000)
    ring = min(max(members, 2) * half, inputs)
    held = (half * np.arange(members)[:, None] + np.arange(2 * half)) % ring
    is_held = np.zeros((members, inputs), dtype=bool)
    np.put_along_axis(is_held, held, True, axis=1)
    return order[np.nonzero(~is_held)[1].reshape(members, -1)], order[held]


def held_out_loss(outputs: Singles, targets: Singles, classes: bool) -> Floats:
    """Each network's NLL on (networks, n, ·) arrays; the last target is the weight."""
    weight = targets[..., -1] / targets[..., -1].sum(axis=1, keepdims=True)
    if classes:
        log_p = outputs - np.logaddexp.reduce(outputs, axis=2, keepdims=True)
        return np.asarray(-((targets[..., :-1] * log_p).sum(axis=2) * weight).sum(axis=1))
    mean, var = mean_and_variance(outputs)
    squared = (mean - targets[..., 0]) ** 2 + targets[..., 1]
    # With the variance at its best multiple, since `Widening` will put that right.
    factor = (weight * squared / var).sum(axis=1)
    if K("PROFILE", 1) == 0:
        return (weight * np.log(var)).sum(axis=1) + factor
    if K("PROFILE", 1) == 2:
        return _grid_loss(squared, var, weight)
    return np.asarray((weight * np.log(var)).sum(axis=1) + np.log(factor + 1e-30))


def _grid_loss(squared, var, weight):
    level = np.exp((weight * np.log(var)).sum(axis=1, keepdims=True))
    best = np.inf
    for b in (0, 0.25, 1, 4):
        total = var + b * level
        best = np.minimum(best, (weight * np.log(total)).sum(axis=1) + np.log((weight * squared / total).sum(axis=1) + 1e-30))
    return best


@dataclass(frozen=True)
class Widening:
    """Corrects a variance that was learned from the training residuals, which are too small."""

    factor: float
    floor: float
    spread: float

    @classmethod
    def learn(cls, squared: Floats, var: Floats, spread: Floats, count: Floats) -> "Widening":
        """From held-out inputs' mean squared errors, and the noise and spread predicted there."""
        if K("DUMP", 0): DUMP.append((squared, var, spread, count))
        weight = count / count.mean()
        level = np.exp(np.average(np.log(var), weights=weight))
        # Multiplicative updates climb the likelihood of a sum of variances, and keep them positive.
        parts = np.stack([var, np.full_like(var, level), spread])
        prior = np.array([1, K("B0", 0.05), 1.0])
        theta, strength = prior.copy(), np.array([K("SA", 2.0), K("SB", 0.5), K("SC", 2.0)])
        for _ in range(50):
            total = theta @ parts
            up = parts @ (weight * squared / total**2) + strength * prior / theta**2
            down = parts @ (weight / total) + strength / theta
            theta *= np.sqrt(up / down)
        return cls(theta[0], theta[1] * level, theta[2])

    def apply(self, means: Floats, variances: Floats) -> tuple[Floats, Floats]:
        centre = means.mean(axis=0)
        return centre + math.sqrt(self.spread) * (means - centre), self.factor * variances + self.floor
DUMP = []

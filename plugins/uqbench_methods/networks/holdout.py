"""Held-out inputs: they choose when training stops, and how wide the predictions must be."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, ndtr, ndtri

from uqbench import Floats
from uqbench_methods.networks.folds import Folds
from uqbench_methods.networks.recipe import Singles, log_probabilities, mean_and_variance

SHRINKINGS = np.geomspace(1, 0.25, 20)
TAILS = 0.0, 0.25, 0.5, 0.75, 1.0


@dataclass(frozen=True, eq=False)
class Errors:
    """At each held-out input, of the networks that never saw it. Leading axes are kept."""

    error: Floats
    """Of the mean."""
    scatter: Floats
    """The replicates' variance about their own mean."""
    noise: Floats
    spread: Floats
    weight: Floats

    @classmethod
    def of(cls, outputs: Singles, folds: Folds, table: Singles) -> "Errors":
        """From outputs with shape (..., dropout passes, judged networks, held, 2)."""
        means, variances = mean_and_variance(outputs)
        errors = means - table[folds.held, -3]
        scatter, count = table[np.unique(folds.held), -2:].T.astype(np.float64)
        error = folds.pooled(errors.mean(axis=-3))
        spread = np.maximum(folds.pooled((errors**2).mean(axis=-3)) - error**2, 0)
        # Two members spread half as much as many do, and their mean errs by that much more.
        pairs = len(np.unique(folds.held)) < folds.held.size
        noise = folds.pooled(variances.mean(axis=-3))
        return cls(error, scatter, noise, spread * (2 if pairs else 1), count / count.mean())

    @property
    def squared(self) -> Floats:
        """The mean squared error over each input's replicates."""
        return self.error**2 + self.scatter

    def coverage(self, variance: Floats) -> float:
        """Of 90% intervals, with each input's replicates taken as normal."""
        reach, sd = 1.645 * np.sqrt(variance), np.sqrt(self.scatter) + 1e-30
        inside = ndtr((reach - self.error) / sd) - ndtr((-reach - self.error) / sd)
        return float(inside @ self.weight / len(self.weight))

    def heavy_loss(self, variance: Floats, tail: float) -> float:
        """The NLL under a mixture of normals that share this variance unequally."""
        variances = variance * _shares(tail, 5)
        densities = logsumexp(-(np.log(variances) + self.squared / variances) / 2, axis=0)
        return float(-densities @ self.weight / len(self.weight))

    def loss(self) -> Floats:
        """The NLL under the best of a few quick widenings."""
        losses = []
        for floor in (0.1, 1):
            total = self.noise + self.spread + floor * self.typical_noise[..., None]
            factor = (self.squared / total) @ self.weight
            losses.append(np.log(total) @ self.weight / len(self.weight) + np.log(factor + 1e-30))
        return np.asarray(np.minimum(*losses))

    @property
    def typical_noise(self) -> Floats:
        return np.asarray(np.exp(np.log(self.noise) @ self.weight / len(self.weight)))


@dataclass(frozen=True)
class Widening:
    """Corrects variances that were learned from training residuals, which are too small.

    The total becomes `factor` × noise + `floor` + `spread` × the variance of the members' means.
    Where errors have heavy tails, the members take unequal shares of that noise.
    """

    factor: float
    floor: float
    spread: float
    tail: float
    """The sd of the logarithm of those shares."""
    least_noise: float
    """Between scarce inputs a network's noise can fall far below any that was put to the test."""

    @classmethod
    def learn(cls, errors: Errors) -> "Widening":
        """The most probable values, under a prior worth a few inputs."""
        level, weight = float(errors.typical_noise), errors.weight
        parts = np.stack([errors.noise, np.full_like(errors.noise, level), errors.spread])
        shortfall = max(1, np.median(errors.squared / parts.sum(axis=0)))
        # A mean can miss anywhere, not only where the noise is large.
        unexplained = np.mean(errors.squared - errors.noise) / level
        prior = np.array([shortfall, max(0.05 * shortfall, unexplained / 2), 1])
        theta, strength = prior.copy(), np.array([2.0, 0.5, 2.0])
        for _ in range(30):  # multiplicative steps climb the likelihood and keep theta positive
            total = theta @ parts
            up = parts @ (weight * errors.squared / total**2) + strength * prior / theta**2
            theta *= np.sqrt(up / (parts @ (weight / total) + strength / theta))
        # A few gross errors can widen every interval far past its level. Take some of that back.
        most = 0.9 + 0.3 / math.sqrt(len(weight))
        enough = (s for s in SHRINKINGS if errors.coverage(s * theta @ parts) <= most)
        theta *= next(enough, SHRINKINGS[-1])
        theta *= 1 + 1 / len(weight)  # a variance from few inputs is itself unsure
        tail = min(TAILS, key=lambda t: errors.heavy_loss(theta @ parts, t) + t**2 / len(weight))
        least = 0.7 * float(np.sort(errors.noise)[:3].max())
        return cls(theta[0], theta[1] * level, theta[2], tail, least)

    def apply(self, means: Floats, variances: Floats) -> tuple[Floats, Floats]:
        centre = means.mean(axis=0)
        widened = centre + math.sqrt(self.spread) * (means - centre)
        noise = self.factor * np.maximum(variances, self.least_noise) + self.floor
        return widened, noise * _shares(self.tail, len(means))


def _shares(tail: float, members: int) -> Floats:
    """(members, 1): quantiles of a log-normal, with a mean of 1."""
    shares = np.exp(tail * ndtri((np.arange(members) + 0.5) / members))
    return np.asarray(shares / shares.mean())[:, None]


def class_loss(outputs: Singles, folds: Folds, table: Singles, temperature: float = 1) -> Floats:
    """The held-out NLL of logits with shape (..., dropout passes, judged networks, held, classes).

    One imagined row is spread over the classes, so that a spotless few cannot justify certainty.
    """
    classes = outputs.shape[-1]
    rows = table[np.unique(folds.held), -classes - 1 :].astype(np.float64)
    counts = rows[:, :-1].T * rows[:, -1] + 1 / classes / len(rows)
    probabilities = np.exp(log_probabilities(outputs / temperature)).mean(axis=-4)
    pooled = folds.pooled(np.moveaxis(probabilities, -1, -3))
    return np.asarray(-(counts * np.log(pooled + 1e-300)).sum(axis=(-2, -1)))

"""Choosing a batch of new inputs from candidates."""

import numpy as np

from uqbench.arrays import Floats, Ints


def by_variance(candidates: Floats, variance: Floats, known: Floats, size: int) -> Ints:
    """Greatest epistemic variance first. A choice will resolve its surroundings too, so it damps
    the variance as far around it as the nearest input that was known before."""
    unit, taken = _unit(candidates, known)
    score, chosen = variance.astype(float) + 1e-300, []
    for _ in range(size):
        chosen.append(best := int(score.argmax()))
        reach = max(_squared(taken, unit[best]).min(), 1e-12)
        score *= -np.expm1(-_squared(unit, unit[best]) / reach)
        score[chosen] = -1
    return np.array(chosen)


def by_distance(candidates: Floats, known: Floats, size: int) -> Ints:
    """Each as far as possible from all the inputs before it."""
    unit, taken = _unit(candidates, known)
    nearest, chosen = np.min([_squared(unit, point) for point in taken], axis=0), []
    for _ in range(size):
        chosen.append(best := int(nearest.argmax()))
        nearest = np.minimum(nearest, _squared(unit, unit[best]))
    return np.array(chosen)


def _unit(candidates: Floats, known: Floats) -> tuple[Floats, Floats]:
    span = np.ptp(np.vstack([candidates, known]), axis=0)
    span = np.where(span > 0, span, 1)
    return candidates / span, known / span


def _squared(points: Floats, point: Floats) -> Floats:
    return np.asarray(((points - point) ** 2).sum(axis=1))

"""Where to put the training inputs: n points in the unit cube of dimension d."""

import numpy as np
import scipy

from uqbench import Floats


def random(n: int, d: int, rng: np.random.Generator) -> Floats:
    return rng.random((n, d))


def latin_hypercube(n: int, d: int, rng: np.random.Generator) -> Floats:
    return np.asarray(
        (rng.permuted(np.tile(np.arange(n), (d, 1)), axis=1).T + rng.random((n, d))) / n
    )


def sobol(n: int, d: int, rng: np.random.Generator) -> Floats:
    """The first n points of a scrambled sequence."""
    return np.asarray(scipy.stats.qmc.Sobol(d, rng=rng).random_base2((n - 1).bit_length())[:n])


DESIGNS = {"random": random, "lhs": latin_hypercube, "sobol": sobol}

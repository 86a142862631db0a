"""The likelihood of a squared-exponential GP with constant noise, on collapsed replicates.

The m distinct inputs with noise σ²/count give the same posterior as all n rows with noise σ², and
the same likelihood once the scatter within inputs is added, at a cost of m³ instead of n³.
"""

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from uqbench import Floats, Replicates, derive_rng

JITTER = 1e-10  # times the signal variance, so that noise-free data can still be factorised
PILOT = 500


def sample_of(data: Replicates, size: int) -> Replicates:
    """A fixed random choice of the inputs, their rows numbered anew."""
    rows = derive_rng("sample").permutation(len(data))[:size]
    parts = {name: getattr(data, name)[rows] for name in ("x", "count", "mean", "var", "range")}
    return Replicates(**parts, index=np.arange(len(rows)).repeat(parts["count"]))


def most_likely(data: Replicates, rough: bool = False) -> Floats:
    """ln of the signal variance, the noise variance and the lengths, for standardised data.

    `rough` stops early, and adds a weak prior that each length is about that of the whole data.
    """
    d, spare = data.x.shape[1], int(data.count.sum()) - len(data)
    noise = np.clip(data.count @ data.var / spare, 1e-4, 1) if spare else 0.1
    # The likelihood has a false summit where all is noise, so start from the best of a few lengths.
    starts = [
        np.log(np.r_[1, noise, np.full(d, length * d**0.5)]) for length in (0.03, 0.1, 0.3, 1)
    ]
    if len(data) > 2 * PILOT:  # most of the way can be gone cheaply, on a sample
        starts = [most_likely(sample_of(data, PILOT)).clip(max=np.log(20 * d**0.5)), starts[-1]]
    start = min(starts, key=lambda theta: negative_log_likelihood(theta, data)[0])
    bounds = np.log([(1e-4, 1e4), (1e-10, 10), *[(1e-3, 1e3)] * d])

    def per_input(theta: Floats) -> tuple[float, Floats]:  # keeps the first step short
        value, gradient = negative_log_likelihood(theta, data)
        if rough:
            excess = theta[2:] - np.log(2 * d**0.5)
            stiffness = np.where(excess < 0, 1, 0.2)
            value += stiffness @ excess**2 / 2
            gradient[2:] += stiffness * excess
        return value / len(data), gradient / len(data)

    options = {"ftol": 1e-3, "maxiter": 25} if rough else {"ftol": 1e-7, "maxiter": 200}
    return np.asarray(minimize(per_input, start, jac=True, bounds=bounds, options=options).x)


def negative_log_likelihood(theta: Floats, data: Replicates) -> tuple[float, Floats]:
    """Of all the rows, with its gradient.

    scikit-learn's own builds an m × m array for each parameter; contracting first needs only one.
    """
    signal, noise = np.exp(theta[:2])
    x = data.x / np.exp(theta[2:])
    kernel = signal * np.exp(cdist(x, x, "sqeuclidean").clip(max=500) / -2)
    kernel[kernel < 1e-100] = 0  # subnormal numbers slow the factorisation many times over
    diagonal = np.diag_indices(len(data))
    kernel[diagonal] += JITTER * signal
    total = kernel.copy()
    total[diagonal] += noise / data.count
    root, failed = lapack.dpotrf(total.T, lower=True, overwrite_a=True)
    if failed:
        return np.inf, np.zeros_like(theta)
    alpha = lapack.dpotrs(root, data.mean, lower=True)[0]
    rows, scatter = data.count.sum(), data.count @ data.var / noise
    spare = rows - len(data)
    value = np.log(root[diagonal]).sum() + 0.5 * (
        data.mean @ alpha + scatter + spare * theta[1] + np.log(data.count).sum()
    )
    inverse = lapack.dpotri(root, lower=True, overwrite_c=True)[0]  # its lower triangle
    slope = inverse + inverse.T  # twice the derivative in K: K⁻¹ − ααᵀ
    slope[diagonal] /= 2
    slope -= np.outer(alpha, alpha)
    by_noise = slope[diagonal] @ (noise / data.count) + spare - scatter
    slope *= kernel
    sums = slope.sum(axis=1)
    by_length = 2 * (sums @ x**2 - (x * (slope @ x)).sum(axis=0))
    return value + 0.5 * rows * np.log(2 * np.pi), 0.5 * np.r_[sums.sum(), by_noise, by_length]

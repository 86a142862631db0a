"""Gaussian process regression with constant noise, on scikit-learn.

The m distinct inputs with noise σ²/count give the same posterior as all n rows with noise σ², and
the same likelihood once the scatter within inputs is added, at a cost of m³ instead of n³.
"""

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize
from sklearn.gaussian_process import GaussianProcessClassifier, GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel

from uqbench import Cell, Floats, Normal, Predict, Replicates, Scaling, Skip, fit_classifier

JITTER = 1e-10  # times the signal variance, so that noise-free data can still be factorised
CHUNK = 2048


def fit(cell: Cell) -> Predict:
    """y = f(x) + N(0, σ²), where f has a squared-exponential kernel with a length per input."""
    if cell.train.classes:
        return _classifier(cell)
    _check_size(cell, len(cell.train.replicates), "distinct inputs")
    scaling = Scaling.of(cell.train)
    data = scaling.replicates(cell.train.replicates)
    signal, noise, *lengths = np.exp(most_likely(data))
    kernel = ConstantKernel(signal) * RBF(lengths)
    alpha = noise / data.count + JITTER * signal
    model = GaussianProcessRegressor(kernel, alpha=alpha, optimizer=None).fit(data.x, data.mean)

    def predict(x: Floats) -> Normal:
        mean, var = _latent(model, scaling.inputs(x))
        return Normal(mean, aleatoric_var=noise, epistemic_var=var).rescaled(*scaling.y)

    return predict


def paper(cell: Cell) -> Predict:
    """The paper's Eq. 13: raw data, one bounded length, given noise that the variance omits."""
    data, bound = cell.train.replicates, cell.params["length_scale_bound"]
    _check_size(cell, len(data), "distinct inputs")
    kernel = RBF(min(1, bound), length_scale_bounds=(1e-5, bound))
    alpha = cell.params["noise_var"] / data.count
    model = GaussianProcessRegressor(kernel, alpha=alpha).fit(data.x, data.mean)

    def predict(x: Floats) -> Normal:
        mean, var = _latent(model, x)
        return Normal(mean, epistemic_var=var)

    return predict


def most_likely(data: Replicates) -> Floats:
    """ln of the signal variance, the noise variance and the lengths, for standardised data."""
    d, spare = data.x.shape[1], int(data.count.sum()) - len(data)
    noise = np.clip(data.count @ data.var / spare, 1e-4, 1) if spare else 0.1
    # The likelihood has a false summit where all is noise, so start from the best of a few lengths.
    starts = [
        np.log(np.r_[1, noise, np.full(d, length * d**0.5)]) for length in (0.03, 0.1, 0.3, 1)
    ]
    start = min(starts, key=lambda theta: negative_log_likelihood(theta, data)[0])
    bounds = np.log([(1e-4, 1e4), (1e-10, 10), *[(1e-3, 1e3)] * d])

    def per_input(theta: Floats) -> tuple[float, Floats]:  # keeps the first step short
        value, gradient = negative_log_likelihood(theta, data)
        return value / len(data), gradient / len(data)

    options = {"ftol": 1e-7, "maxiter": 200}
    return np.asarray(minimize(per_input, start, jac=True, bounds=bounds, options=options).x)


def negative_log_likelihood(theta: Floats, data: Replicates) -> tuple[float, Floats]:
    """Of all the rows, with its gradient.

    scikit-learn's own builds an m × m array for each parameter; contracting first needs only one.
    """
    signal, noise = np.exp(theta[:2])
    x = data.x / np.exp(theta[2:])
    kernel = signal * RBF()(x, x)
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


def _latent(model: GaussianProcessRegressor, x: Floats) -> tuple[Floats, Floats]:
    parts = [model.predict(x[k : k + CHUNK], return_std=True) for k in range(0, len(x), CHUNK)]
    mean, sd = np.concatenate(parts, axis=1)
    return mean, sd**2


def _classifier(cell: Cell) -> Predict:
    """Laplace's approximation, one class against the rest. It cannot collapse replicates."""
    _check_size(cell, len(cell.train), "rows")
    d = cell.train.x.shape[1]
    kernel = ConstantKernel(10, (1e-2, 1e3)) * RBF(np.full(d, np.sqrt(d)), (1e-2, 1e3))
    return fit_classifier(GaussianProcessClassifier(kernel), cell.train, Scaling.of(cell.train))


def _check_size(cell: Cell, size: int, unit: str) -> None:
    if size > (limit := cell.params["max_inputs"]):
        raise Skip(
            f"{size:,} {unit} are more than max_inputs={limit:,}, and its time grows with "
            "their cube; use hetgp, or raise max_inputs"
        )

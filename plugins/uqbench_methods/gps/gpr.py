"""Gaussian process regression with constant noise, on scikit-learn."""

import numpy as np
from sklearn.gaussian_process import GaussianProcessClassifier, GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel

from uqbench import Cell, Floats, Normal, Predict, Scaling, Skip, fit_classifier
from uqbench_methods.gps.collapsed import JITTER, most_likely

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

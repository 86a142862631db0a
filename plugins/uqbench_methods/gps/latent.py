"""A GPyTorch Gaussian process whose observations have given variances, one each."""

from dataclasses import dataclass

import gpytorch
import numpy as np
import torch
from linear_operator.utils.cholesky import psd_safe_cholesky
from scipy.optimize import minimize
from torch import Tensor

CHUNK = 2048
JITTER = 1e-9  # times the signal variance
KERNELS = {"rbf": gpytorch.kernels.RBFKernel, "matern": gpytorch.kernels.MaternKernel}
Belief = tuple[float, float]
"""The centre and sd of a normal prior."""


@dataclass(frozen=True)
class Prior:
    log_signal: Belief
    log_nugget: Belief
    log_length: Belief
    """For one input; the centre grows with the root of the dimension."""
    bend: Belief


class Process:
    """y = c + f(x) + N(0, nugget + variance).

    Each input has a length scale, and a bend that lets it change along the input. `theta` holds
    the logarithms of the signal variance, the nugget and the lengths, and then the bends.
    """

    def __init__(self, kernel: str, prior: Prior, x: Tensor) -> None:
        self.kernel, d = kernel, x.shape[1]
        self._kernel = KERNELS[kernel]().to(x).requires_grad_(False)
        self._kernel.lengthscale = 1.0
        self._low, self._high = x.amin(dim=0), x.amax(dim=0)
        length = (prior.log_length[0] + np.log(d) / 2, prior.log_length[1])
        beliefs = [prior.log_signal, prior.log_nugget, *[length] * d, *[prior.bend] * d]
        self._centre, self._sd = x.new_tensor(beliefs).unbind(dim=1)
        self.theta: Tensor = self._centre.clone()

    @property
    def signal(self) -> Tensor:
        return self.theta[0].exp()

    @property
    def nugget(self) -> Tensor:
        return self.theta[1].exp() + JITTER * self.signal

    def covariance(self, a: Tensor, b: Tensor) -> Tensor:
        values: Tensor = self._kernel.forward(self._warped(a), self._warped(b))
        return self.signal * values

    def _warped(self, x: Tensor) -> Tensor:
        """(exp(bend × x) − 1) / bend across the data, and straight beyond it, where a curve that
        flattened out would make far points look familiar."""
        log_length, bend = self.theta[2:].chunk(2)
        inside = x.clamp(self._low, self._high)
        bend = bend.where(bend.abs() > 1e-5, bend + 2e-5) / (self._high - self._low).clamp_min(1)
        return ((bend * inside).expm1() / bend + x - inside) / log_length.exp()

    def loss(self, x: Tensor, y: Tensor, variance: Tensor) -> Tensor:
        """−ln p(y, theta), up to a constant, with c at its best value."""
        covariance = self.covariance(x, x)
        with torch.no_grad():
            root = _root(covariance, variance + self.nugget)
            level, alpha = _level_and_weights(root, y)
            value = root.diagonal().log().sum() + (y - level) @ alpha / 2
        penalty = ((self.theta - self._centre) / self._sd).square().sum() / 2
        if not self.theta.requires_grad:
            return value + penalty
        # The derivative in K is ½(K⁻¹ − ααᵀ), far cheaper than differentiating the factorisation.
        slope = torch.cholesky_inverse(root).addr_(alpha, alpha, alpha=-1)
        linear = (slope.T.flatten() @ covariance.flatten() + slope.trace() * self.nugget) / 2
        return value + penalty + linear - linear.detach()

    def learn(self, x: Tensor, y: Tensor, variance: Tensor, steps: int) -> float:
        """Move `theta` towards its most probable value by L-BFGS, and give the loss there."""

        def objective(theta: np.ndarray) -> tuple[float, np.ndarray]:
            self.theta = x.new_tensor(theta).requires_grad_()
            loss = self.loss(x, y, variance) / len(x)
            return loss.item(), torch.autograd.grad(loss, self.theta)[0].cpu().numpy()

        d, start = x.shape[1], self.theta.cpu().numpy()
        bounds = [*np.log([(1e-8, 1e4), (1e-12, 1e2), *[(1e-3, 1e3)] * d]), *[(-12, 12)] * d]
        options = {"maxiter": steps, "ftol": 0.01 / len(x), "gtol": 0.05 / len(x)}
        best = minimize(objective, start, jac=True, bounds=bounds, options=options)
        self.theta = x.new_tensor(best.x)
        return float(best.fun * len(x))

    def start_from_best_length(self, x: Tensor, y: Tensor, variance: Tensor) -> None:
        """The likelihood has a false summit where all is noise; a good start avoids it."""
        starts, losses = [], []
        for factor in (0.03, 0.1, 0.3, 1):
            self.theta = self._centre.clone()
            self.theta[2 : 2 + x.shape[1]] += np.log(factor)
            starts.append(self.theta)
            losses.append(float(self.loss(x, y, variance)))
        self.theta = starts[int(np.argmin(losses))]


class Posterior:
    """The process given data: exact if `inducing` is all of x, else through those points (FITC)."""

    left_out: tuple[Tensor, Tensor]
    """What `__call__` would give at each training input, had that one been left out."""

    def __init__(
        self, process: Process, x: Tensor, y: Tensor, variance: Tensor, inducing: Tensor
    ) -> None:
        self._process, self._basis = process, inducing
        covariance = process.covariance(inducing, inducing)
        self._inner: Tensor | None = None
        if len(inducing) == len(x):
            self._root = _root(covariance, variance + process.nugget)
            self._level, self._weights = _level_and_weights(self._root, y)
            precision = torch.cholesky_inverse(self._root).diagonal()
            doubt = (1 / precision - variance).clamp_min(process.nugget)
            self.left_out = y - self._weights / precision, doubt
            return
        self._root, self._level = _root(covariance, 1e-8 * process.signal), y.mean()
        inner, projected, gaps = torch.zeros_like(covariance), torch.zeros_like(covariance[0]), []
        for xs, ys, vs in zip(
            *(torch.split(t, CHUNK) for t in (x, y - self._level, variance)), strict=True
        ):
            features, gap = self._features(process.covariance(inducing, xs))
            inner.addmm_(features / (vs + gap), features.T)
            projected += features @ (ys / (vs + gap))
            gaps.append(gap)
        self._inner = _root(inner, x.new_ones(()))
        solved = torch.cholesky_solve(projected[:, None], self._inner)
        self._weights = torch.linalg.solve_triangular(self._root.T, solved, upper=True)[:, 0]
        (mean, var), gap = self(x), torch.cat(gaps)
        kept = (1 - (var - gap) / (variance + gap)).clamp_min(1e-9)  # 1 − leverage
        self.left_out = y - (y - mean) / kept, (var - gap).clamp_min(0) / kept + gap

    def __call__(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and variance of c + f(x) + nugget."""
        means, variances = [], []
        for xs in torch.split(x, CHUNK):
            cross = self._process.covariance(self._basis, xs)
            features, var = self._features(cross)
            if self._inner is not None:
                var += _solve(self._inner, features).square().sum(dim=0)
            means.append(self._level + self._weights @ cross)
            variances.append(var)
        return torch.cat(means), torch.cat(variances)

    def _features(self, cross: Tensor) -> tuple[Tensor, Tensor]:
        """Whitened covariances with the basis, and the prior variance that they leave over."""
        features, process = _solve(self._root, cross), self._process
        return features, (process.signal - features.square().sum(0)).clamp_min(0) + process.nugget


def _root(covariance: Tensor, diagonal: Tensor) -> Tensor:
    total = covariance.clone()
    total.diagonal().add_(diagonal)
    root: Tensor = psd_safe_cholesky(total)
    return root


def _solve(root: Tensor, values: Tensor) -> Tensor:
    solved: Tensor = torch.linalg.solve_triangular(root, values, upper=False)
    return solved


def _level_and_weights(root: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """The generalised least-squares constant c, and K⁻¹(y − c)."""
    ones, values = torch.cholesky_solve(torch.stack([torch.ones_like(y), y], dim=1), root).T
    level = values.sum() / ones.sum()
    return level, values - level * ones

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


@dataclass(frozen=True)
class Prior:
    """Normal beliefs, as (centre, sd), about the logarithms of the hyperparameters."""

    signal: tuple[float, float]
    length: tuple[float, float]
    """For one input; the centre grows with the root of the dimension."""
    noise_factor: tuple[float, float]


class Process:
    """y = c + f(x) + N(0, factor × variance), with a length scale per input.

    `theta` holds the logarithms of the signal variance, the noise factor and the lengths.
    """

    def __init__(self, kernel: str, prior: Prior, x: Tensor) -> None:
        d = x.shape[1]
        self._kernel = KERNELS[kernel]().to(x).requires_grad_(False)
        self._kernel.lengthscale = 1.0
        length = (prior.length[0] + np.log(d) / 2, prior.length[1])
        self._centre, self._sd = x.new_tensor([prior.signal, prior.noise_factor, *[length] * d]).T
        self.theta = self._centre.clone()

    def with_prior(self, prior):
        self._centre[1], self._sd[1] = prior.noise_factor
        self.theta[1] = 0
        return self

    @property
    def signal(self) -> Tensor:
        return self.theta[0].exp()

    @property
    def noise_factor(self) -> Tensor:
        return self.theta[1].exp()

    def covariance(self, a: Tensor, b: Tensor) -> Tensor:
        lengths = self.theta[2:].exp()
        values: Tensor = self._kernel.forward(a / lengths, b / lengths)
        return self.signal * values

    def loss(self, x: Tensor, y: Tensor, variance: Tensor) -> Tensor:
        """−ln p(y, theta), up to a constant, with c at its best value."""
        noise = self.noise_factor * variance + JITTER * self.signal
        covariance = self.covariance(x, x)
        with torch.no_grad():
            root = psd_safe_cholesky(covariance + noise.diag())
            level, alpha = _level_and_weights(root, y)
            value = root.diagonal().log().sum() + (y - level) @ alpha / 2
        penalty = ((self.theta - self._centre) / self._sd).square().sum() / 2
        if not self.theta.requires_grad:
            return value + penalty
        # The derivative in K is ½(K⁻¹ − ααᵀ), far cheaper than differentiating the factorisation.
        slope = torch.cholesky_inverse(root).addr_(alpha, alpha, alpha=-1).mul_(0.5)
        linear = slope.T.flatten() @ covariance.flatten() + slope.diagonal() @ noise
        return value + penalty + linear - linear.detach()

    def learn(self, x: Tensor, y: Tensor, variance: Tensor, steps: int) -> float:
        """Move `theta` towards its most probable value by L-BFGS, and give the loss there."""

        def objective(theta: np.ndarray) -> tuple[float, np.ndarray]:
            self.theta = x.new_tensor(theta).requires_grad_()
            loss = self.loss(x, y, variance) / len(x)
            return loss.item(), torch.autograd.grad(loss, self.theta)[0].cpu().numpy()

        bounds = np.log([(1e-6, 1e4), (1e-10, 1e10), *[(1e-3, 1e3)] * x.shape[1]])
        options = {"maxiter": steps, "ftol": 0.01 / len(x), "gtol": 0.05 / len(x)}
        best = minimize(objective, self.theta.cpu().numpy(), jac=True, bounds=bounds, options=options)
        self.theta = x.new_tensor(best.x)
        return float(best.fun * len(x))

    def start_from_best_length(self, x: Tensor, y: Tensor, variance: Tensor) -> None:
        """The likelihood has a false summit where all is noise; a good start avoids it."""
        starts, losses = [], []
        for factor in (0.03, 0.1, 0.3, 1):
            self.theta = torch.cat([self.theta[:2], self._centre[2:] + np.log(factor)])
            starts.append(self.theta)
            losses.append(float(self.loss(x, y, variance)))
        self.theta = starts[int(np.argmin(losses))]


def _level_and_weights(root: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """The generalised least-squares constant c, and K⁻¹(y − c)."""
    ones, values = torch.cholesky_solve(torch.stack([torch.ones_like(y), y], dim=1), root).T
    level = values.sum() / ones.sum()
    return level, values - level * ones


class Posterior:
    """The process given data: exact if `inducing` is all of x, else through those points (FITC)."""

    def __init__(
        self, process: Process, x: Tensor, y: Tensor, variance: Tensor, inducing: Tensor
    ) -> None:
        self._process, self._basis = process, inducing
        noise = process.noise_factor * variance + JITTER * process.signal
        covariance = process.covariance(inducing, inducing)
        self._inner: Tensor | None = None
        if len(inducing) == len(x):
            self._root = psd_safe_cholesky(covariance + noise.diag())
            self._level, self._weights = _level_and_weights(self._root, y)
            precision = torch.cholesky_inverse(self._root).diagonal()
            self.left_out = y - self._weights / precision, (1 / precision - noise).clamp_min(0)
            return
        eye = torch.eye(len(inducing), dtype=x.dtype, device=x.device)
        self._root = psd_safe_cholesky(covariance + 1e-8 * process.signal * eye)
        self._level = y.mean()
        inner, projected, gaps = eye.clone(), torch.zeros_like(eye[0]), []
        for xs, ys, ns in zip(*(t.split(CHUNK) for t in (x, y - self._level, noise)), strict=True):
            features, gap = self._features(process.covariance(inducing, xs))
            inner.addmm_(features / (ns + gap), features.T)
            projected += features @ (ys / (ns + gap))
            gaps.append(gap)
        self._inner = psd_safe_cholesky(inner)
        solved = torch.cholesky_solve(projected[:, None], self._inner)
        self._weights = torch.linalg.solve_triangular(self._root.T, solved, upper=True)[:, 0]
        (mean, var), gap = self(x), torch.cat(gaps)
        kept = (1 - (var - gap) / (noise + gap)).clamp_min(1e-9)  # 1 − leverage
        self.left_out = y - (y - mean) / kept, (var - gap).clamp_min(0) / kept + gap

    left_out: tuple[Tensor, Tensor]
    """The mean and variance of c + f at each training input, given all the others."""

    def __call__(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and variance of c + f(x)."""
        means, variances = [], []
        for xs in x.split(CHUNK):
            cross = self._process.covariance(self._basis, xs)
            features, var = self._features(cross)
            if self._inner is not None:
                var += torch.linalg.solve_triangular(self._inner, features, upper=False).square().sum(0)
            means.append(self._level + self._weights @ cross)
            variances.append(var)
        return torch.cat(means), torch.cat(variances)

    def _features(self, cross: Tensor) -> tuple[Tensor, Tensor]:
        """Whitened covariances with the basis, and the prior variance that they leave over."""
        features = torch.linalg.solve_triangular(self._root, cross, upper=False)
        return features, (self._process.signal - features.square().sum(0)).clamp_min(0)

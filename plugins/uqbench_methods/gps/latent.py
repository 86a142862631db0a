"""A Gaussian process given observations whose variances are known, one each."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import torch
from torch import Tensor

from uqbench_methods.gps.kernel import Kernel

CHUNK = 2048
Moments = tuple[Tensor, Tensor]
"""Means and variances."""


@dataclass(frozen=True, eq=False)
class Observations:
    """y = c + f(x) + N(0, the kernel's nugget + variance)."""

    x: Tensor
    y: Tensor
    variance: Tensor

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, rows: Tensor) -> "Observations":
        return Observations(self.x[rows], self.y[rows], self.variance[rows])


class Posterior:
    """Exact if `inducing` numbers all the rows, else through those rows' inputs (FITC)."""

    left_out: Moments
    """What `__call__` would give at each training input, had that one been left out."""

    def __init__(self, kernel: Kernel, data: Observations, inducing: Tensor) -> None:
        self._kernel, self._basis = kernel, data.x[inducing]
        covariance, y, variance = kernel(self._basis, self._basis), data.y, data.variance
        self._inner: Tensor | None = None
        if len(inducing) == len(data):
            self._root = root_of(covariance, variance + kernel.nugget)
            self._level, self._weights = level_and_weights(self._root, y)
            precision = torch.cholesky_inverse(self._root).diagonal()
            doubt = (1 / precision - variance).clamp_min(kernel.nugget)
            self.left_out = y - self._weights / precision, doubt
            return
        self._root = root_of(covariance, 1e-8 * kernel.variance)
        # With the features F and the diagonal Λ, K⁻¹ = Λ⁻¹ − Λ⁻¹Fᵀ(I + FΛ⁻¹Fᵀ)⁻¹FΛ⁻¹.
        sides = torch.stack([torch.ones_like(y), y], dim=1)
        inner, projected, gaps = torch.zeros_like(covariance), y.new_zeros(len(inducing), 2), []
        for xs, ys, vs in zip(
            *(torch.split(t, CHUNK) for t in (data.x, sides, variance)), strict=True
        ):
            features, gap = self._features(kernel(self._basis, xs))
            weighted = features / (vs + gap)
            inner.addmm_(weighted, features.T)
            projected.addmm_(weighted, ys)
            gaps.append(gap)
        gap, self._inner = torch.cat(gaps), root_of(inner, y.new_ones(()))
        solved = torch.cholesky_solve(projected, self._inner)
        ones, values = (variance + gap).reciprocal() @ sides - projected[:, 0] @ solved
        self._level = values / ones.clamp_min(1e-3 / kernel.variance)
        centred = solved[:, 1:] - self._level * solved[:, :1]
        self._weights = torch.linalg.solve_triangular(self._root.T, centred, upper=True)[:, 0]
        mean, var = self(data.x)
        kept = (1 - (var - gap) / (variance + gap)).clamp_min(1e-9)  # 1 − leverage
        self.left_out = y - (y - mean) / kept, (var - gap).clamp_min(0) / kept + gap

    def __call__(self, x: Tensor) -> Moments:
        """Of c + f(x) + nugget."""
        means, variances = [], []
        for xs in torch.split(x, CHUNK):
            cross = self._kernel(self._basis, xs)
            features, var = self._features(cross)
            if self._inner is not None:
                var += _solve(self._inner, features).square().sum(dim=0)
            means.append(self._level + self._weights @ cross)
            variances.append(var)
        return torch.cat(means), torch.cat(variances)

    def _features(self, cross: Tensor) -> tuple[Tensor, Tensor]:
        """Whitened covariances with the basis, and the prior variance that they leave over."""
        features, kernel = _solve(self._root, cross), self._kernel
        return features, (kernel.variance - features.square().sum(0)).clamp_min(0) + kernel.nugget


class Blend:
    """A mixture of posteriors, each with its share. Where they disagree, it is less sure."""

    def __init__(
        self, kernels: Sequence[tuple[float, Kernel]], data: Observations, inducing: Tensor
    ) -> None:
        self._shares = data.y.new_tensor([share for share, _ in kernels])
        self._parts = [Posterior(kernel, data, inducing) for _, kernel in kernels]
        self.left_out = self._mixed([part.left_out for part in self._parts])

    def __call__(self, x: Tensor) -> Moments:
        return self._mixed([part(x) for part in self._parts])

    def _mixed(self, parts: Sequence[Moments]) -> Moments:
        means, variances = map(torch.stack, zip(*parts, strict=True))
        mean = self._shares @ means
        return mean, self._shares @ (variances + (means - mean).square())


def root_of(covariance: Tensor, diagonal: Tensor) -> Tensor:
    """The Cholesky factor of their sum, which is left in `covariance`.

    At the extremes that a line search tries, rounding in the distances can spoil the matrix. It
    is then lifted by a growing share of its own diagonal.
    """
    covariance.diagonal().add_(diagonal)
    for lift in (1e-7, 1e-5, 1e-3, 1e-1):
        root, failed = torch.linalg.cholesky_ex(covariance)
        if not failed:
            return cast(Tensor, root)
        covariance.diagonal().mul_(1 + lift)
    return cast(Tensor, torch.linalg.cholesky(covariance))


def level_and_weights(root: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """The generalised least-squares constant c, and K⁻¹(y − c)."""
    ones, values = torch.cholesky_solve(torch.stack([torch.ones_like(y), y], dim=1), root).T
    level = values.sum() / ones.sum()
    return level, values - level * ones


def _solve(root: Tensor, values: Tensor) -> Tensor:
    solved: Tensor = torch.linalg.solve_triangular(root, values, upper=False)
    return solved

"""The covariance function of `hetgp`: what it can express, and the prior on its parameters.

    k(x, x') = signal × shape(|z − z'|) + Σᵢ effectᵢ² × exp(−(wᵢ − w'ᵢ)² / 2 effect_lengthᵢ²)

The coordinates w are the inputs, each bent so that its length scale may change along it, and then
any folds tanh(normal · (x − anchor) + shift). A steep fold lets the function jump across a plane;
a gentle one is a direction between the axes. z is w over a length each. The sum, which is
optional, holds a main effect for each coordinate.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import gpytorch
import torch
from torch import Tensor

SHAPES = ("rbf", "matern")
JITTER = 1e-9  # times the prior variance
BUMPS = 20  # basis functions that carry one main effect
Belief = tuple[float, float]
"""The centre and sd of a normal prior."""
Sparsity = tuple[float, float]
"""Of a prior that is sharp at 0 and flat far out: the size that counts as 0, and what it costs, in
nats, to grow e-fold past it."""
RANGES = {
    "log_signal": (-18, 9),
    "log_nugget": (-27, 5),
    "log_length": (-7, 7),
    "bend": (-12, 12),
    "effect": (-100, 100),
    "log_effect_length": (math.log(2 / (BUMPS - 5)), 2),  # any shorter, and the bumps leave gaps
    "normal": (-1000, 1000),
    "shift": (-50, 50),
}


@dataclass(frozen=True)
class Prior:
    log_signal: Belief
    log_nugget: Belief
    log_length: Belief
    """For one input; the centre grows with the root of the dimension."""
    bend: Belief
    log_effect_length: Belief
    """In halves of the coordinate's range."""
    effect: Sparsity
    relevance: Sparsity
    """Of 1 / length, so that an input must earn its place."""


@dataclass(frozen=True, eq=False)
class Kernel:
    shape: str
    prior: Prior
    ends: Tensor
    """(2, d): the least and the greatest of each input."""
    anchors: Tensor
    """(folds, d)."""
    values: Mapping[str, Tensor]
    """The parameters, named as in `RANGES`."""

    @classmethod
    def start(cls, shape: str, prior: Prior, x: Tensor) -> "Kernel":
        d = x.shape[1]
        values = {
            "log_signal": x.new_tensor(prior.log_signal[0]),
            "log_nugget": x.new_tensor(prior.log_nugget[0]),
            "log_length": x.new_full((d,), prior.log_length[0] + math.log(d) / 2),
            "bend": x.new_zeros(d),
        }
        return cls(shape, prior, torch.stack(x.aminmax(dim=0)), x[:0], values)

    def having(self, **values: Tensor) -> "Kernel":
        return replace(self, values={**self.values, **values})

    def with_main_effects(self, size: float, log_length: Tensor | None = None) -> "Kernel":
        lengths = self.values["log_length"]
        usual = torch.full_like(lengths, self.prior.log_effect_length[0])
        return self.having(
            effect=torch.full_like(lengths, size),
            log_effect_length=usual if log_length is None else log_length,
        )

    def with_fold(self, normal: Tensor, anchor: Tensor, log_length: float) -> "Kernel":
        new = {"log_length": log_length, "shift": 0.0}
        if "effect" in self.values:
            new |= {"effect": 0.2, "log_effect_length": self.prior.log_effect_length[0]}
        rows = {"normal": normal[None]} | {name: normal.new_tensor([v]) for name, v in new.items()}
        longer = {
            name: torch.cat([self.values.get(name, row[:0]), row]) for name, row in rows.items()
        }
        return replace(self.having(**longer), anchors=torch.cat([self.anchors, anchor[None]]))

    @property
    def signal(self) -> Tensor:
        return self.values["log_signal"].exp()

    @property
    def variance(self) -> Tensor:
        """k(x, x)."""
        effect = self.values.get("effect")
        return self.signal if effect is None else self.signal + effect @ effect

    @property
    def nugget(self) -> Tensor:
        return self.values["log_nugget"].exp() + JITTER * self.variance

    def __call__(self, a: Tensor, b: Tensor) -> Tensor:
        za, bumps_a = embedded = self.embed(a)
        zb, bumps_b = embedded if b is a else self.embed(b)
        return torch.addmm(self.correlation(za, zb), bumps_a, bumps_b.T, beta=float(self.signal))

    def correlation(self, a: Tensor, b: Tensor) -> Tensor:
        return _unit(self.shape, a, b)

    def decay(self, z: Tensor, correlation: Tensor) -> Tensor:
        """−2 × the correlation's derivative in the squared distance."""
        if self.shape == "rbf":
            return correlation
        stretched = z * math.sqrt(5 / 3)
        return _unit("matern 3/2", stretched, stretched).mul_(5 / 3)

    def embed(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """z, and the features whose inner products are the main effects' covariance."""
        values, low, high = self.values, *self.ends
        # (exp(bend × x) − 1) / bend across the data, and straight beyond it, where a curve that
        # flattened out would make far points look familiar.
        x, bend = torch.cat([self.ends, x]), values["bend"]
        inside = x.clamp(low, high)
        bend = bend.where(bend.abs() > 1e-5, bend + 2e-5) / (high - low).clamp_min(1)
        w = (bend * inside).expm1() / bend + (x - inside)
        if len(self.anchors):
            normal = values["normal"]
            folds = (x[2:] @ normal.T - (normal * self.anchors).sum(1) + values["shift"]).tanh()
            limits = x.new_tensor([[-1], [1]]).expand(-1, len(normal))
            w = torch.cat([w, torch.cat([limits, folds])], dim=1)
        z = w[2:] / values["log_length"].exp()
        return z, self._bumps(w[2:], w[:2]) if "effect" in values else z[:, :0]

    def _bumps(self, w: Tensor, ends: Tensor) -> Tensor:
        """Evenly spaced Gaussian bumps with independent weights make a squared-exponential GP.
        They reach two lengths past the data; farther out, its variance is all left over."""
        length = self.values["log_effect_length"].exp()
        half = ((ends[1] - ends[0]) / 2).clamp_min(0.5)
        reach = 1 / length + 2
        centres = reach[:, None] * torch.linspace(-1, 1, BUMPS, dtype=w.dtype, device=w.device)
        height = self.values["effect"] * (reach * math.sqrt(8 / math.pi) / (BUMPS - 1)).sqrt()
        gaps = ((w - ends.mean(dim=0)) / (half * length))[..., None] - centres
        return (gaps.square().clamp_max(200).neg().exp() * height[:, None]).flatten(1)

    def penalty(self, inputs: int) -> Tensor:
        """−ln of the prior, up to a constant, for data with this many distinct inputs."""
        values, prior = self.values, self.prior
        centre, sd = prior.log_length
        total = (
            _normal(values["log_signal"], prior.log_signal)
            + _normal(values["log_nugget"], prior.log_nugget)
            + _normal(values["log_length"], (centre + math.log(self.ends.shape[1]) / 2, sd))
            + _normal(values["bend"], prior.bend)
            + _sparse(values["log_length"].neg().exp(), prior.relevance)
        )
        if "effect" in values:
            total = total + _sparse(values["effect"], prior.effect)
            total = total + _normal(values["log_effect_length"], prior.log_effect_length)
        if len(self.anchors):
            # A fold leans on few inputs, and is no steeper than the gaps in the data can show.
            steepness = values["normal"].norm(dim=1, keepdim=True).clamp_min(1e-9)
            total = total + _sparse(values["normal"] / steepness, (0.03, 1))
            total = total + _normal(steepness, (0, inputs / 20))
        return total


def _normal(values: Tensor, belief: Belief) -> Tensor:
    return (values - belief[0]).square().sum() / (2 * belief[1] ** 2)


def _sparse(values: Tensor, sparsity: Sparsity) -> Tensor:
    return (values / sparsity[0]).square().log1p().sum() * (sparsity[1] / 2)


def _unit(shape: str, a: Tensor, b: Tensor) -> Tensor:
    values: Tensor = _unit_kernel(shape, a.device).forward(a, b)
    return values


@cache
def _unit_kernel(shape: str, device: torch.device) -> Any:
    kernels = gpytorch.kernels
    smoothness = {"matern": 2.5, "matern 3/2": 1.5}.get(shape)
    kernel = kernels.MaternKernel(smoothness) if smoothness else kernels.RBFKernel()
    kernel.to(device, torch.float64).requires_grad_(False).lengthscale = 1.0
    return kernel

"""Predictions of a number: the common interface, and those that have a density."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np
import scipy  # its submodules load on first use, which keeps `uqbench list` quick
from numpy.typing import ArrayLike

from uqbench.arrays import Floats, Ints
from uqbench.predictions.base import Prediction, checked, checked_variance, spread

LOG_ROOT_TWO_PI = 0.5 * np.log(2 * np.pi)


class Distribution(Prediction):
    """A regression prediction. Whatever it does not define or model is `None`.

    `log_density`, `cdf` and `crps` take observations `y` and, for each, the position `at` of
    its input.
    """

    mean: Floats | None = None
    var: Floats | None = None
    aleatoric_var: Floats | None = None
    epistemic_var: Floats | None = None

    @property
    def sd(self) -> Floats | None:
        return None if self.var is None else np.sqrt(self.var)

    @abstractmethod
    def quantile(self, p: float) -> Floats | None: ...

    @abstractmethod
    def stretched(self, factor: float) -> Self:
        """With every distance from the centre multiplied by `factor`."""

    def interval(self, level: float = 0.9) -> tuple[Floats, Floats] | None:
        """The central interval that holds `level` of the probability."""
        lower, upper = self.quantile((1 - level) / 2), self.quantile((1 + level) / 2)
        return None if lower is None or upper is None else (lower, upper)

    def log_density(self, y: Floats, at: Ints) -> Floats | None:
        return None

    def cdf(self, y: Floats, at: Ints) -> Floats | None:
        return None

    def crps(self, y: Floats, at: Ints) -> Floats | None:
        return None


class Normal(Distribution):
    """Normal distributions whose variance is the sum of the parts given. All have shape (n,).

    `total_var` is for a model that cannot tell the two parts apart.
    """

    mean: Floats
    var: Floats

    def __init__(
        self,
        mean: ArrayLike,
        aleatoric_var: ArrayLike | None = None,
        epistemic_var: ArrayLike | None = None,
        *,
        total_var: ArrayLike | None = None,
    ) -> None:
        self.mean = checked("mean", mean, "n")
        if (aleatoric_var is None and epistemic_var is None) == (total_var is None):
            raise ValueError("Normal needs aleatoric_var, epistemic_var or both; or else total_var")
        self.var = checked_variance(
            "total_var", 0 if total_var is None else total_var, self.mean.shape
        ).copy()
        if aleatoric_var is not None:
            self.aleatoric_var = checked_variance("aleatoric_var", aleatoric_var, self.mean.shape)
            self.var += self.aleatoric_var
        if epistemic_var is not None:
            self.epistemic_var = checked_variance("epistemic_var", epistemic_var, self.mean.shape)
            self.var += self.epistemic_var

    def __len__(self) -> int:
        return len(self.mean)

    def __getitem__(self, inputs: Ints | slice) -> Self:
        return type(self)(**{name: part[inputs] for name, part in self.arrays().items()})

    def arrays(self) -> dict[str, Any]:
        parts = {name: getattr(self, name) for name in ("mean", "aleatoric_var", "epistemic_var")}
        parts = {name: part for name, part in parts.items() if part is not None}
        return parts if len(parts) > 1 else parts | {"total_var": self.var}

    def rescaled(self, centre: float, scale: float) -> "Normal":
        """The distribution of `centre + scale * y`."""
        parts = self.arrays()
        mean = centre + scale * parts.pop("mean")
        return Normal(mean, **{name: scale**2 * var for name, var in parts.items()})

    def stretched(self, factor: float) -> Self:
        return type(self)(**self.rescaled(0, factor).arrays() | {"mean": self.mean})

    def quantile(self, p: float) -> Floats:
        return np.asarray(self.mean + scipy.special.ndtri(p) * np.sqrt(self.var))

    def log_density(self, y: Floats, at: Ints) -> Floats | None:
        return _log_normal(y - self.mean[at], self.var[at]) if self.var.all() else None

    def cdf(self, y: Floats, at: Ints) -> Floats | None:
        return _normal_cdf(y - self.mean[at], self.var[at]) if self.var.all() else None

    def crps(self, y: Floats, at: Ints) -> Floats:
        return _mean_abs(y - self.mean[at], self.var[at]) - np.sqrt(self.var / np.pi)[at]


class Mixture(Distribution):
    """Equally weighted normals; `means` and `variances` have shape (members, n).

    The members' mean variance is the aleatoric part, the variance of their means the epistemic.
    """

    mean: Floats
    var: Floats
    aleatoric_var: Floats
    epistemic_var: Floats

    def __init__(self, means: ArrayLike, variances: ArrayLike) -> None:
        self.means = checked("means", means, "members, n")
        self.variances = checked_variance("variances", variances, self.means.shape)
        if not self.variances.all():
            raise ValueError("variances must be above 0")
        self.mean = self.means.mean(axis=0)
        self.aleatoric_var = self.variances.mean(axis=0)
        self.epistemic_var = spread(self.means)
        self.var = self.aleatoric_var + self.epistemic_var

    def __len__(self) -> int:
        return len(self.mean)

    def __getitem__(self, inputs: Ints | slice) -> Self:
        return type(self)(self.means[:, inputs], self.variances[:, inputs])

    def arrays(self) -> dict[str, Any]:
        return {"means": self.means, "variances": self.variances}

    def rescaled(self, centre: float, scale: float) -> "Mixture":
        """The distribution of `centre + scale * y`."""
        return Mixture(centre + scale * self.means, scale**2 * self.variances)

    def stretched(self, factor: float) -> Self:
        return type(self)(self.mean + factor * (self.means - self.mean), factor**2 * self.variances)

    def quantile(self, p: float) -> Floats:
        """By Newton's method, kept inside a bracket that starts at the members' own quantiles."""
        sd = np.sqrt(self.var)
        means, variances = (self.means - self.mean) / sd, self.variances / self.var
        members = means + scipy.special.ndtri(p) * np.sqrt(variances)
        low, high, q = members.min(axis=0), members.max(axis=0), members.mean(axis=0)
        for _ in range(100):
            excess = _normal_cdf(q - means, variances).mean(axis=0) - p
            open_ = np.abs(excess) > 1e-13
            if not open_.any():
                break
            low, high = np.where(excess < 0, q, low), np.where(excess > 0, q, high)
            with np.errstate(all="ignore"):
                step = q - excess / np.exp(_log_normal(q - means, variances)).mean(axis=0)
            step = np.where((low < step) & (step < high), step, (low + high) / 2)
            q = np.where(open_, step, q)
        return np.asarray(self.mean + sd * q)

    def log_density(self, y: Floats, at: Ints) -> Floats:
        total = np.full(len(y), -np.inf)
        for mean, var in zip(self.means, self.variances, strict=True):
            total = np.logaddexp(total, _log_normal(y - mean[at], var[at]))
        return np.asarray(total - np.log(len(self.means)))

    def cdf(self, y: Floats, at: Ints) -> Floats:
        members = zip(self.means, self.variances, strict=True)
        total = sum(_normal_cdf(y - mean[at], var[at]) for mean, var in members)
        return np.asarray(total / len(self.means))

    def crps(self, y: Floats, at: Ints) -> Floats:
        """E|Y − y| − ½ E|Y − Y′|, each a sum over members in closed form (Grimit et al., 2006)."""
        error, half_spread = np.zeros(len(y)), np.sqrt(self.variances / np.pi).sum(axis=0)
        for k, (mean, var) in enumerate(zip(self.means, self.variances, strict=True)):
            error += _mean_abs(y - mean[at], var[at])
            half_spread += _mean_abs(mean - self.means[:k], var + self.variances[:k]).sum(axis=0)
        members = len(self.means)
        return np.asarray(error / members - half_spread[at] / members**2)


def _log_normal(error: Floats, var: Floats) -> Floats:
    return np.asarray(-0.5 * (error**2 / var + np.log(var)) - LOG_ROOT_TWO_PI)


def _normal_cdf(error: Floats, var: Floats) -> Floats:
    return np.asarray(scipy.special.ndtr(error / np.sqrt(var)))


def _mean_abs(mean: Floats, var: Floats) -> Floats:
    """E|Z| for Z ~ N(mean, var); `var` may be 0."""
    width = np.sqrt(2 * var)
    with np.errstate(all="ignore"):
        z = mean / width
        folded = mean * scipy.special.erf(z) + width * np.exp(-(z**2)) / np.sqrt(np.pi)
    return np.where(var > 0, folded, np.abs(mean))

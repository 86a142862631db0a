"""A prediction with heavy tails."""

from typing import Any, Self

import numpy as np
import scipy
from numpy.typing import ArrayLike

from uqbench.arrays import Floats, Ints
from uqbench.predictions.regression import Distribution, Normal


class StudentT(Distribution):
    """Student's t with `df` above 2, given like `Normal` by its mean and variance."""

    mean: Floats
    var: Floats

    def __init__(
        self,
        mean: ArrayLike,
        aleatoric_var: ArrayLike | None = None,
        epistemic_var: ArrayLike | None = None,
        *,
        df: float,
    ) -> None:
        self._moments = Normal(mean, aleatoric_var, epistemic_var)
        vars(self).update(vars(self._moments))
        self.df = float(df)
        if not (2 < self.df < np.inf and self.var.all()):
            raise ValueError("df must be above 2 and the variance above 0")
        self._scale = np.sqrt(self.var * (self.df - 2) / self.df)

    def __len__(self) -> int:
        return len(self.mean)

    def __getitem__(self, inputs: Ints | slice) -> Self:
        return type(self)(**self._moments[inputs].arrays(), df=self.df)

    def arrays(self) -> dict[str, Any]:
        return {**self._moments.arrays(), "df": self.df}

    def stretched(self, factor: float) -> Self:
        return type(self)(**self._moments.stretched(factor).arrays(), df=self.df)

    def quantile(self, p: float) -> Floats:
        return np.asarray(self.mean + self._scale * scipy.special.stdtrit(self.df, p))

    def log_density(self, y: Floats, at: Ints) -> Floats:
        df, z = self.df, (y - self.mean[at]) / self._scale[at]
        norm = scipy.special.betaln(0.5, df / 2) + np.log(np.sqrt(df) * self._scale[at])
        return np.asarray(-(df + 1) / 2 * np.log1p(z**2 / df) - norm)

    def cdf(self, y: Floats, at: Ints) -> Floats:
        return np.asarray(scipy.special.stdtr(self.df, (y - self.mean[at]) / self._scale[at]))

    def crps(self, y: Floats, at: Ints) -> Floats:
        """In closed form (Jordan, Krüger and Lerch, 2019)."""
        df, scale, beta = self.df, self._scale[at], scipy.special.beta
        z, density = (y - self.mean[at]) / scale, scale * np.exp(self.log_density(y, at))
        half_spread = 2 * np.sqrt(df) * beta(0.5, df - 0.5) / ((df - 1) * beta(0.5, df / 2) ** 2)
        error = z * (2 * self.cdf(y, at) - 1) + 2 * density * (df + z**2) / (df - 1)
        return np.asarray(scale * (error - half_spread))

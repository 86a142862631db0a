"""A Gaussian process on the logarithm of a variance, fitted by expectation propagation."""

from dataclasses import dataclass

import torch
from torch import Tensor

from uqbench_methods.gps.evidence import learn
from uqbench_methods.gps.kernel import Kernel, Prior
from uqbench_methods.gps.latent import Observations, Posterior

PRIOR = Prior(
    log_signal=(-1, 0.7),
    log_nugget=(-2, 1),
    log_length=(0.5, 0.5),
    bend=(0, 0.5),
    log_effect_length=(0, 0.7),
    effect=(0.3, 2),
    relevance=(1, 0),
)
LEAST, MOST = 1e-10, 1e4
INDUCING = 300  # for data past the exact size: a variance has less detail than a mean


@dataclass(frozen=True)
class Evidence:
    """About a variance v at each input: a residual with variance `gain` × v + `rest`, and a sum
    of squares `scatter` with `freedom` degrees of freedom, each of variance v."""

    residual: Tensor
    gain: Tensor
    rest: Tensor
    scatter: Tensor
    freedom: Tensor

    def log_likelihood(self, log_v: Tensor) -> Tensor:
        """For candidates with shape (·, inputs)."""
        v = log_v.exp() + LEAST
        total = self.gain * v + self.rest
        return (
            -(total.log() + self.residual**2 / total + self.freedom * v.log() + self.scatter / v)
            / 2
        )

    def as_observations(self, mean: Tensor, var: Tensor) -> tuple[Tensor, Tensor]:
        """The normal observations of ln v, and their variances, that would move the belief
        N(mean, var) about each input just as this evidence does."""
        grid = torch.linspace(-6, 6, 41, dtype=mean.dtype, device=mean.device)[:, None]
        centre, spread = mean, var
        for _ in range(3):  # zoom in, since many replicates make a narrow peak
            log_v = centre + spread.sqrt() * grid
            weights = (self.log_likelihood(log_v) - (log_v - mean) ** 2 / (2 * var)).softmax(dim=0)
            centre = (weights * log_v).sum(dim=0)
            spread = (weights * (log_v - centre) ** 2).sum(dim=0).clamp_min(spread / 50)
        # A tiny residual has a slope but no curvature, and would pull ln v down without end. Half
        # the Fisher information steadies the steps, and leaves their goal where it is.
        own = self.gain * centre.exp()
        fisher = ((own / (own + self.rest)) ** 2 + self.freedom * (self.scatter > 0)) / 2
        variance = 1 / (1 / spread - 1 / var).maximum(fisher / 2).clamp_min(0.005)
        return mean + (centre - mean) * (1 + variance / var), variance


class LogVariance:
    """Variances often follow the size of the response, so the predicted mean is one more input."""

    def __init__(
        self, x: Tensor, mean: Tensor, some: Tensor, start: float, main_effects: bool
    ) -> None:
        self._x, self._some = x, some
        self._inducing = some if len(some) == len(x) else some[:: max(1, len(some) // INDUCING)]
        kernel = Kernel.start("matern", PRIOR, _beside(x, mean))
        self._kernel = kernel.with_main_effects(0.2) if main_effects else kernel
        self._belief = torch.full_like(mean, start).log(), torch.ones_like(mean)

    def update(self, mean: Tensor, evidence: Evidence, relearn: bool = True) -> None:
        z = _beside(self._x, mean)
        for sweep in range(2):
            data = Observations(z, *evidence.as_observations(*self._belief))
            if relearn and sweep == 0:
                self._kernel = learn(self._kernel, data[self._some], steps=10).kernel
            self._posterior = Posterior(self._kernel, data, self._inducing)
            self._belief = self._posterior.left_out

    def __call__(self, x: Tensor, mean: Tensor) -> Tensor:
        """The expected variance."""
        return _expected(*self._posterior(_beside(x, mean)))

    @property
    def left_out(self) -> Tensor:
        """The same at each training input, without that input's own evidence."""
        return _expected(*self._belief)


def _expected(centre: Tensor, doubt: Tensor) -> Tensor:
    return (centre + doubt / 2).exp().clamp(LEAST, MOST)


def _beside(x: Tensor, column: Tensor) -> Tensor:
    return torch.cat([x, column[:, None]], dim=1)

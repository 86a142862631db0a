"""Each approximation against the exact posterior of a linear model with noise N(0, 1)."""

from dataclasses import dataclass

import numpy as np
import pytest

import uqbench

torch = pytest.importorskip("torch")
from uqbench_methods.bayes import hmc, laplace, vi  # noqa: E402
from uqbench_methods.bayes.model import Descent, Model  # noqa: E402
from uqbench_methods.networks.recipe import Recipe  # noqa: E402


@dataclass(frozen=True, eq=False)
class Linear(Model):
    def outputs(self, weights, x):
        mean = weights[:, None] @ x
        return torch.cat([mean, torch.full_like(mean, np.log(np.e - 1))], dim=1)

    def start(self, draws, rng):
        return torch.tensor(rng.normal(size=(draws, len(self.prior_sd))), dtype=torch.float32)


def linear(x, y):
    """The model, and the exact posterior's mean and covariance under the prior N(0, I)."""
    table = torch.tensor(
        np.vstack([x.T, y, np.zeros(len(y)), np.ones(len(y))]), dtype=torch.float32
    )
    covariance = np.linalg.inv(x.T @ x + np.eye(x.shape[1]))
    return (
        Linear(Recipe((x.shape[1], 2), "normal"), table, torch.ones(x.shape[1])),
        covariance @ x.T @ y,
        covariance,
    )


@pytest.fixture
def correlated(rng):
    x = rng.normal(size=(40, 2)) @ [[1, 0.8], [0, 0.6]]
    return linear(x, x @ [1, -2] + rng.normal(size=40))


@pytest.mark.parametrize("batch_size", [99, 33, 5])
def test_vi_finds_a_posterior_sd_of_a_tenth_at_any_batch_size(rng, batch_size):
    model, exact, _ = linear(np.ones((99, 1)), rng.normal(2, 1, 99))
    mean, sd = vi.approximate(model, Descent(3000, batch_size, 0.02), rng)
    assert float(sd) == pytest.approx(0.1, rel=0.07)
    assert float(mean) == pytest.approx(exact[0], abs=0.04)


def test_vi_finds_the_best_independent_normals(correlated, rng):
    model, exact, covariance = correlated
    mean, sd = vi.approximate(model, Descent(3000, 40, 0.02), rng)
    assert mean.numpy() == pytest.approx(exact, abs=0.01)
    assert sd.numpy() == pytest.approx(np.diag(np.linalg.inv(covariance)) ** -0.5, rel=0.07)


def test_laplace_is_exact(correlated, rng):
    model, exact, covariance = correlated
    mode, root = laplace.approximate(model, Descent(2000, 40, 0.05), rng, rounds=1)
    x = np.array([[1.0, 2], [-3, 1]])
    assert mode[0].numpy() == pytest.approx(exact, abs=1e-3)
    assert torch.cholesky_inverse(root).numpy() == pytest.approx(covariance, rel=1e-4)
    predicted = laplace._mean_variance(model, mode, root, torch.tensor(x.T).float())
    assert predicted.numpy() == pytest.approx(np.diag(x @ covariance @ x.T), rel=1e-4)


def test_hmc_samples_it_with_an_adapted_step(correlated, rng):
    model, exact, covariance = correlated
    chains = hmc.sample(model, model.start(16, rng), 400, 7, rng)
    draws = chains.draws.numpy().astype(float)
    assert draws.mean(axis=(0, 1)) == pytest.approx(exact, abs=0.02)
    assert np.cov(draws.reshape(-1, 2).T) == pytest.approx(covariance, rel=0.1)
    assert 0.65 < chains.acceptance < 0.95
    assert hmc.r_hat(draws).max() < 1.02
    assert hmc.r_hat(draws + np.arange(16)[:, None]).min() > 5


@pytest.mark.parametrize("method", ["bnn-vi", "bnn-laplace", "bnn-hmc"])
def test_each_fits_ishigami_with_noise_that_varies(method):
    scores = uqbench.run(methods=method, problems="ishigami", repeats=1).scores.iloc[0]
    assert scores.r2 > 0.8
    assert scores.interval_corr > 0.5
    assert 0.83 < scores.coverage < 0.96
    assert method != "bnn-hmc" or (0.5 < scores.acceptance < 1 < scores.r_hat < 1.5)


@pytest.mark.parametrize(
    "method",
    ["bnn-vi[epochs=1000]", "bnn-laplace[epochs=1000]", "bnn-hmc[draws=30,leapfrog_steps=20]"],
)
def test_each_classifies(method):
    scores = uqbench.run(methods=method, problems="iris", repeats=1).scores.iloc[0]
    assert scores.accuracy > 0.9
    assert scores.nll < 0.45

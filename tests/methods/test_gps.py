import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel

import uqbench
from uqbench_methods.gps.collapsed import negative_log_likelihood


@pytest.fixture
def data(rng):
    x = rng.normal(size=(40, 2)).repeat(rng.integers(1, 6, 40), axis=0)
    return uqbench.Dataset(x, np.sin(2 * x[:, 0]) + x[:, 1] / 2 + rng.normal(0, 0.3, len(x)))


def test_the_collapsed_likelihood_is_scikit_learns_on_all_rows(data):
    model = GaussianProcessRegressor(
        ConstantKernel() * RBF([1, 1]) + WhiteKernel(), optimizer=None
    ).fit(data.x, data.y)
    expected, slope = model.log_marginal_likelihood(np.log([2, 0.7, 1.5, 0.2]), eval_gradient=True)
    value, gradient = negative_log_likelihood(np.log([2, 0.2, 0.7, 1.5]), data.replicates)
    assert -value == pytest.approx(expected)
    assert -gradient == pytest.approx(slope[[0, 3, 1, 2]])


def test_gpr_predicts_as_scikit_learn_on_all_rows(data, rng):
    kernel, at = ConstantKernel() * RBF([1, 1]) + WhiteKernel(), rng.normal(size=(20, 2))
    mean, sd = (
        GaussianProcessRegressor(kernel, normalize_y=True)
        .fit(data.x, data.y)
        .predict(at, return_std=True)
    )
    ours = uqbench.fit("gpr", data.x, data.y)(at)
    assert ours.mean == pytest.approx(mean, abs=2e-3)
    assert ours.sd == pytest.approx(sd, rel=2e-3)


def test_the_papers_gpr_is_its_equation_13_on_all_rows(data, rng):
    model, at = GaussianProcessRegressor(RBF(1, (1e-5, 10)), alpha=0.1), rng.normal(size=(20, 2))
    mean, sd = model.fit(data.x, data.y).predict(at, return_std=True)
    ours = uqbench.fit("gpr-paper[length_scale_bound=10,noise_var=0.1]", data.x, data.y)(at)
    assert ours.aleatoric_var is None
    assert (ours.mean, ours.sd) == (pytest.approx(mean, abs=1e-5), pytest.approx(sd, abs=1e-5))


def test_gpr_is_skipped_past_its_size():
    results = uqbench.run(methods="gpr", problems="cubic[points=2501,replicates=1]", repeats=1)
    assert (results.ok, results.scores.status[0]) == (True, "skipped")
    assert "2,501 distinct inputs are more than max_inputs=2,500" in results.scores.message[0]


@pytest.mark.needs("gpytorch")
def test_the_latent_process_agrees_with_gpytorch_on_all_rows(data, rng):
    import gpytorch
    import torch

    from uqbench_methods.gps.hetgp import MEAN
    from uqbench_methods.gps.kernel import Kernel
    from uqbench_methods.gps.latent import Observations, Posterior

    collapsed, noise = data.replicates, rng.uniform(0.05, 0.5, 40)
    x, at = torch.tensor(collapsed.x), torch.tensor(rng.normal(size=(9, 2)))
    y, variance = torch.tensor(collapsed.mean), torch.tensor(noise / collapsed.count)
    ours, seen = Kernel.start("matern", MEAN, x), Observations(x, y, variance)
    posterior = Posterior(ours, seen, torch.arange(40))

    class Exact(gpytorch.models.ExactGP):
        def forward(self, x):
            kernel = gpytorch.kernels.MaternKernel().double()
            kernel.lengthscale = 2**0.5
            return gpytorch.distributions.MultivariateNormal(
                posterior._level.expand(len(x)), kernel(x)
            )

    likelihood = gpytorch.likelihoods.FixedNoiseGaussianLikelihood(
        torch.tensor(noise[collapsed.index])
    )
    with torch.no_grad():
        expected = Exact(torch.tensor(data.x), torch.tensor(data.y), likelihood).eval()(at)
    assert torch.allclose(
        torch.stack(posterior(at)), torch.stack([expected.mean, expected.variance]), atol=1e-4
    )

    for rows in (torch.arange(40), torch.arange(1, 20)):  # exactly, and through inducing points
        cross, posterior = ours(x, x[rows]), Posterior(ours, seen, rows)
        k = (cross @ torch.linalg.solve(cross[rows], cross.T)).fill_diagonal_(1)
        weights = torch.linalg.inv(k + variance.diag()).sum(dim=0)
        assert float(posterior._level) == pytest.approx(
            float(weights @ y / weights.sum()), abs=1e-4
        )
        gain = torch.linalg.solve(k[1:, 1:] + variance[1:].diag(), k[0, 1:])
        expected = posterior._level + gain @ (y[1:] - posterior._level), 1 - gain @ k[0, 1:]
        assert torch.allclose(
            torch.stack(posterior.left_out)[:, 0], torch.stack(expected), atol=1e-5
        )


@pytest.mark.needs("gpytorch")
@pytest.mark.parametrize("shape", ["rbf", "matern"])
def test_the_evidence_and_its_gradient_hold_for_every_part_of_the_kernel(data, rng, shape):
    import torch
    from scipy.stats import multivariate_normal

    from uqbench_methods.gps.evidence import loss
    from uqbench_methods.gps.hetgp import MEAN
    from uqbench_methods.gps.kernel import Kernel
    from uqbench_methods.gps.latent import Observations

    x, y = torch.tensor(data.replicates.x), torch.tensor(data.replicates.mean)
    seen = Observations(x, y, torch.tensor(rng.uniform(0.05, 0.5, 40)))
    kernel = Kernel.start(shape, MEAN, x).with_main_effects(0.4).with_fold(x[0], x[1], 0.3)
    kernel = kernel.having(bend=x.new_tensor([1, -0.5]), log_nugget=x.new_tensor(-2))
    total = (kernel(x, x) + (seen.variance + kernel.nugget).diag()).numpy()
    levels = np.linspace(-2, 2, 4001)[:, None]
    best = multivariate_normal(cov=total).logpdf(y.numpy() - levels).max()
    value = loss(kernel, seen) - kernel.penalty(40) + 20 * np.log(2 * np.pi)
    assert float(value) == pytest.approx(-best, abs=1e-4)
    assert torch.autograd.gradcheck(
        lambda *values: loss(kernel.having(**dict(zip(kernel.values, values, strict=True))), seen),
        [value.clone().requires_grad_() for value in kernel.values.values()],
    )


@pytest.mark.needs("gpytorch")
def test_a_main_effect_is_a_squared_exponential_process(rng):
    import torch

    from uqbench_methods.gps.hetgp import MEAN
    from uqbench_methods.gps.kernel import Kernel

    x = torch.linspace(-1, 1, 50, dtype=torch.float64)[:, None]
    plain = Kernel.start("rbf", MEAN, x)
    for length in (0.2, 1, 3):
        both = plain.with_main_effects(2, x.new_tensor([length]).log())
        assert (both(x, x) - plain(x, x)).numpy() == pytest.approx(4 * RBF(length)(x), abs=0.01)


@pytest.mark.needs("gpytorch")
@pytest.mark.parametrize(
    "function",
    [
        lambda x: np.sin(9 * x[0]) + np.cos(12 * x[1]) + np.sin(7 * x[2]),
        lambda x: np.tanh(40 * (x[0] + x[1] - 1)),
        lambda x: np.sin(4 * (x[0] - x[1] + x[2] - x[3])),
    ],
    ids=["main effects", "an oblique jump", "a direction between the axes"],
)
def test_hetgp_finds_structure_that_a_length_per_input_misses(rng, function):
    x, at = rng.random((200, 5)), rng.random((1000, 5))
    y = function(x.T) + rng.normal(0, 0.1, 200)
    ours, plain = (uqbench.fit(name, x, y)(at).mean - function(at.T) for name in ("hetgp", "gpr"))
    assert ours.std() < 0.6 * plain.std()


@pytest.mark.needs("gpytorch")
@pytest.mark.parametrize(
    ("inputs", "counts", "inducing"),
    [
        (60, [30], 1000),
        (300, [2], 1000),
        (200, [1, 1, 2, 8], 1000),
        (600, [1], 1000),
        (4000, [1], 200),
    ],
    ids=["many", "few", "unequal", "none", "inducing points"],
)
def test_hetgp_learns_the_noise_whatever_the_replicates(rng, inputs, counts, inducing):
    x = rng.uniform(-1, 1, inputs).repeat(np.resize(counts, inputs))
    y = np.sin(4 * x) + 0.2 * np.exp(x) * rng.normal(size=len(x))
    at = np.array([-0.7, 0, 0.7])
    prediction = uqbench.fit("hetgp", x, y, inducing_points=inducing)(at)
    assert prediction.aleatoric_var**0.5 == pytest.approx(0.2 * np.exp(at), rel=0.2)
    assert prediction.mean == pytest.approx(np.sin(4 * at), abs=0.12)


@pytest.mark.needs("gpytorch")
def test_hetgp_stays_sharp_far_past_its_inducing_points():
    scores = uqbench.run(
        methods="hetgp[inducing_points=300]",
        problems="ishigami[points=8000,replicates=1,test_points=2000]",
        repeats=1,
    ).scores
    assert scores.kl_true[0] < 0.1
    assert scores.coverage[0] == pytest.approx(0.9, abs=0.025)


def test_starting_from_a_sample_finds_the_same_summit(monkeypatch, rng):
    x = rng.normal(size=(300, 3))
    y = np.sin(2 * x[:, 0]) + x[:, 1] / 10 + rng.normal(0, 0.2, 300)
    direct = uqbench.fit("gpr", x, y)(x)
    monkeypatch.setattr("uqbench_methods.gps.collapsed.PILOT", 80)
    piloted = uqbench.fit("gpr", x, y)(x)
    assert piloted.mean == pytest.approx(direct.mean, abs=0.01)
    assert piloted.sd == pytest.approx(direct.sd, rel=0.01)

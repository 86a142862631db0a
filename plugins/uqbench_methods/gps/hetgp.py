"""A heteroscedastic Gaussian process: y = f(x) + N(0, exp g(x)), with a GP on f and one on g.

The two are fitted in turn. Given g, f sees each input's mean with variance exp(g)/count. Given f,
g takes a step of Fisher scoring on the exact likelihood, in which an input speaks through the
scatter of its replicates and through its leave-one-out residual. So one model serves many, few,
unequal or no replicates.
"""

import numpy as np
import torch
from torch import Tensor

from uqbench import Cell, ClassProbabilities, Floats, Normal, Predict, Scaling, derive_rng
from uqbench_methods.gps.latent import KERNELS, Posterior, Prior, Process

MEAN = Prior(signal=(0, 3), length=(0, 2), noise_factor=(0, 1e-2))
CONSTANT_NOISE = Prior(signal=(0, 3), length=(0, 2), noise_factor=(0, 10))
LOG_NOISE = Prior(signal=(-1, 1.5), length=(0.5, 1), noise_factor=(0, 0.3))
LEAST_NOISE = 1e-10
ROUNDS = 3
DIRICHLET_PRIOR = 0.01
CLASS_DRAWS = 64


def fit(cell: Cell) -> Predict:
    scaling = Scaling.of(cell.train)
    data = scaling.replicates(cell.train.replicates)
    x, count, mean, var = (_tensor(a, cell) for a in (data.x, data.count, data.mean, data.var))
    # Past this many inputs, a fixed random sample sets the hyperparameters and induces the rest.
    size = cell.params["inducing_points"]
    some = torch.as_tensor(np.sort(derive_rng("inducing").permutation(len(x))[:size]))
    if cell.train.classes:
        return _classifier(cell, scaling, x, some)

    spare = float((count - 1).sum())
    noise = torch.full_like(mean, max(float(count @ var) / spare, LEAST_NOISE) if spare else 0.1)
    replicated = spare >= len(x) / 2
    f = _best_process(cell, MEAN if replicated else CONSTANT_NOISE, x[some], mean[some], (noise / count)[some])
    noise = (noise * f.noise_factor).clamp_min(LEAST_NOISE)
    f = f.with_prior(MEAN)
    g = Process("matern", LOG_NOISE, torch.cat([x, mean[:, None]], dim=1))
    for round_ in range(ROUNDS):
        latent = Posterior(f, x, mean, noise / count, x[some])
        others, doubt = latent.left_out
        # Noise often follows the size of the response, so g also sees the predicted mean.
        z = torch.cat([x, others[:, None]], dim=1)
        for step in range(2):
            target, variance = _scoring_step(noise, count, var, mean - others, doubt)
            if step == 0:
                g.learn(z[some], target[some], variance[some], steps=10)
            log_noise = Posterior(g, z, target, variance, z[some])
            noise = _expected_noise(*log_noise(z))
        if round_ != 1:
            f.learn(x[some], mean[some], (noise / count)[some], steps=10)
    latent = Posterior(f, x, mean, noise / count, x[some])

    def predict(x: Floats) -> Normal:
        inputs = _tensor(scaling.inputs(x), cell)
        centre, epistemic = latent(inputs)
        aleatoric = _expected_noise(*log_noise(torch.cat([inputs, centre[:, None]], dim=1)))
        return Normal(*(t.cpu().numpy() for t in (centre, aleatoric, epistemic))).rescaled(*scaling.y)

    return predict


def _scoring_step(
    noise: Tensor, count: Tensor, var: Tensor, residual: Tensor, doubt: Tensor
) -> tuple[Tensor, Tensor]:
    """Working observations of g = ln(noise), and their variances."""
    total = doubt + noise / count
    share = noise / count / total
    score = (count * var / noise - (count - 1) + share * (residual**2 / total - 1)) / 2
    information = ((count - 1 + share**2) / 2).clamp_min(1e-4)
    return noise.log() + score / information, 1 / information


def _expected_noise(mean: Tensor, var: Tensor) -> Tensor:
    return (mean + var / 2).exp().clamp(LEAST_NOISE, 1e4)


def _best_process(cell: Cell, prior: Prior, x: Tensor, y: Tensor, variance: Tensor) -> Process:
    """With the more probable kernel, unless one is named."""
    names = KERNELS if cell.params["kernel"] == "auto" else [cell.params["kernel"]]
    losses: dict[Process, float] = {}
    for name in names:
        process = Process(name, prior, x)
        if losses:
            process.theta = next(iter(losses)).theta
        else:
            process.start_from_best_length(x, y, variance)
        losses[process] = process.learn(x, y, variance, steps=30)
    return min(losses, key=losses.__getitem__)


def _classifier(cell: Cell, scaling: Scaling, x: Tensor, some: Tensor) -> Predict:
    """Dirichlet-based GP classification (Milios et al., 2018): regression on log-normal
    stand-ins for each class's count, whose variance falls as the count grows."""
    alpha = _tensor(cell.train.class_counts, cell).T + DIRICHLET_PRIOR
    variances = (1 / alpha).log1p()
    latents = []
    for y, variance in zip(alpha.log() - variances / 2, variances, strict=True):
        process = _best_process(cell, MEAN, x[some], y[some], variance[some])
        latents.append(Posterior(process, x, y, variance, x[some]))
    draws = derive_rng("class draws").standard_normal((CLASS_DRAWS // 2, 1, len(alpha)))
    shared = _tensor(np.concatenate([draws, -draws]), cell)

    def predict(x: Floats) -> ClassProbabilities:
        inputs = _tensor(scaling.inputs(x), cell)
        mean, var = (torch.stack(t, dim=1) for t in zip(*(f(inputs) for f in latents), strict=True))
        return ClassProbabilities((mean + var.sqrt() * shared).softmax(dim=2).cpu().numpy())

    return predict


def _tensor(values: np.ndarray, cell: Cell) -> Tensor:
    return torch.tensor(values, dtype=torch.float64, device=cell.device)

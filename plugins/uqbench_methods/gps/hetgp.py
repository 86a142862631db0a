"""A heteroscedastic Gaussian process: y = f(x) + N(0, exp g(x)), with a GP on f and one on g.

The two are fitted in turn. Given g, f sees each input's mean with variance exp(g) / count. Given
f, each input tells g of its noise through the scatter of its replicates and through its
leave-one-out residual. So one model serves many, few, unequal or no replicates.
"""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from uqbench import Cell, ClassProbabilities, Floats, Normal, Predict, Scaling, derive_rng
from uqbench_methods.gps.latent import KERNELS, Posterior, Prior, Process
from uqbench_methods.gps.log_variance import LEAST, Evidence, LogVariance

MEAN = Prior(log_signal=(0, 3), log_nugget=(-25, 1), log_length=(0, 2), bend=(0, 1))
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

    if (count - 1).sum() < len(x) / 2:  # where replicates are rare, equal ones are mostly copies
        count = count.where(var > 0, 1)
    f, constant = _with_constant_noise(cell, x[some], count[some], mean[some], var[some])
    g, noise = LogVariance(x, mean, some, constant), torch.full_like(mean, constant)
    for round_ in range(ROUNDS):
        others, doubt = Posterior(f, x, mean, noise / count, x[some]).left_out
        evidence = Evidence(mean - others, 1 / count, doubt, count * var, count - 1)
        g.update(others, evidence, learn=round_ != 1)
        noise = g(x, others)
        if round_ != 1:
            f.learn(x[some], mean[some], (noise / count)[some], steps=10)
    latent = Posterior(f, x, mean, noise / count, x[some])

    # A GP's own variance ignores y, so it misses where f is rougher than elsewhere. A third GP,
    # on the leave-one-out residuals, stretches it there.
    (others, doubt), stretch, none = latent.left_out, LogVariance(x, mean, some, 1), 0 * mean
    stretch.update(others, Evidence(mean - others, doubt, noise / count, none, none))

    def predict(x: Floats) -> Normal:
        inputs = _tensor(scaling.inputs(x), cell)
        centre, doubt = latent(inputs)
        parts = centre, g(inputs, centre), doubt * stretch(inputs, centre).clamp_min(1)
        return Normal(*(part.cpu().numpy() for part in parts)).rescaled(*scaling.y)

    return predict


def _with_constant_noise(
    cell: Cell, x: Tensor, count: Tensor, mean: Tensor, var: Tensor
) -> tuple[Process, float]:
    """The start: noise pooled from the replicates or, where they are few, learned as a nugget."""
    if (freedom := float((count - 1).sum())) >= len(x) / 2:
        noise = max(float(count @ var) / freedom, LEAST)
        return _best_process(cell, MEAN, x, mean, noise / count), noise
    start = _best_process(cell, replace(MEAN, log_nugget=(-2.5, 5)), x, mean, 0 * mean)
    f = Process(start.kernel, MEAN, x)
    f.theta[0], f.theta[2:] = start.theta[0], start.theta[2:]
    return f, float(start.nugget)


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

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
from uqbench_methods.gps.evidence import learn
from uqbench_methods.gps.kernel import SHAPES, Kernel, Prior
from uqbench_methods.gps.latent import Blend, Observations, Posterior
from uqbench_methods.gps.log_variance import LEAST, Evidence, LogVariance
from uqbench_methods.gps.structure import grown, plain_kernel

MEAN = Prior(
    log_signal=(0, 3),
    log_nugget=(-25, 1),
    log_length=(0, 2),
    bend=(0, 1),
    log_effect_length=(-0.5, 1),
    effect=(0.1, 1),
    relevance=(0.05, 1.5),
)
SEARCHED = 500  # inputs on which the kernel's form is chosen
DIRICHLET_PRIOR = 0.01
CLASS_DRAWS = 64


def fit(cell: Cell) -> Predict:
    scaling = Scaling.of(cell.train)
    data = scaling.replicates(cell.train.replicates)
    x, count, mean, var = (_tensor(a, cell) for a in (data.x, data.count, data.mean, data.var))
    # On large data, `some` inputs set the kernels' parameters and induce the rest.
    order = derive_rng("inducing").permutation(len(x))[: cell.params["inducing_points"]]
    some, few = (torch.as_tensor(np.sort(rows)) for rows in (order, order[:SEARCHED]))
    if cell.train.classes:
        return _classifier(cell, scaling, x, some)

    if (count - 1).sum() < len(x) / 2:  # where replicates are rare, equal ones are mostly copies
        count = count.where(var > 0, 1)
    kernel, constant = _with_constant_noise(cell, x[few], count[few], mean[few], var[few])
    g, kernels = LogVariance(x, mean, some, constant, main_effects=True), [(1.0, kernel)]
    seen = Observations(x, mean, constant / count)
    for step in ("grow", "settle", "polish"):
        others, doubt = Blend(kernels, seen, some).left_out
        evidence = Evidence(mean - others, 1 / count, doubt, count * var, count - 1)
        g.update(others, evidence, relearn=step != "settle")
        seen = Observations(x, mean, g(x, others) / count)
        if step == "grow":  # only now, or a noisy region would pass for a feature
            kernels = grown(kernel, seen[few])
        if step == "polish" or (step == "grow" and len(few) < len(some)):
            kernels = [(share, learn(k, seen[some], steps=10).kernel) for share, k in kernels]
    latent = Blend(kernels, seen, some)

    # A GP's own variance ignores y, so it misses where f is rougher than elsewhere. A third GP,
    # on the leave-one-out residuals, stretches it there.
    (others, doubt), none = latent.left_out, 0 * mean
    stretch = LogVariance(x, mean, some, 1, main_effects=False)
    stretch.update(others, Evidence(mean - others, doubt, g.left_out / count, none, none))
    # Those residuals still flatter the fit, since each helped to set the kernel's parameters.
    optimism = 1 + 2.5 * sum(v.numel() for v in kernels[0][1].values.values()) / len(some)

    def predict(x: Floats) -> Normal:
        inputs = _tensor(scaling.inputs(x), cell)
        centre, doubt = latent(inputs)
        parts = centre, g(inputs, centre), optimism * doubt * stretch(inputs, centre).clamp_min(1)
        return Normal(*(part.cpu().numpy() for part in parts)).rescaled(*scaling.y)

    return predict


def _with_constant_noise(
    cell: Cell, x: Tensor, count: Tensor, mean: Tensor, var: Tensor
) -> tuple[Kernel, float]:
    """The start: noise pooled from the replicates or, where they are few, learned as a nugget."""
    if (freedom := float((count - 1).sum())) >= len(x) / 2:
        noise = max(float(count @ var) / freedom, LEAST)
        return plain_kernel(_shapes(cell), MEAN, Observations(x, mean, noise / count)), noise
    prior = replace(MEAN, log_nugget=(-2.5, 5))
    noisy = plain_kernel(_shapes(cell), prior, Observations(x, mean, 0 * mean))
    kernel = replace(noisy, prior=MEAN).having(log_nugget=x.new_tensor(MEAN.log_nugget[0]))
    return kernel, float(noisy.nugget)


def _shapes(cell: Cell) -> tuple[str, ...]:
    return SHAPES if cell.params["kernel"] == "auto" else (cell.params["kernel"],)


def _classifier(cell: Cell, scaling: Scaling, x: Tensor, some: Tensor) -> Predict:
    """Dirichlet-based GP classification (Milios et al., 2018): regression on log-normal
    stand-ins for each class's count, whose variance falls as the count grows."""
    alpha = _tensor(cell.train.class_counts, cell).T + DIRICHLET_PRIOR
    variances = (1 / alpha).log1p()
    latents = []
    for y, variance in zip(alpha.log() - variances / 2, variances, strict=True):
        seen = Observations(x, y, variance)
        latents.append(Posterior(plain_kernel(_shapes(cell), MEAN, seen[some]), seen, some))
    draws = derive_rng("class draws").standard_normal((CLASS_DRAWS // 2, 1, len(alpha)))
    shared = _tensor(np.concatenate([draws, -draws]), cell)

    def predict(x: Floats) -> ClassProbabilities:
        inputs = _tensor(scaling.inputs(x), cell)
        mean, var = (torch.stack(t, dim=1) for t in zip(*(f(inputs) for f in latents), strict=True))
        return ClassProbabilities((mean + var.sqrt() * shared).softmax(dim=2).cpu().numpy())

    return predict


def _tensor(values: np.ndarray, cell: Cell) -> Tensor:
    return torch.tensor(values, dtype=torch.float64, device=cell.device)

"""Mean-field variational inference, by the reparameterised gradient (Blundell et al., 2015)."""

import numpy as np
import torch
from torch import Tensor

from uqbench import Cell, Predict, Scaling, derive_rng
from uqbench_methods.bayes.model import Descent, Model, predictor, warm_up

STEPS = 8000
START_SD = 0.01  # of the prior's, so that the means find the data before the noise sets in


def fit(cell: Cell) -> Predict:
    scaling, rng = Scaling.of(cell.train), derive_rng(cell.seed, "vi")
    model = Model.of(cell, scaling)
    mean, sd = approximate(model, Descent.of(cell, model.inputs, STEPS), rng)
    return predictor(model, _draws(mean, sd, cell.params["samples"], rng), cell, scaling)


def approximate(model: Model, descent: Descent, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
    """The means and sds of the independent normals that maximise the evidence lower bound."""

    def loss(values: Tensor, rows: Tensor | None, done: float) -> Tensor:
        mean, sd = values[0], values[1].exp()
        ratio = sd / model.prior_sd
        divergence = ((ratio**2 + (mean / model.prior_sd) ** 2) / 2 - ratio.log()).sum()
        # The prior's pull grows over the first half; at full strength it prunes too early.
        return (
            model.nll(_draws(mean, sd, 2, rng), rows, warm_up(done)).mean()
            + min(1, 2 * done) * divergence
        )

    start = torch.stack([model.start(1, rng)[0], (START_SD * model.prior_sd).log()])
    values = descent.minimise(loss, start, model.inputs, rng)
    return values[0], values[1].exp()


def _draws(mean: Tensor, sd: Tensor, count: int, rng: np.random.Generator) -> Tensor:
    """In mirrored pairs, which cancel most of the sampling noise."""
    half = mean.new_tensor(rng.standard_normal(((count + 1) // 2, len(mean)), dtype=np.float32))
    return mean + sd * torch.cat([half, -half])[:count]

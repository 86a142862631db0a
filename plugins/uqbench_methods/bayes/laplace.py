"""Laplace's approximation with the full Gauss-Newton matrix, and predictions from the network
linearised at its mode (Immer, Korzepa and Bauer, 2021).

At the mode alone, a flexible noise output collapses onto the residuals. So the mode is sought in
rounds, each with the last round's uncertainty of the mean added to the squared residuals, and with
the prior's scale moved to where the evidence is greatest (MacKay, 1992).
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

import uqbench
from uqbench import Cell, Floats, Predict, Scaling, derive_rng
from uqbench_methods.bayes.model import Descent, Model, warm_up
from uqbench_methods.networks.recipe import LEAST_VARIANCE, log_probabilities, mean_and_variance

STEPS, ROUNDS = 8000, 10
MOST_WEIGHTS = 6000
CHUNK = 1024


def fit(cell: Cell) -> Predict:
    scaling, rng = Scaling.of(cell.train), derive_rng(cell.seed, "laplace")
    model = Model.of(cell, scaling)
    if (size := len(model.prior_sd)) > MOST_WEIGHTS:
        raise uqbench.Skip(
            f"{size:,} weights are more than the {MOST_WEIGHTS:,} that it can invert"
        )
    mode, root = approximate(model, Descent.of(cell, model.inputs, STEPS), rng)
    if cell.train.classes:
        draws = root.new_tensor(rng.standard_normal((size, cell.params["samples"])))

    def predict(x: Floats) -> uqbench.Prediction:
        inputs = model.table.new_tensor(scaling.inputs(x).T)
        outputs = model.outputs(mode, inputs)[0].T.cpu().numpy()
        if cell.train.classes:
            shifts = torch.cat([part @ draws for part in _whitened(model, mode, root, inputs)])
            return uqbench.ClassProbabilities(
                np.exp(log_probabilities(outputs + shifts.permute(2, 0, 1).cpu().numpy()))
            )
        doubt = _mean_variance(model, mode, root, inputs).cpu().numpy()
        return uqbench.Normal(*mean_and_variance(outputs), doubt).rescaled(*scaling.y)

    return predict


def approximate(
    model: Model, descent: Descent, rng: np.random.Generator, rounds: int = ROUNDS
) -> tuple[Tensor, Tensor]:
    """The mode, with shape (1, ·), and the Cholesky factor of the posterior's precision."""
    mode, data, d = model.start(1, rng), model.table, model.recipe.sizes[0]
    descent = replace(descent, steps=max(descent.steps // rounds, 1))
    for k in range(rounds):

        def loss(
            w: Tensor, rows: Tensor | None, done: float, model: Model = model, k: int = k
        ) -> Tensor:
            return model.energy(w, rows, warm_up((k + done) / rounds))

        fading = replace(descent, learning_rate=descent.learning_rate * (1 - k / rounds))
        mode = fading.minimise(loss, mode, model.inputs, rng)
        root = _precision_root(model, mode)
        determined = len(root) - (torch.cholesky_inverse(root).diagonal() / model.prior_sd**2).sum()
        scale = ((mode / model.prior_sd).square().sum() / determined).sqrt().clamp(0.7, 1.5).float()
        table = data.clone()
        if model.recipe.loss == "normal":
            table[-2] += _mean_variance(model, mode, root, data[:d]).float()
        model = replace(model, table=table, prior_sd=model.prior_sd * scale)
    return mode, root


def _precision_root(model: Model, mode: Tensor) -> Tensor:
    precision, d = model.prior_sd.double().pow(-2).diag(), model.recipe.sizes[0]
    for table in torch.split(model.table, CHUNK, dim=1):
        outputs, slopes = (
            model.outputs(mode, table[:d])[0].T.double(),
            _jacobian(model, mode, table[:d]),
        )
        if model.recipe.loss == "classes":  # the Fisher information is diag(p) − ppᵀ
            p = outputs.softmax(dim=1)[..., None]
            slopes = p.sqrt() * (slopes - (p * slopes).sum(dim=1, keepdim=True))
        else:  # it is 1/v for the mean, and 1/(2v²) for the variance
            v = functional.softplus(outputs[:, 1]) + LEAST_VARIANCE
            slopes = (
                slopes
                * torch.stack([v**-0.5, outputs[:, 1].sigmoid() / v / 2**0.5], dim=1)[..., None]
            )
        rows = (slopes * table[-1].sqrt()[:, None, None]).flatten(0, 1)
        precision.addmm_(rows.T, rows)
    root: Tensor = torch.linalg.cholesky(precision)
    return root


def _jacobian(model: Model, mode: Tensor, x: Tensor) -> Tensor:
    """(n, outputs, weights). Each row gets a copy of the network, so one pass gives them all."""
    copies = mode.repeat(x.shape[1], 1).requires_grad_()
    totals = model.outputs(copies, x.T[..., None]).sum(dim=(0, 2))
    return torch.stack(
        [torch.autograd.grad(t, copies, retain_graph=True)[0] for t in totals], dim=1
    ).double()


def _whitened(model: Model, mode: Tensor, root: Tensor, x: Tensor) -> Iterator[Tensor]:
    """J L⁻ᵀ, in chunks of rows: how the outputs move with standard normal draws."""
    for chunk in torch.split(x, CHUNK, dim=1):
        slopes = _jacobian(model, mode, chunk)
        slopes = slopes if model.recipe.loss == "classes" else slopes[:, :1]
        yield torch.linalg.solve_triangular(
            root.T, slopes.flatten(0, 1), upper=True, left=False
        ).reshape(slopes.shape)


def _mean_variance(model: Model, mode: Tensor, root: Tensor, x: Tensor) -> Tensor:
    return torch.cat([part[:, 0].square().sum(dim=1) for part in _whitened(model, mode, root, x)])

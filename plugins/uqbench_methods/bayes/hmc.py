"""Hamiltonian Monte Carlo (Neal, 2011), with the chains run as one stack."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from uqbench import Cell, Floats, Predict, Scaling, Skip, derive_rng
from uqbench_methods.bayes.model import Descent, Model, predictor, warm_up

START_STEPS = 1500
TARGET_ACCEPTANCE = 0.75
MOST_INPUTS = 5000
WATCHED_INPUTS = 100


def fit(cell: Cell) -> Predict:
    scaling, rng, params = Scaling.of(cell.train), derive_rng(cell.seed, "hmc"), cell.params
    model = Model.of(cell, scaling)
    if model.inputs > MOST_INPUTS:
        raise Skip(
            f"{model.inputs:,} distinct inputs are more than {MOST_INPUTS:,}, and each step "
            "needs all"
        )
    start = Descent.of(cell, model.inputs, START_STEPS).minimise(
        lambda w, rows, done: model.energy(w, rows, warm_up(done)),
        model.start(params["chains"], rng),
        model.inputs,
        rng,
    )
    chains = sample(model, start, params["draws"], params["leapfrog_steps"], rng)
    kept = np.unique(
        np.linspace(0, params["draws"] - 1, math.ceil(params["samples"] / params["chains"])).astype(
            int
        )
    )
    predict = predictor(model, chains.draws[torch.as_tensor(kept)].flatten(0, 1), cell, scaling)
    # Chains never agree on the weights, which can be permuted; they should on the function.
    watched = model.table[: model.recipe.sizes[0], :: math.ceil(model.inputs / WATCHED_INPUTS)]
    outputs = torch.stack([model.outputs(draw, watched) for draw in chains.draws])
    values = outputs.softmax(dim=2) if cell.train.classes else outputs[:, :, :1]
    spread = r_hat(values.flatten(2).cpu().numpy().astype(float))
    predict.diagnostics.update(
        {
            "acceptance": chains.acceptance,
            "r_hat": float(np.median(spread)),
            "r_hat_max": float(spread.max()),
        }
    )
    return predict


@dataclass(frozen=True, eq=False)
class Chains:
    draws: Tensor
    """(draws, chains, weights)."""
    acceptance: float


def sample(
    model: Model, start: Tensor, draws: int, leapfrog_steps: int, rng: np.random.Generator
) -> Chains:
    """First as many transitions as `draws` are spent, and dropped, on adapting each chain's step
    size by dual averaging (Hoffman and Gelman, 2014) and its masses to the gradients seen."""
    position, scale = start, model.prior_sd.expand_as(start)
    energy, gradient = _energy_and_gradient(model, position)
    tuner, squares, kept, accepted = _StepSize(start.new_full((len(start), 1), 1e-3)), [], [], []
    for k in range(2 * draws):
        # A step that varies at random keeps a trajectory from returning to where it began.
        step = scale * (tuner.current if k < draws else tuner.settled) * rng.uniform(0.7, 1.1)
        momentum = start.new_tensor(rng.standard_normal(start.shape))
        moved, slope, before = position, gradient, energy + momentum.square().sum(dim=1) / 2
        for leap in range(leapfrog_steps):
            momentum = momentum.addcmul(step, slope, value=-1 if leap else -0.5)
            moved = moved.addcmul(step, momentum)
            after, slope = _energy_and_gradient(model, moved)
        kinetic = (momentum - step * slope / 2).square().sum(dim=1) / 2
        chance = (before - after - kinetic).clamp_max(0).exp().nan_to_num(0)
        accept = start.new_tensor(rng.random(len(start))) < chance
        energy = after.where(accept, energy)
        position, gradient = (
            moved.where(accept[:, None], position),
            slope.where(accept[:, None], gradient),
        )
        if k >= draws:
            kept.append(position)
            accepted.append(accept)
            continue
        tuner.update(chance[:, None])
        squares.append(gradient.square())
        if k in (draws // 4, draws // 2):  # under the posterior, E[gradient²] is the curvature
            scale = (
                torch.stack(squares[len(squares) // 3 :]).mean(dim=0) + model.prior_sd**-2
            ).rsqrt()
            tuner, squares = _StepSize(torch.full_like(tuner.current, 0.02)), []
    return Chains(torch.stack(kept), float(torch.stack(accepted).float().mean()))


def r_hat(values: Floats) -> Floats:
    """Split R-hat (Gelman et al., 2013) for each quantity in (draws, chains, quantities)."""
    half = len(values) // 2
    halves = np.concatenate([values[:half], values[half : 2 * half]], axis=1)
    within, between = (
        halves.var(axis=0, ddof=1).mean(axis=0),
        halves.mean(axis=0).var(axis=0, ddof=1),
    )
    return np.asarray(np.sqrt((half - 1) / half + between / np.maximum(within, 1e-30)))


class _StepSize:
    def __init__(self, start: Tensor) -> None:
        self.current = self.settled = start
        self._centre, self._shortfall, self._count = (10 * start).log(), torch.zeros_like(start), 0

    def update(self, chance: Tensor) -> None:
        self._count += 1
        self._shortfall += (TARGET_ACCEPTANCE - chance - self._shortfall) / (self._count + 10)
        self.current = (self._centre - self._shortfall * math.sqrt(self._count) / 0.05).exp()
        self.settled = self.settled.log().lerp(self.current.log(), self._count**-0.75).exp()


def _energy_and_gradient(model: Model, position: Tensor) -> tuple[Tensor, Tensor]:
    leaf = position.detach().requires_grad_()
    energy = model.energy(leaf)
    return energy.detach(), torch.autograd.grad(energy.sum(), leaf)[0]

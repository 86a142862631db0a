"""The network's prior and likelihood. Weights have shape (draws, ·), so draws run as one stack."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from uqbench import Cell, Scaling
from uqbench_methods.networks.network import Network
from uqbench_methods.networks.predictor import Predictor
from uqbench_methods.networks.recipe import (
    Recipe,
    collapsed_table,
    layer_sizes,
)
from uqbench_methods.networks.torch_parts import Adam, layers_of, outputs_of, row_losses
from uqbench_methods.networks.torch_stack import TorchStack


@dataclass(frozen=True, eq=False)
class Model:
    recipe: Recipe
    table: Tensor
    """(columns, n): the inputs, the targets, and each input's count."""
    prior_sd: Tensor
    """Of each weight, about 0."""

    @classmethod
    def of(cls, cell: Cell, scaling: Scaling) -> "Model":
        classes = len(cell.train.classes)
        recipe = Recipe(
            layer_sizes(cell, classes or 2), "classes" if classes else "normal", first_layer_sd=0.7
        )
        # Each matrix's prior shrinks with its inputs, so that every layer keeps its scale.
        sd = [np.r_[np.full(i * o, i**-0.5), np.ones(o)] for i, o in recipe.shapes]
        table = torch.tensor(
            collapsed_table(cell.train, scaling)[:-1].T, device=cell.device
        ).contiguous()
        return cls(recipe, table, cell.params["prior_sd"] * table.new_tensor(np.concatenate(sd)))

    @property
    def inputs(self) -> int:
        return self.table.shape[1]

    def outputs(self, weights: Tensor, x: Tensor) -> Tensor:
        """(draws, outputs, n) for x with shape (d, n) or (draws, d, n)."""
        return outputs_of(
            self.recipe, layers_of(self.recipe, weights), x.expand(len(weights), -1, -1), None
        )

    def nll(self, weights: Tensor, rows: Tensor | None = None, beta: float = 0) -> Tensor:
        """Of all the data, for each draw; estimated without bias from `rows`, if given."""
        table, d = self.table if rows is None else self.table[:, rows], self.recipe.sizes[0]
        losses = row_losses(
            self.recipe.loss, self.outputs(weights, table[:d]), table[None, d:], beta
        )
        return losses @ table[-1] * (self.inputs / table.shape[1])

    def energy(self, weights: Tensor, rows: Tensor | None = None, beta: float = 0) -> Tensor:
        """The negative log posterior, up to a constant."""
        return self.nll(weights, rows, beta) + (weights / self.prior_sd).square().sum(dim=1) / 2

    def start(self, draws: int, rng: np.random.Generator) -> Tensor:
        return self.table.new_tensor(
            np.stack([self.recipe.initial_weights(rng) for _ in range(draws)])
        )


@dataclass(frozen=True)
class Descent:
    """Adam on random batches of inputs, with a learning rate that falls to 0."""

    steps: int
    batch_size: int
    learning_rate: float

    @classmethod
    def of(cls, cell: Cell, inputs: int, steps: int) -> "Descent":
        size = min(cell.params["batch_size"] or 256, inputs)
        given = (cell.params["epochs"] or 0) * math.ceil(inputs / size)
        return cls(given or steps, size, cell.params["learning_rate"])

    def minimise(
        self,
        loss: Callable[[Tensor, Tensor | None, float], Tensor],
        start: Tensor,
        inputs: int,
        rng: np.random.Generator,
    ) -> Tensor:
        """`loss` takes the values, the batch's rows, and the share of the steps that is done."""
        values = start.detach().clone()
        adam, leaf = Adam(values), values.detach().requires_grad_()
        for step in range(self.steps):
            rows, done = None, (step + 0.5) / self.steps
            if self.batch_size < inputs:
                rows = torch.as_tensor(
                    rng.choice(inputs, self.batch_size, replace=False), device=start.device
                )
            [gradient] = torch.autograd.grad(loss(leaf, rows, done).sum(), leaf)
            adam.step(
                gradient, self.learning_rate * min(done / 0.05, (1 + math.cos(math.pi * done)) / 2)
            )
        return values


def warm_up(done: float) -> float:
    """The β of β-NLL: it keeps the noise from explaining the signal away, and is 0 by half-way."""
    return max(0.0, min(0.5, 2 - 4 * done))


def predictor(model: Model, draws: Tensor, cell: Cell, scaling: Scaling) -> Predictor:
    """The mixture over draws of the weights."""
    return Predictor(
        Network(TorchStack, model.recipe, draws.cpu().numpy(), None, cell.device), scaling
    )

"""The layers, losses and optimizer of Torch networks that lie along a leading axis."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional
from torch.optim.adamw import adamw

from uqbench_methods.networks.recipe import LEAST_VARIANCE, PITCH, Recipe


class Adam:
    """On one tensor, in place. Constructing a Torch optimizer would import the whole compiler."""

    def __init__(self, values: Tensor, weight_decay: float = 0) -> None:
        self._values, self._weight_decay = values, weight_decay
        self._first, self._second = torch.zeros_like(values), torch.zeros_like(values)
        self._count = values.new_zeros(())

    def step(self, gradient: Tensor, rate: float | Tensor) -> None:
        adamw(
            *([self._values], [gradient], [self._first], [self._second], [], [self._count]),
            fused=True,
            amsgrad=False,
            maximize=False,
            beta1=0.9,
            beta2=0.99,
            eps=1e-8,
            lr=rate,
            weight_decay=self._weight_decay,
        )


def total_loss(recipe: Recipe, outputs: Tensor, targets: Tensor) -> Tensor:
    """The sum over the networks of each one's weighted mean loss; the last target is the weight."""
    weight = targets[:, -1] / targets[:, -1].sum(dim=1, keepdim=True).clamp_min(1e-20)
    return (row_losses(recipe.loss, outputs, targets, recipe.beta) * weight).sum()


def row_losses(loss: str, outputs: Tensor, targets: Tensor, beta: float) -> Tensor:
    """(networks, rows): the loss of one observation at each input."""
    if loss == "classes":
        return -(targets[:, :-1] * outputs.log_softmax(dim=1)).sum(dim=1)
    mean, *raw = outputs.unbind(dim=1)
    squared = (mean - targets[:, 0]).square() + targets[:, 1]
    if loss == "squared":
        return squared
    variance = functional.softplus(raw[0]) + LEAST_VARIANCE
    return (variance.log() + squared / variance) * (variance.detach() ** beta / 2 if beta else 0.5)


def layers_of(recipe: Recipe, weights: Tensor) -> list[Tensor]:
    """Views of each matrix (networks, inputs, outputs) and bias (networks, 1, outputs)."""
    shapes = [shape for i, o in recipe.shapes for shape in ((i, o), (1, o))]
    parts = torch.split(weights, [i * o for i, o in shapes], dim=1)
    return [part.view(-1, *shape) for part, shape in zip(parts, shapes, strict=True)]


def outputs_of(recipe: Recipe, layers: Sequence[Tensor], x: Tensor, masks: Tensor | None) -> Tensor:
    activation = getattr(functional, recipe.activation)
    for k in range(0, len(layers) - 2, 2):
        x = torch.baddbmm(layers[k + 1].mT, layers[k].mT, x)
        if k == 0 and recipe.sines:
            waves, rest = torch.split(x, [recipe.sines, x.shape[1] - recipe.sines], dim=1)
            x = torch.cat([(PITCH * waves).sin(), activation(rest)], dim=1)
        else:
            x = activation(x)
        if masks is not None:
            x = x * masks[:, k // 2]
    return torch.baddbmm(layers[-1].mT, layers[-2].mT, x)

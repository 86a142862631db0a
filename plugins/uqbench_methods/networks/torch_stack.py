"""Many networks trained as one, along a leading axis. Each has its own gradient and clipping."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.optim.adamw import adamw

from uqbench import Floats, Ints
from uqbench_methods.networks.gpu import Replayed, Streams
from uqbench_methods.networks.recipe import LEAST_VARIANCE, PITCH, Recipe, Schedule, Singles

RESIDENT = ("cuda",)  # devices that shuffle for themselves and replay the step


class TorchStack:
    """Activations are laid out (networks, features, rows), which keeps each head contiguous."""

    def __init__(
        self,
        recipe: Recipe,
        weights: Singles,
        table: Singles,
        rngs: Sequence[np.random.Generator],
        device: str,
    ) -> None:
        self._recipe, self._rngs = recipe, rngs
        self._weights = torch.tensor(weights, device=device)
        self._layers = [part.detach().requires_grad_() for part in layers_of(recipe, self._weights)]
        self._table = torch.as_tensor(table, device=device)
        self._adam = Adam(self._weights, recipe.weight_decay)
        self._mean = self._weights.clone()
        self._gpu = (Replayed(), Streams(rngs, self._table.device)) if device in RESIDENT else None
        # A step's arguments stay in the same tensors, where a CUDA graph can find them.
        self._rate = self._weights.new_zeros(())
        self._rows = self._nudge = self._weights.new_empty(0)

    def batches(self, schedule: Schedule, rows: Ints, epochs: range) -> Ints | Tensor:
        padding = len(self._table) - 1
        if not self._gpu:
            return schedule.batches(rows, epochs, padding, self._rngs)
        keys = self._gpu[1].take(len(epochs) * schedule.rows).view(len(rows), len(epochs), -1)
        own = torch.as_tensor(rows, device=keys.device)[:, None].expand_as(keys)
        gap = -schedule.rows % schedule.batch_size
        order = functional.pad(own.gather(2, keys.argsort()), (0, gap), value=padding)
        return order.view(len(rows), -1, schedule.batch_size)

    def advance(self, batches: Ints | Tensor, rates: Floats) -> None:
        steps = torch.as_tensor(batches, device=self._table.device).transpose(0, 1)
        if not self._rows.numel():
            self._rows = steps.new_empty(steps.shape[1:])
            if self._recipe.adversarial:
                self._nudge = self._recipe.adversarial * self._ranges(steps)
        self._mean.zero_()
        for rows, rate in zip(steps, rates.tolist(), strict=True):
            self._rows.copy_(rows)
            self._rate.fill_(rate)
            if self._gpu:
                self._gpu[0](self._step)
            else:
                self._step()
        self._mean /= len(steps)

    def weights(self) -> Singles:
        return (self._mean if self._recipe.averaged else self._weights).cpu().numpy().copy()

    def _step(self) -> None:
        recipe, rows = self._recipe, self._rows
        batch = self._table.index_select(0, rows.flatten()).view(*rows.shape, -1).mT
        x, targets = batch[:, : recipe.sizes[0]], batch[:, recipe.sizes[0] :].contiguous()
        masks = self._masks(rows.shape[1]) if recipe.dropout else None
        x.requires_grad_(bool(recipe.adversarial))
        loss = total_loss(recipe, outputs_of(recipe, self._layers, x, masks), targets)
        if recipe.adversarial:  # FGSM: also fit the targets at inputs moved to raise the loss
            *parts, slope = torch.autograd.grad(loss, [*self._layers, x])
            moved = x.detach() + self._nudge * slope.sign()
            loss = total_loss(recipe, outputs_of(recipe, self._layers, moved, masks), targets)
            gradient = (_flat(parts) + _flat(torch.autograd.grad(loss, self._layers))) / 2
        else:
            gradient = _flat(torch.autograd.grad(loss, self._layers))
        if recipe.clip_norm:
            gradient /= (gradient.norm(dim=1, keepdim=True) / recipe.clip_norm).clamp_min_(1)
        self._adam.step(gradient, self._rate)
        if recipe.averaged:
            self._mean += self._weights

    @staticmethod
    def stack_size(recipe: Recipe, batch_size: int, device: str) -> int:
        """As many as stay in a CPU's cache, or in a modest share of a GPU's memory."""
        values = batch_size * sum(recipe.sizes) + sum(i * o for i, o in recipe.shapes)
        return max(1, (400_000 if device == "cpu" else 100_000_000) // values)

    @staticmethod
    def forward(
        recipe: Recipe, weights: Singles, x: Singles, masks: Singles | None, device: str
    ) -> Singles:
        layers = layers_of(recipe, torch.tensor(weights, device=device))
        kept = None if masks is None else torch.tensor(masks, device=device)[..., None]
        return outputs_of(recipe, layers, torch.tensor(x, device=device).mT, kept).mT.cpu().numpy()

    def _ranges(self, steps: Tensor) -> Tensor:
        """(networks, d, 1): the range of each input among each network's own rows."""
        ranges = []
        for rows in steps.transpose(0, 1):
            own = self._table[rows.unique()]
            low, high = own[own[:, -1] > 0, : self._recipe.sizes[0]].aminmax(dim=0)
            ranges.append(high - low)
        return torch.stack(ranges)[..., None]

    def _masks(self, rows: int) -> Tensor:
        """(networks, layers, width, rows), each network's from its own random stream."""
        recipe = self._recipe
        shape = len(recipe.sizes) - 2, recipe.sizes[1], rows
        size = shape[0] * shape[1] * rows
        if self._gpu:
            words = self._gpu[1].take(size // 4 + 1)
        else:
            draws = np.stack([rng.bit_generator.random_raw(size // 4 + 1) for rng in self._rngs])
            words = torch.from_numpy(draws.view(np.int64))
        kept = words.view(torch.int16)[:, :size] >= round(recipe.dropout * 2**16) - 2**15
        return kept.to(self._weights).div_(1 - recipe.dropout).view(-1, *shape)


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


def _flat(gradients: Sequence[Tensor]) -> Tensor:
    return torch.cat([gradient.flatten(1) for gradient in gradients], dim=1)

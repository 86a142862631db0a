"""Many networks trained as one, along a leading axis. Each has its own gradient and clipping."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from uqbench import Floats, Ints
from uqbench_methods.networks.gpu import Replayed, Streams
from uqbench_methods.networks.recipe import Recipe, Singles
from uqbench_methods.networks.schedule import Schedule
from uqbench_methods.networks.torch_parts import Adam, layers_of, outputs_of, total_loss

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
        self._replayed = Replayed() if device in RESIDENT else None
        self._streams = Streams(rngs, self._table.device) if device in RESIDENT else None
        # A step's arguments stay in the same tensors, where a CUDA graph can find them.
        self._rate = self._weights.new_zeros(())
        self._rows = self._nudge = self._weights.new_empty(0)

    def batches(self, schedule: Schedule, rows: Ints, epochs: range) -> Ints | Tensor:
        padding = len(self._table) - 1
        if not self._streams:
            return schedule.batches(rows, epochs, padding, self._rngs)
        keys = self._streams.take(len(epochs) * schedule.rows).view(len(rows), len(epochs), -1)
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
            if self._replayed:
                self._replayed(self._step)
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
        if self._streams:
            words = self._streams.take(size // 4 + 1)
        else:
            draws = np.stack([rng.bit_generator.random_raw(size // 4 + 1) for rng in self._rngs])
            words = torch.from_numpy(draws.view(np.int64))
        levels = words.view(torch.int16)[:, :size].to(self._weights)  # Torch is slow with booleans
        kept = levels.ge_(round(recipe.dropout * 2**16) - 2**15)
        return kept.div_(1 - recipe.dropout).view(-1, *shape)


def _flat(gradients: Sequence[Tensor]) -> Tensor:
    return torch.cat([gradient.flatten(1) for gradient in gradients], dim=1)

"""What a network is and how it is trained, in terms that Keras and Torch both carry out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from uqbench import Cell, Dataset, Floats, Ints, Scaling
from uqbench_methods.networks.schedule import Schedule

Singles = NDArray[np.float32]
LEAST_VARIANCE = 1e-8
PITCH = 2  # a sine unit gives sin(PITCH × its input)


@dataclass(frozen=True)
class Recipe:
    """Networks train on a table whose rows hold the inputs, the targets and a weight.

    The targets are a mean and a variance about it, or the shares of the classes.
    """

    sizes: tuple[int, ...]
    """Of the input, each hidden layer and the output."""
    loss: Literal["normal", "squared", "classes"]
    activation: Literal["silu", "elu", "relu"] = "silu"
    optimizer: Literal["adam", "rmsprop"] = "adam"
    first_layer_sd: float | None = None
    """Of its initial pre-activations. Glorot's are so small that fine detail is learned late."""
    sines: int = 0
    """How many of the first layer's units are sines, which learn ripples that the others blur."""
    averaged: bool = False
    """Whether a trainer gives the mean of the weights over its last advance, not the last ones."""
    beta: float = 0.0
    """Each row's NLL is weighted by variance^beta (Seitzer et al., 2022)."""
    weight_decay: float = 0.0
    clip_norm: float | None = None
    dropout: float = 0.0
    adversarial: float = 0.0
    """The FGSM step, as a share of each input's range."""

    @property
    def shapes(self) -> list[tuple[int, int]]:
        """Each layer's (inputs, outputs). A weight vector holds each matrix, then its bias."""
        return list(pairwise(self.sizes))

    def initial_weights(self, rng: np.random.Generator) -> Singles:
        """Glorot's uniform matrices and zero biases, as in Keras."""
        parts = []
        for fan_in, fan_out in self.shapes:
            limit = math.sqrt(6 / (fan_in + fan_out))
            parts += [rng.uniform(-limit, limit, fan_in * fan_out), np.zeros(fan_out)]
        if sd := self.first_layer_sd:
            fan_in, fan_out = self.shapes[0]
            parts[:2] = (
                rng.normal(0, sd / fan_in**0.5, fan_in * fan_out),
                rng.normal(0, sd, fan_out),
            )
        return np.concatenate(parts, dtype=np.float32)


class Trainer(Protocol):
    """A stack of networks in training, along the first axis of every array."""

    def __init__(
        self,
        recipe: Recipe,
        weights: Singles,
        table: Singles,
        rngs: Sequence[np.random.Generator],
        device: str,
    ) -> None: ...

    def batches(self, schedule: Schedule, rows: Ints, epochs: range) -> Any:
        """(networks, steps, batch size): each network's `rows`, shuffled anew in each epoch."""

    def advance(self, batches: Any, rates: Floats) -> None:
        """Take a step for each learning rate; `batches` is (networks, steps, rows of the table)."""

    def weights(self) -> Singles: ...

    @staticmethod
    def stack_size(recipe: Recipe, batch_size: int, device: str) -> int:
        """How many networks it should be given at once."""

    @staticmethod
    def forward(
        recipe: Recipe, weights: Singles, x: Singles, masks: Singles | None, device: str
    ) -> Singles:
        """Raw outputs (networks, n, outputs) for x (networks, n, d), with given dropout masks."""


def layer_sizes(cell: Cell, outputs: int) -> tuple[int, ...]:
    return cell.train.x.shape[1], *[cell.params["width"]] * cell.params["depth"], outputs


def collapsed_table(data: Dataset, scaling: Scaling, weights: Floats | None = None) -> Singles:
    """A row for each distinct input, standardised. Its weight is the sum of its rows'."""
    weights = np.ones(len(data)) if weights is None else weights + 1e-12 * weights.mean()
    index = data.replicates.index
    total = np.bincount(index, weights).astype(float)

    def average(values: Floats) -> Floats:
        return np.asarray(np.bincount(index, weights * values) / total)

    if data.classes:
        targets = [average(data.y == k) for k in range(len(data.classes))]
    else:
        y = scaling.targets(data.y)
        targets = [mean := average(y), average((y - mean[index]) ** 2)]
    return as_table(scaling.inputs(data.replicates.x), np.column_stack(targets), total)


def as_table(x: Floats, targets: Floats, weight: Floats) -> Singles:
    """With one last row of zeros, the padding."""
    table = np.zeros((len(x) + 1, x.shape[1] + targets.shape[1] + 1), dtype=np.float32)
    table[:-1] = np.column_stack([x, targets, weight])
    return table


def log_probabilities(logits: NDArray[np.floating]) -> Floats:
    shifted = logits.astype(np.float64) - logits.max(axis=-1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True)))


def mean_and_variance(outputs: Singles) -> tuple[Floats, Floats]:
    """The two heads: the first output as it is, the second through a softplus."""
    mean, raw = np.moveaxis(outputs.astype(np.float64), -1, 0)
    return mean, np.logaddexp(0, raw) + LEAST_VARIANCE

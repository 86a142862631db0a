"""How long a network trains, on which batches and at which learning rates."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from uqbench import Floats, Ints

STEPS, LEARNING_RATE, CHECKPOINTS = 4000, 0.006, 20


@dataclass(frozen=True)
class Schedule:
    rows: int
    batch_size: int
    epochs: int
    learning_rate: float
    annealed: bool

    @classmethod
    def of(cls, rows: int, params: Mapping[str, Any]) -> "Schedule":
        """Unless they are given: equal batches, steps that grow slowly with the data, and a
        learning rate that makes up for fewer steps than that."""
        growth = max(1, rows / 1000) ** 0.4
        batches = math.ceil(rows / min(64 * growth, 512))
        size = min(params["batch_size"] or math.ceil(rows / batches), rows)
        usual = min(STEPS * growth, 10_000) / math.ceil(rows / size)
        epochs = params["epochs"] or CHECKPOINTS * math.ceil(usual / CHECKPOINTS)
        haste = 1 + 1.7 * (usual / epochs - 1)
        rate = LEARNING_RATE * max(1, min(haste, 20 / params["depth"] ** 1.5))
        return cls(rows, size, epochs, params["learning_rate"] or rate, annealed=True)

    @property
    def steps_per_epoch(self) -> int:
        return math.ceil(self.rows / self.batch_size)

    @property
    def steps(self) -> int:
        return self.epochs * self.steps_per_epoch

    def rates(self, epochs: range) -> Floats:
        """Constant, or one cycle: a linear rise over the first tenth, and a cosine down to 0."""
        steps = np.arange(epochs.start * self.steps_per_epoch, epochs.stop * self.steps_per_epoch)
        done = (steps + 0.5) / self.steps
        cycle = np.minimum(done / 0.1, (1 + np.cos(np.pi * done)) / 2)
        return self.learning_rate * (cycle if self.annealed else np.ones(len(steps)))

    def batches(
        self, rows: Ints, epochs: range, padding: int, rngs: Sequence[np.random.Generator]
    ) -> Ints:
        """Shuffled on the host. An epoch's last batch is filled up with `padding`, a row of no
        weight."""
        order = np.full((len(rows), len(epochs), self.steps_per_epoch * self.batch_size), padding)
        order[..., : self.rows] = rows[:, None]
        for own, rng in zip(order[..., : self.rows], rngs, strict=True):
            rng.permuted(own, axis=1, out=own)
        return order.reshape(len(rows), -1, self.batch_size)

    def stretches(self, least: int) -> Iterator[range]:
        """The epochs in `least` runs, or in more where their batches would take too much memory."""
        parts = min(self.epochs, max(least, math.ceil(self.epochs * self.rows / 4_000_000)))
        edges = [self.epochs * part // parts for part in range(parts + 1)]
        return (range(*pair) for pair in pairwise(edges))

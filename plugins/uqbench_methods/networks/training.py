"""The default way to fit networks, shared by `pnn`, `ensemble` and `mc-dropout`.

They train on standardised, collapsed replicates, go back to the checkpoint that did best on
held-out inputs, and widen their predictions by what those inputs show.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

import uqbench
from uqbench import Cell, Floats, Ints, Predict, Scaling, derive_rng
from uqbench_methods.networks.holdout import Errors, Folds, Widening, class_loss
from uqbench_methods.networks.network import Network
from uqbench_methods.networks.recipe import (
    Recipe,
    Schedule,
    Singles,
    Trainer,
    as_table,
    layer_sizes,
    log_probabilities,
    mean_and_variance,
)

CHECKPOINTS = 20
TEMPERATURES = np.geomspace(0.7, 10, 20)


def fit_networks(cells: Sequence[Cell], trainer: type[Trainer]) -> list[Predict]:
    """Fit cells of one shape, as many at a time as the trainer can stack."""
    cell, classes = cells[0], len(cells[0].train.classes)
    recipe = Recipe(
        layer_sizes(cell, outputs=classes or 2),
        "classes" if classes else "normal",
        first_layer_sd=0.7,
        beta=0.5,
        weight_decay=0.03,
        clip_norm=1.0,
        dropout=cell.params.get("dropout", 0.0),
        adversarial=cell.params.get("adversarial", 0.0),
    )
    data = [_Data.of(cell) for cell in cells]
    networks, rows = data[0].folds.train.shape
    session = _Session(trainer, recipe, _schedule(rows, cell), cell.device)
    together = max(1, session.stack_size // networks)
    fitted: list[Predict] = []
    for start in range(0, len(cells), together):
        fitted += session.fit(data[start : start + together])
    return fitted


def _schedule(rows: int, cell: Cell) -> Schedule:
    """Unless they are given: equal batches, and steps that grow slowly with the data."""
    growth = max(1, rows / 1000)
    batches = math.ceil(rows / min(64 * growth**0.4, 512))
    size = min(cell.params["batch_size"] or math.ceil(rows / batches), rows)
    steps = min(4000 * growth**0.4, 10_000)
    epochs = CHECKPOINTS * math.ceil(steps / math.ceil(rows / size) / CHECKPOINTS)
    return Schedule(rows, size, cell.params["epochs"] or epochs, cell.params["learning_rate"], True)


@dataclass(frozen=True, eq=False)
class _Data:
    cell: Cell
    scaling: Scaling
    table: Singles
    folds: Folds

    @classmethod
    def of(cls, cell: Cell) -> "_Data":
        scaling = Scaling.of(cell.train)
        data = scaling.replicates(cell.train.replicates)
        if cell.train.classes:
            targets = cell.train.class_counts / data.count[:, None]
        else:
            targets = np.column_stack([data.mean, data.var])
        units = np.arange(len(data))
        units[data.index] = cell.train.units
        if (
            units[data.index] != cell.train.units
        ).any():  # groups share inputs, which are collapsed
            units = np.arange(len(data))
        folds = Folds.draw(units, cell.params.get("members", 1), derive_rng(cell.seed, "folds"))
        return cls(cell, scaling, as_table(data.x, targets, data.count.astype(float)), folds)


@dataclass(frozen=True, eq=False)
class _Session:
    trainer: type[Trainer]
    recipe: Recipe
    schedule: Schedule
    device: str

    @property
    def stack_size(self) -> int:
        return self.trainer.stack_size(self.recipe, self.schedule.batch_size, self.device)

    def fit(self, data: Sequence[_Data]) -> Iterator[Predict]:
        networks, size = len(data[0].folds.train), self.stack_size
        table = np.concatenate([each.table for each in data])
        rows = np.concatenate(
            [each.folds.train + k * len(each.table) for k, each in enumerate(data)]
        )
        rngs = [derive_rng(each.cell.seed, "member", k) for each in data for k in range(networks)]
        stacks = [
            self._train(table, rows[k : k + size], rngs[k : k + size])
            for k in range(0, len(rngs), size)
        ]
        history = np.split(np.concatenate(stacks, axis=1), len(data), axis=1)
        return map(self._predictor, data, history)

    def _train(self, table: Singles, rows: Ints, rngs: Sequence[np.random.Generator]) -> Singles:
        """The weights at each checkpoint: (checkpoints, networks, ·)."""
        schedule, history = self.schedule, []
        weights = np.stack([self.recipe.initial_weights(rng) for rng in rngs])
        stack = self.trainer(self.recipe, weights, table, rngs, self.device)
        for epochs in schedule.stretches(min(CHECKPOINTS, schedule.steps // 50)):
            own = zip(rows, rngs, strict=True)
            batches = np.stack([schedule.batches(r, epochs, len(table) - 1, rng) for r, rng in own])
            stack.advance(batches, schedule.rates(epochs))
            history.append(stack.weights())
        return np.stack(history)

    def _predictor(self, data: _Data, history: Singles) -> Predict:
        folds, table, scaling = data.folds, data.table, data.scaling
        x, judged = table[folds.held, : self.recipe.sizes[0]], history[:, : len(folds.held)]
        network = Network.of(self.trainer, self.recipe, history[-1], data.cell)
        outputs = np.stack([replace(network, weights=w, masks=None).each(x) for w in judged])
        classes = self.recipe.loss == "classes"
        with np.errstate(all="ignore"):
            losses = (
                class_loss(outputs, folds, table)
                if classes
                else Errors.of(outputs, folds, table).loss()
            )
        if not np.isfinite(losses).any():
            raise FloatingPointError("training diverged; lower learning_rate")
        best = int(np.nanargmin(losses))
        outputs = replace(network, weights=judged[best]).each(x)
        network = replace(network, weights=history[best, -data.cell.params.get("members", 1) :])
        if classes:
            heat = min(TEMPERATURES, key=lambda t: float(class_loss(outputs, folds, table, t)))
            return lambda x: uqbench.ClassProbabilities(
                np.exp(log_probabilities(network(scaling.inputs(x)) / heat))
            )
        widening = Widening.learn(Errors.of(outputs, folds, table))

        def predict(x: Floats) -> uqbench.Prediction:
            means, variances = widening.apply(*mean_and_variance(network(scaling.inputs(x))))
            if len(means) == 1:
                return uqbench.Normal(means[0], aleatoric_var=variances[0]).rescaled(*scaling.y)
            return uqbench.Mixture(means, variances).rescaled(*scaling.y)

        return predict

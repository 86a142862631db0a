"""The default way to fit networks, shared by `pnn`, `ensemble` and `mc-dropout`.

They train on collapsed replicates with the inputs scaled by relevance, go back to the checkpoint
that did best on held-out inputs, and widen their predictions by what those inputs show.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from uqbench import Cell, Dataset, Ints, Predict, Scaling, derive_rng
from uqbench_methods.networks.folds import Folds
from uqbench_methods.networks.holdout import Errors, Widening, class_loss
from uqbench_methods.networks.network import Network
from uqbench_methods.networks.predictor import Predictor
from uqbench_methods.networks.recipe import (
    Recipe,
    Singles,
    Trainer,
    collapsed_table,
    layer_sizes,
)
from uqbench_methods.networks.relevance import scaling_by_relevance
from uqbench_methods.networks.schedule import CHECKPOINTS, LEARNING_RATE, Schedule

TEMPERATURES = np.geomspace(0.7, 10, 20)


def fit_networks(cells: Sequence[Cell], trainer: type[Trainer]) -> list[Predict]:
    """Fit cells of one shape, as many at a time as the trainer can stack."""
    cell, classes = cells[0], len(cells[0].train.classes)
    nominal = Schedule.of(len(cell.train.replicates), cell.params)  # before any are held out
    # Each step decays by the learning rate too, and hasty training needs no more than the usual.
    decay = (0.03 if classes else 0.125) * min(1, LEARNING_RATE / nominal.learning_rate) ** 0.5
    recipe = Recipe(
        layer_sizes(cell, outputs=classes or 2),
        "classes" if classes else "normal",
        first_layer_sd=max(0.7, 2.1 / cell.params["depth"]),
        sines=0 if classes else cell.params["width"] // 2,
        averaged=True,
        beta=0.5,
        weight_decay=decay,
        clip_norm=1.0,
        dropout=cell.params.get("dropout", 0.0),
        adversarial=cell.params.get("adversarial", 0.0),
    )
    # The sample grows with the training, so that it takes a small share of the time.
    sample = min(max(nominal.steps // 4, 120), 300)
    scalings = [scaling_by_relevance(_everything(cell), sample) for cell in cells]
    starts: list[Singles | None] = [None] * len(cells)
    if cell.pretrain:  # train on that data first, and then go on from there with smaller steps
        first = [
            _Data.of(replace(c, train=c.pretrain or c.train, weights=None), s, None)
            for c, s in zip(cells, scalings, strict=True)
        ]
        starts = [fitted.network.weights for fitted in _fit(trainer, recipe, first)]
    return list(_fit(trainer, recipe, list(map(_Data.of, cells, scalings, starts))))


def _everything(cell: Cell) -> Dataset:
    if cell.pretrain is None:
        return cell.train
    both = cell.train, cell.pretrain
    return Dataset(
        np.vstack([d.x for d in both]), np.concatenate([d.y for d in both]), cell.train.classes
    )


def _fit(trainer: type[Trainer], recipe: Recipe, data: Sequence["_Data"]) -> Iterator[Predictor]:
    (networks, rows), cell = data[0].folds.train.shape, data[0].cell
    schedule = Schedule.of(rows, cell.params)
    if data[0].start is not None:
        schedule = replace(
            schedule,
            learning_rate=schedule.learning_rate / 4,
            epochs=cell.params["epochs"] or schedule.epochs // 4,
        )
    session = _Session(trainer, recipe, schedule, cell.device)
    together = max(1, session.stack_size // networks)
    for start in range(0, len(data), together):
        yield from session.fit(data[start : start + together])


@dataclass(frozen=True, eq=False)
class _Data:
    cell: Cell
    scaling: Scaling
    table: Singles
    folds: Folds
    start: Singles | None
    """The members' weights to go on from."""

    @classmethod
    def of(cls, cell: Cell, scaling: Scaling, start: Singles | None) -> "_Data":
        data = cell.train.replicates
        units = np.arange(len(data))
        units[data.index] = cell.train.units
        if (units[data.index] != cell.train.units).any():  # groups share collapsed inputs
            units = np.arange(len(data))
        folds = Folds.draw(units, cell.params.get("members", 1), derive_rng(cell.seed, "folds"))
        return cls(cell, scaling, collapsed_table(cell.train, scaling, cell.weights), folds, start)


@dataclass(frozen=True, eq=False)
class _Session:
    trainer: type[Trainer]
    recipe: Recipe
    schedule: Schedule
    device: str

    @property
    def stack_size(self) -> int:
        return self.trainer.stack_size(self.recipe, self.schedule.batch_size, self.device)

    def fit(self, data: Sequence[_Data]) -> Iterator[Predictor]:
        networks, size = len(data[0].folds.train), self.stack_size
        table = np.concatenate([each.table for each in data])
        rows = np.concatenate(
            [each.folds.train + k * len(each.table) for k, each in enumerate(data)]
        )
        rngs = [derive_rng(each.cell.seed, "member", k) for each in data for k in range(networks)]
        weights = np.stack([self.recipe.initial_weights(rng) for rng in rngs])
        for own, each in zip(np.split(weights, len(data)), data, strict=True):
            own[:] = own if each.start is None else each.start
        parts = (slice(k, k + size) for k in range(0, len(rngs), size))
        stacks = [self._train(table, rows[part], weights[part], rngs[part]) for part in parts]
        history = np.split(np.concatenate(stacks, axis=1), len(data), axis=1)
        return map(self._predictor, data, history)

    def _train(
        self, table: Singles, rows: Ints, weights: Singles, rngs: Sequence[np.random.Generator]
    ) -> Singles:
        """The weights at each checkpoint: (checkpoints, networks, ·)."""
        schedule, history = self.schedule, []
        stack = self.trainer(self.recipe, weights, table, rngs, self.device)
        for epochs in schedule.stretches(min(CHECKPOINTS, schedule.steps // 50)):
            stack.advance(stack.batches(schedule, rows, epochs), schedule.rates(epochs))
            history.append(stack.weights())
        return np.stack(history)

    def _predictor(self, data: _Data, history: Singles) -> Predictor:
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
            return Predictor(network, scaling, temperature=heat)
        return Predictor(network, scaling, Widening.learn(Errors.of(outputs, folds, table)))

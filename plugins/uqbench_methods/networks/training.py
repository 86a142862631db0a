"""The default way to fit networks, shared by `pnn`, `ensemble` and `mc-dropout`.

They train on standardised, collapsed replicates, keep the weights that did best on held-out
inputs, and widen their variance by what those inputs show.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from uqbench import (
    Cell,
    ClassProbabilities,
    Floats,
    Ints,
    Mixture,
    Normal,
    Predict,
    Prediction,
    Scaling,
    derive_rng,
)
from uqbench_methods.networks.holdout import Widening, held_out_loss, hold_out
from uqbench_methods.networks.network import Network
from uqbench_methods.networks.recipe import (
    K,
    Recipe,
    Schedule,
    Singles,
    Trainer,
    as_table,
    layer_sizes,
    mean_and_variance,
)

CHECKPOINTS = K("CP", 20)


def fit_networks(cells: Sequence[Cell], trainer: type[Trainer], stack: int | None = None) -> list[Predict]:
    """Fit cells of one shape, in stacks of at most `stack` networks."""
    first, params = cells[0], cells[0].params
    classes, members = len(first.train.classes), params.get("members", 1)
    recipe = Recipe(
        layer_sizes(first, outputs=classes or 2),
        "classes" if classes else "normal",
        beta=K("BETA", 0.5),
        weight_decay=K("WD", 0.01),
        clip_norm=K("CLIP", 1.0),
        dropout=params.get("dropout", 0.0),
        adversarial=params.get("adversarial", 0.0),
    )
    data = [_Data.of(cell, members) for cell in cells]
    schedule = _schedule(data[0].train.shape[1], params)
    table = np.concatenate([each.table for each in data])
    offsets = np.repeat(np.arange(len(cells)) * len(data[0].table), members)[:, None]
    train = np.concatenate([each.train for each in data]) + offsets
    held = np.concatenate([each.held for each in data]) + offsets
    rngs = [derive_rng(cell.seed, "member", k) for cell in cells for k in range(members)]
    size = stack or _stack_size(recipe, schedule, first.device)
    weights = np.concatenate(
        [
            _train(trainer, recipe, schedule, table, train[s], held[s], rngs[s.start : s.stop], first.device)
            for s in (slice(k, k + size) for k in range(0, len(rngs), size))
        ]
    )
    return [
        _predictor(each, Network.of(trainer, recipe, own, cell))
        for cell, each, own in zip(cells, data, np.split(weights, len(cells)), strict=True)
    ]


@dataclass(frozen=True, eq=False)
class _Data:
    scaling: Scaling
    table: Singles
    train: Ints
    held: Ints

    @classmethod
    def of(cls, cell: Cell, members: int) -> "_Data":
        scaling = Scaling.of(cell.train)
        data = scaling.replicates(cell.train.replicates)
        if cell.train.classes:
            targets = cell.train.class_counts / data.count[:, None]
        else:
            targets = np.column_stack([data.mean, data.var])
        table = as_table(data.x, targets, data.count.astype(float))
        return cls(scaling, table, *hold_out(len(data), members, derive_rng(cell.seed, "held")))


def _schedule(rows: int, params) -> Schedule:
    """Unless they are given: equal batches, and epochs for a number of steps that grows slowly."""
    growth = max(1, rows / 1000)
    batch = params["batch_size"] or math.ceil(rows / math.ceil(rows / min(K("BS", 64) * growth**0.4, 512)))
    batch = min(batch, rows)
    steps = min(K("STEPS", 2000) * growth**0.3, 8000)
    epochs = params["epochs"] or CHECKPOINTS * math.ceil(steps / math.ceil(rows / batch) / CHECKPOINTS)
    return Schedule(rows, batch, epochs, params["learning_rate"], annealed=True)


def _stack_size(recipe: Recipe, schedule: Schedule, device: str) -> int:
    """As many networks as stay in a CPU's cache, or in a modest share of a GPU's memory."""
    values = schedule.batch_size * sum(recipe.sizes) + sum(i * o for i, o in recipe.shapes)
    return max(1, (K("STACK", 400_000) if device == "cpu" else 100_000_000) // values)


def _train(
    trainer: type[Trainer],
    recipe: Recipe,
    schedule: Schedule,
    table: Singles,
    train: Ints,
    held: Ints,
    rngs: Sequence[np.random.Generator],
    device: str,
) -> Singles:
    """Each network's weights at the checkpoint where its held-out loss was least."""
    best = np.stack([_initial_weights(recipe, rng) for rng in rngs])
    stack, least = trainer(recipe, best, table, rngs, device), np.full(len(rngs), np.inf)
    x, targets = np.split(table[held], [recipe.sizes[0]], axis=2)
    for epochs in schedule.stretches(CHECKPOINTS):
        rows = zip(train, rngs, strict=True)
        batches = np.stack([schedule.batches(own, epochs, len(table) - 1, rng) for own, rng in rows])
        stack.advance(batches, schedule.rates(epochs))
        weights = stack.weights()
        outputs = trainer.forward(recipe, weights, x, None, device)
        loss = held_out_loss(outputs, targets, recipe.loss == "classes")
        better = loss < least + K("TOL", 0.0)
        best[better], least[better] = weights[better], np.minimum(loss, least)[better]
    if np.isinf(least).any():
        raise FloatingPointError("training diverged; lower learning_rate")
    return best


def _initial_weights(recipe, rng):
    w = recipe.initial_weights(rng)
    i, o = recipe.shapes[0]
    if K("INIT", 0.0):
        w[: i * o] = rng.standard_normal(i * o) * K("INIT", 0.0) / math.sqrt(i)
        w[i * o : i * o + o] = rng.standard_normal(o) * K("INIT", 0.0)
    return w


def _predictor(data: _Data, network: Network) -> Predict:
    scaling = data.scaling
    if network.recipe.loss == "classes":

        def classify(x: Floats) -> ClassProbabilities:
            logits = network(scaling.inputs(x)).astype(np.float64)
            return ClassProbabilities(np.exp(logits - np.logaddexp.reduce(logits, 2, keepdims=True)))

        return classify
    widening = _widening(data, network)

    def predict(x: Floats) -> Prediction:
        means, variances = widening.apply(*mean_and_variance(network(scaling.inputs(x))))
        if len(means) == 1:
            return Normal(means[0], aleatoric_var=variances[0]).rescaled(*scaling.y)
        return Mixture(means, variances).rescaled(*scaling.y)

    return predict


def _widening(data: _Data, network: Network) -> Widening:
    """Learned at each held-out input from the members, or dropout passes, that never saw it."""
    inputs = np.unique(data.held)
    x, (observed, scatter, count) = data.table[inputs, :-3], data.table[inputs, -3:].T
    means, variances = mean_and_variance(network(x))
    is_new = np.broadcast_to([np.isin(inputs, own) for own in data.held], means.shape)
    mean, var, size = means.mean(0, where=is_new), variances.mean(0, where=is_new), is_new.sum(0)
    spread = (means - means[0]).var(axis=0, where=is_new) * size / np.maximum(size - 1, 1)
    # Fewer members than the whole ensemble err by more, as their mean is less steady.
    excess = spread * (1 / size - 1 / len(means))
    squared = (observed - mean) ** 2 + scatter
    return Widening.learn(squared, var, spread * (1 - 1 / len(means)) + K("EX", 1.0) * excess, count.astype(float))

"""Training as the two sources do it: a constant learning rate, all the epochs, nothing held out."""

import numpy as np

from uqbench import Cell, derive_rng
from uqbench_methods.networks.network import Network
from uqbench_methods.networks.recipe import Recipe, Singles, Trainer
from uqbench_methods.networks.schedule import Schedule


def train_plainly(cell: Cell, trainer: type[Trainer], recipe: Recipe, table: Singles) -> Network:
    params, rows, rng = cell.params, len(table) - 1, derive_rng(cell.seed, "member", 0)
    batch_size = min(params["batch_size"], rows)
    schedule = Schedule(rows, batch_size, params["epochs"], params["learning_rate"], annealed=False)
    stack = trainer(recipe, recipe.initial_weights(rng)[None], table, [rng], cell.device)
    for epochs in schedule.stretches(1):
        batches = stack.batches(schedule, np.arange(rows)[None], epochs)
        stack.advance(batches, schedule.rates(epochs))
    return Network.of(trainer, recipe, stack.weights(), cell)

"""The probabilistic neural network, in Keras.

Pourkamali-Anaraki, Husseini and Stapleton, "Probabilistic Neural Networks (PNNs) for Modeling
Aleatoric Uncertainty in Scientific Machine Learning".
"""

from collections.abc import Sequence

import numpy as np

from uqbench import Cell, Floats, Normal, Predict
from uqbench_methods.networks.keras_loop import KerasLoop
from uqbench_methods.networks.plain import train_plainly
from uqbench_methods.networks.recipe import Recipe, as_table, layer_sizes, mean_and_variance
from uqbench_methods.networks.training import fit_networks


def fit_many(cells: Sequence[Cell]) -> list[Predict]:
    return fit_networks(cells, KerasLoop)


def fit(cell: Cell) -> Predict:
    return fit_many([cell])[0]


def paper(cell: Cell) -> Predict:
    """Raw rows, ELU, the plain Gaussian NLL and RMSProp."""
    train = cell.train
    recipe = Recipe(layer_sizes(cell, outputs=2), "normal", activation="elu", optimizer="rmsprop")
    table = as_table(train.x, np.column_stack([train.y, np.zeros(len(train))]), np.ones(len(train)))
    network = train_plainly(cell, KerasLoop, recipe, table)

    def predict(x: Floats) -> Normal:
        return Normal(*mean_and_variance(network(x)[0]))

    return predict


def paper_many(cells: Sequence[Cell]) -> list[Predict]:
    """In one worker, so that the repeats share one compilation."""
    return [paper(cell) for cell in cells]

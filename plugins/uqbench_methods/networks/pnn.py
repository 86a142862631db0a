"""The probabilistic neural network, in Keras.

Pourkamali-Anaraki, Husseini and Stapleton, "Probabilistic Neural Networks (PNNs) for Modeling
Aleatoric Uncertainty in Scientific Machine Learning".
"""

from collections.abc import Sequence

import numpy as np

from uqbench import Cell, Predict, Scaling
from uqbench_methods.networks.keras_loop import KerasLoop
from uqbench_methods.networks.plain import train_plainly
from uqbench_methods.networks.predictor import Predictor
from uqbench_methods.networks.recipe import Recipe, as_table, layer_sizes
from uqbench_methods.networks.training import fit_networks


def fit_many(cells: Sequence[Cell]) -> list[Predict]:
    return fit_networks(cells, KerasLoop)


def fit(cell: Cell) -> Predict:
    return fit_many([cell])[0]


def paper(cell: Cell) -> Predict:
    """Raw rows, ELU, the plain Gaussian NLL and RMSProp."""
    train, d = cell.train, cell.train.x.shape[1]
    scaling = (
        Scaling.of(train)
        if cell.params["standardize"]
        else Scaling(np.zeros(d), np.ones(d), (0, 1))
    )
    recipe = Recipe(layer_sizes(cell, outputs=2), "normal", activation="elu", optimizer="rmsprop")
    targets = np.column_stack([scaling.targets(train.y), np.zeros(len(train))])
    table = as_table(scaling.inputs(train.x), targets, np.ones(len(train)))
    return Predictor(train_plainly(cell, KerasLoop, recipe, table), scaling)


def paper_many(cells: Sequence[Cell]) -> list[Predict]:
    """In one worker, so that the repeats share one compilation."""
    return [paper(cell) for cell in cells]

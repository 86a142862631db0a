"""Deep ensembles (Lakshminarayanan et al., 2017) and MC dropout (Gal and Ghahramani, 2016).

Both are the default training on a Torch stack; their parameters tell them apart.
"""

from collections.abc import Sequence

import numpy as np

from uqbench import Cell, Floats, Normal, Predict, Scaling
from uqbench_methods.networks.plain import train_plainly
from uqbench_methods.networks.recipe import Recipe, collapsed_table, layer_sizes
from uqbench_methods.networks.torch_stack import TorchStack
from uqbench_methods.networks.training import fit_networks


def fit_many(cells: Sequence[Cell]) -> list[Predict]:
    return fit_networks(cells, TorchStack)


def fit(cell: Cell) -> Predict:
    return fit_many([cell])[0]


def slides(cell: Cell) -> Predict:
    """ReLU, the squared error, and no variance but that of the dropout passes."""
    scaling = Scaling.of(cell.train)
    recipe = Recipe(layer_sizes(cell, outputs=1), "squared", "relu", dropout=cell.params["dropout"])
    network = train_plainly(cell, TorchStack, recipe, collapsed_table(cell.train, scaling))

    def predict(x: Floats) -> Normal:
        passes = network(scaling.inputs(x))[..., 0].astype(np.float64)
        spread = (passes - passes[0]).var(axis=0)
        return Normal(passes.mean(axis=0), epistemic_var=spread).rescaled(*scaling.y)

    return predict

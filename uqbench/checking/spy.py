"""Watching a fit, inside its worker, for what its predictions cannot show."""

import pickle
import random
import sys
from collections.abc import Callable
from typing import Any
from unittest import mock

import numpy as np

from uqbench.arrays import Floats
from uqbench.plugins.loading import load
from uqbench.plugins.records import Cell, Predict
from uqbench.predictions.base import Prediction


def watched(fit: Callable[[Cell], Predict] | str, cell: Cell) -> Predict:
    """Reports, as diagnostics, whether it drew random numbers and whether it changed its inputs."""
    function, x, y = load(fit), cell.train.x.copy(), cell.train.y.copy()
    before = _global_streams()
    with mock.patch("numpy.random.default_rng", wraps=np.random.default_rng) as generators:
        predict = function(cell)
    if not callable(predict):
        return predict
    found = {"random": generators.called or _global_streams() != before}
    found["changed"] = not (np.array_equal(x, cell.train.x) and np.array_equal(y, cell.train.y))

    def spy(points: Floats) -> Prediction:
        original, prediction = points.copy(), predict(points)
        found["changed"] |= not np.array_equal(original, points)
        return prediction

    vars(spy)["diagnostics"] = found
    return spy


def _global_streams() -> tuple[Any, ...]:
    torch = sys.modules.get("torch")
    state = torch.get_rng_state().numpy().tobytes() if torch else b""
    return pickle.dumps(np.random.get_state()), random.getstate(), state  # noqa: NPY002

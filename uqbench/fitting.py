"""`uqbench.fit`: one method on one data set, in this process."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

import numpy as np

from uqbench.data.dataset import Dataset
from uqbench.execution.task import checked_prediction
from uqbench.plugins.loading import load
from uqbench.plugins.records import Cell, Method
from uqbench.plugins.registry import Registry
from uqbench.request.plan import entrants


def fit(method, x, y, seed=0):
    [e] = entrants(Registry(), [method])
    return load(e.method.fit)(Cell(Dataset(x, y), e.params, seed))

"""What the checks try a method on, and how they ask for a fit."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from uqbench.arrays import Floats
from uqbench.data.dataset import Dataset, Task
from uqbench.data.seeds import derive_rng
from uqbench.errors import Skip
from uqbench.execution.job import Job, Outcome
from uqbench.plugins.records import Cell, Method
from uqbench.procedures.drive import Procedure

NOISE_SD, ROWS = 0.5, 500
CLASS_CUTS = (-0.7, 0.7)
# As many as the training rows, which has fooled some methods.
POINTS = np.linspace(-1.5, 1.5, ROWS)[:, None]


class Mistake(Exception):
    """A check failed. The message names the likely cause."""


@dataclass(frozen=True, eq=False)
class Bench:
    """The method, and data on which every sound method does well: y = x + N(0, 0.5²)."""

    template: Job
    task: Task
    original: Method
    """The template's method is this one watched, never batched, and refitted for each seed."""

    def data(self, rows: int = ROWS, name: str = "line") -> Dataset:
        rng = derive_rng("check", name)
        x = rng.uniform(-2, 2, (rows, 1))
        y = x[:, 0] + rng.normal(0, NOISE_SD, rows)
        if self.task == "regression":
            return Dataset(x, y)
        return Dataset(x, np.digitize(y, CLASS_CUTS), ("a", "b", "c"))

    def job(self, train: Dataset, points: Floats = POINTS, seed: int = 0, **extra: Floats) -> Job:
        cell = Cell(train, self.template.cell.params, seed, self.template.cell.device)
        return replace(self.template, cell=cell, queries=points, extra_queries=extra)

    def fit(
        self, train: Dataset | None = None, points: Floats = POINTS, seed: int = 0, **extra: Floats
    ) -> Procedure[Any]:
        [outcome] = yield [self.job(train or self.data(), points, seed, **extra)]
        return finished(outcome)


def finished(outcome: Outcome) -> Outcome:
    if outcome.status == "skipped":
        raise Skip(outcome.message)
    if outcome.status != "ok":
        raise Mistake(outcome.message)
    return outcome

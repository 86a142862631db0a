"""`uqbench.fit`: one method on one data set, in this process."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np

from uqbench.arrays import frozen
from uqbench.errors import Skip, UsageError
from uqbench.execution.devices import choose_device, present
from uqbench.execution.task import checked_prediction
from uqbench.plugins.loading import load
from uqbench.plugins.params import resolve_params
from uqbench.plugins.records import Cell, Method, Predict
from uqbench.plugins.registry import Registry
from uqbench.request.entrants import entrants
from uqbench.tables.options import DataOptions
from uqbench.tables.reading import Reading, read_data
from uqbench.tables.table import load_table


@dataclass(frozen=True, eq=False, repr=False)
class Fitted:
    """Call it with new inputs, as an array or a data frame, for their predictive distribution."""

    _predict: Predict
    _reading: Reading

    @property
    def classes(self) -> tuple[str, ...]:
        """The order of a classifier's probabilities."""
        return self._reading.data.classes

    @property
    def diagnostics(self) -> dict[str, float]:
        """What the method reports about its fit, such as a sampler's R-hat."""
        return dict(getattr(self._predict, "diagnostics", {}))

    def __call__(self, x: Any) -> Any:
        schema = self._reading.schema
        if not hasattr(x, "columns") and np.ndim(x) < 2:  # several values of one input, or one row
            x = np.reshape(x, (-1, 1) if len(schema.inputs) == 1 else (1, -1))
        points = frozen(schema.encode_all(load_table(x)))
        return checked_prediction(self._predict(points), self._reading.data, len(points))

    def __repr__(self) -> str:
        return f"<model fitted to {self._reading.summary()}>"


def fit(
    method: str | Method,
    x: Any,
    y: Any,
    *,
    task: str | None = None,
    seed: int = 0,
    device: str = "cpu",
    plugins: Sequence[str | PathLike[str]] = (),
    **params: Any,
) -> Fitted:
    """Fit a method and return its `predict`.

    >>> predict = uqbench.fit("ensemble", x, y, members=10)
    >>> predict(x_new).interval(0.9)

    Text in `y` means classification, as does a method that can only classify.
    """
    entrant, *others = entrants(Registry(plugins), [method])
    if others:
        raise UsageError(f"fit takes one setting, not a sweep; compare {method} with uqbench.run")
    chosen = entrant.method
    task = task or (None if "regression" in chosen.tasks else "classification")
    [reading] = read_data(DataOptions(data=(x, y), task=task))
    if reading.data.task not in chosen.tasks:
        raise UsageError(f"{chosen.name} cannot do {reading.data.task}")
    if reading.dropped_rows:
        warnings.warn(
            f"{reading.dropped_rows} rows with missing values were left out", stacklevel=2
        )
    settings = resolve_params(chosen.name, chosen.params, entrant.params | params)

    def sees(device: str) -> bool:
        return not chosen.sees_device or bool(load(chosen.sees_device)(device))

    device = choose_device(chosen, device, settings, [reading.data], present, sees)
    try:
        return Fitted(load(chosen.fit)(Cell(reading.data, settings, seed, device)), reading)
    except Skip as reason:
        raise UsageError(f"{chosen.name}: {reason}") from None

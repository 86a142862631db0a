"""What a metric is given: a prediction beside the test data."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np

from uqbench.arrays import Floats, Ints
from uqbench.data.dataset import Dataset, Replicates
from uqbench.predictions.base import Prediction
from uqbench.predictions.regression import Distribution

P = TypeVar("P", bound=Prediction, covariant=True)


@dataclass(frozen=True, eq=False)
class Case(Generic[P]):
    """`prediction` and `truth` stand at the distinct test inputs, `replicates.x`.

    `y` has one value per test row, and `replicates.index` leads from a row to its input.
    """

    prediction: P
    y: np.ndarray[Any, Any]
    replicates: Replicates
    truth: P | None = None
    level: float = 0.9

    @cached_property
    def interval(self) -> tuple[Floats, Floats] | None:
        """Lower and upper ends at `level`, per input."""
        return self._distribution.interval(self.level)

    @cached_property
    def log_density(self) -> Floats | None:
        """Per row, as are `cdf` and `crps`."""
        return self._distribution.log_density(self.y, self.replicates.index)

    @cached_property
    def cdf(self) -> Floats | None:
        return self._distribution.cdf(self.y, self.replicates.index)

    @cached_property
    def crps(self) -> Floats | None:
        return self._distribution.crps(self.y, self.replicates.index)

    @property
    def _distribution(self) -> Distribution:
        if not isinstance(self.prediction, Distribution):
            raise TypeError("only a regression prediction has intervals and densities")
        return self.prediction

    def resampled(self, draw: "Resample") -> "Case[P]":
        """The case on a bootstrap draw, reusing whatever has been computed already."""
        truth = None if self.truth is None else self.truth[draw.inputs]
        case = Case(
            self.prediction[draw.inputs], self.y[draw.rows], draw.replicates, truth, self.level
        )
        known = vars(self)
        if known.get("interval") is not None:
            vars(case)["interval"] = tuple(end[draw.inputs] for end in known["interval"])
        for name in ("log_density", "cdf", "crps"):
            if known.get(name) is not None:
                vars(case)[name] = known[name][draw.rows]
        return case


@dataclass(frozen=True, eq=False)
class Resample:
    """Test inputs drawn with replacement, each with all its rows."""

    inputs: Ints
    rows: Ints
    replicates: Replicates


def resamples(test: Dataset, size: int, draws: int, rng: np.random.Generator) -> list[Resample]:
    data = test.replicates
    by_input, starts = np.argsort(data.index, kind="stable"), np.cumsum(data.count) - data.count
    drawn = []
    for inputs in rng.integers(len(data), size=(draws, size)):
        count = data.count[inputs]
        index = np.repeat(np.arange(size), count)
        within = np.arange(len(index)) - (np.cumsum(count) - count)[index]
        parts = {name: getattr(data, name)[inputs] for name in ("x", "mean", "var", "range")}
        replicates = replace(data, count=count, index=index, **parts)
        drawn.append(Resample(inputs, by_input[starts[inputs][index] + within], replicates))
    return drawn

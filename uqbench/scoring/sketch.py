"""The little of a prediction that pictures need, so that the rest can leave memory."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy

from uqbench.arrays import Floats, Ints
from uqbench.predictions.base import Prediction
from uqbench.predictions.classification import ClassProbabilities
from uqbench.predictions.regression import Distribution
from uqbench.scoring.case import Case
from uqbench.scoring.metrics import calibration_curve, confidence_bins

MOST_POINTS = 300


@dataclass(frozen=True, eq=False)
class Sketch:
    """Whatever a prediction does not define is absent."""

    points: dict[str, Floats] = field(default_factory=dict)
    """At some test inputs of the first repeat: `observed`, `range`, `mean`, `width`."""
    grid: dict[str, Floats] = field(default_factory=dict)
    """At `ProblemData.grid`: `mean`, `sd`, `lower`, `upper`, `noise_half_width`."""
    calibration: Floats | None = None
    """The coverage at evenly spaced levels from 0 to 1. This and the next two are sums over the
    `repeats`."""
    confusion: Ints | None = None
    """Test rows by (true, predicted) class."""
    reliability: Floats | None = None
    """(3, bins): rows, summed confidence, and correct rows."""
    repeats: int = 1

    @classmethod
    def of(cls, case: Case[Any], on_grid: Prediction | None, points: bool) -> "Sketch":
        if isinstance(case.prediction, ClassProbabilities):
            return cls(confusion=_confusion(case), reliability=confidence_bins(case))
        at_grid = _on_grid(on_grid, case.level) if isinstance(on_grid, Distribution) else {}
        return cls(_at_test_inputs(case) if points else {}, at_grid, calibration_curve(case))

    def plus(self, other: "Sketch") -> "Sketch":
        """With another repeat, in whichever order they come."""
        totals: dict[str, Any] = {}
        for name in ("calibration", "confusion", "reliability"):
            a, b = getattr(self, name), getattr(other, name)
            totals[name] = None if a is None or b is None else a + b
        return Sketch(
            self.points or other.points,
            self.grid or other.grid,
            **totals,
            repeats=self.repeats + other.repeats,
        )


def _confusion(case: Case[ClassProbabilities]) -> Ints:
    probabilities = case.prediction.probabilities
    classes, predicted = probabilities.shape[1], probabilities.argmax(axis=1)
    pairs = case.y * classes + predicted[case.replicates.index]
    return np.bincount(pairs, minlength=classes**2).reshape(classes, classes)


def _at_test_inputs(case: Case[Distribution]) -> dict[str, Floats]:
    data = case.replicates
    some = np.unique(np.linspace(0, len(data) - 1, MOST_POINTS).astype(int))
    parts = {
        "observed": data.mean,
        "range": np.where(data.count > 1, data.range, np.nan),
        "mean": case.prediction.mean,
        "width": case.interval and case.interval[1] - case.interval[0],
    }
    return {name: part[some] for name, part in parts.items() if part is not None}


def _on_grid(prediction: Distribution, level: float) -> dict[str, Floats]:
    z, noise = scipy.special.ndtri((1 + level) / 2), prediction.aleatoric_var
    lower, upper = prediction.interval(level) or (None, None)
    parts = {
        "mean": prediction.quantile(0.5) if prediction.mean is None else prediction.mean,
        "sd": prediction.sd,
        "lower": lower,
        "upper": upper,
        "noise_half_width": None if noise is None else z * np.sqrt(noise),
    }
    return {name: part for name, part in parts.items() if part is not None}

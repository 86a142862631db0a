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
        prediction, data = case.prediction, case.replicates
        if isinstance(prediction, ClassProbabilities):
            classes = prediction.probabilities.shape[1]
            pairs = case.y * classes + prediction.probabilities.argmax(axis=1)[data.index]
            confusion = np.bincount(pairs, minlength=classes**2).reshape(classes, classes)
            return cls(confusion=confusion, reliability=confidence_bins(case))
        at_points, at_grid = {}, {}
        if points:
            some = np.unique(np.linspace(0, len(data) - 1, MOST_POINTS).astype(int))
            at_points = {
                "observed": data.mean,
                "range": np.where(data.count > 1, data.range, np.nan),
                "mean": prediction.mean,
                "width": case.interval and case.interval[1] - case.interval[0],
            }
            at_points = {name: part[some] for name, part in at_points.items() if part is not None}
        if isinstance(on_grid, Distribution):
            z, noise = scipy.special.ndtri((1 + case.level) / 2), on_grid.aleatoric_var
            lower, upper = on_grid.interval(case.level) or (None, None)
            parts = {
                "mean": on_grid.quantile(0.5) if on_grid.mean is None else on_grid.mean,
                "sd": on_grid.sd,
                "lower": lower,
                "upper": upper,
                "noise_half_width": None if noise is None else z * np.sqrt(noise),
            }
            at_grid = {name: part for name, part in parts.items() if part is not None}
        return cls(at_points, at_grid, calibration_curve(case))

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

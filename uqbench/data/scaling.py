"""Standardising, which makes a method's defaults independent of the data's units."""

from dataclasses import dataclass, replace

import numpy as np

from uqbench.arrays import Floats
from uqbench.data.dataset import Dataset, Replicates


@dataclass(frozen=True, eq=False)
class Scaling:
    """The centres and scales of training data. Undo with `prediction.rescaled(*scaling.y)`."""

    x_centre: Floats
    x_scale: Floats
    y: tuple[float, float]
    """The target's centre and scale."""

    @classmethod
    def of(cls, train: Dataset) -> "Scaling":
        x, y = train.replicates.x, train.y
        # A constant input says nothing, so an infinite scale maps every value of it to 0.
        x_scale = np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), np.inf)
        y_moments = (y.mean(), y.std()) if np.ptp(y) > 0 else (y[0], abs(y[0]) or 1)
        return cls(x.mean(axis=0), x_scale, (float(y_moments[0]), float(y_moments[1])))

    def inputs(self, x: Floats) -> Floats:
        return (x - self.x_centre) / self.x_scale

    def targets(self, y: Floats) -> Floats:
        return (y - self.y[0]) / self.y[1]

    def replicates(self, data: Replicates) -> Replicates:
        return replace(
            data,
            x=self.inputs(data.x),
            mean=self.targets(data.mean),
            var=data.var / self.y[1] ** 2,
            range=data.range / self.y[1],
        )

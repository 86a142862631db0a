"""Predictions as plain arrays, so that nothing on disk needs unpickling."""

from collections.abc import Mapping
from typing import Any

from uqbench.predictions.base import Prediction
from uqbench.predictions.classification import ClassProbabilities
from uqbench.predictions.conformal import ConformalIntervals, ConformalSets
from uqbench.predictions.empirical import Quantiles, Samples
from uqbench.predictions.regression import Mixture, Normal
from uqbench.predictions.student import StudentT

KINDS: dict[str, type[Prediction]] = {
    kind.__name__: kind
    for kind in (
        Normal,
        Mixture,
        StudentT,
        Samples,
        Quantiles,
        ClassProbabilities,
        ConformalIntervals,
        ConformalSets,
    )
}


def to_arrays(prediction: Prediction) -> dict[str, Any]:
    return {"kind": type(prediction).__name__, **prediction.arrays()}


def from_arrays(arrays: Mapping[str, Any]) -> Prediction:
    parts = dict(arrays)
    return KINDS[str(parts.pop("kind"))](**parts)

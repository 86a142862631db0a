"""Comparing predictions, whatever their kind."""

from typing import Any

import numpy as np

from uqbench.arrays import Floats
from uqbench.errors import Skip
from uqbench.predictions.classification import ClassProbabilities

NORMAL_IQR = 1.349  # in sd


def centre_and_sd(prediction: Any) -> tuple[Floats, Floats]:
    if isinstance(prediction, ClassProbabilities):
        return prediction.probabilities, np.full_like(prediction.probabilities, 0.25)
    if prediction.var is not None:
        return prediction.mean, prediction.sd
    if (interval := prediction.interval(0.5)) is None:
        raise Skip("its quantiles do not reach a central interval of 0.5")
    return prediction.quantile(0.5), (interval[1] - interval[0]) / NORMAL_IQR


def differ(a: Any, b: Any, tolerance: float = 1e-3) -> bool:
    """By more than this share of the predicted sd."""
    (centre, sd), (other_centre, other_sd) = centre_and_sd(a), centre_and_sd(b)
    return bool((np.abs([centre - other_centre, sd - other_sd]) > tolerance * sd).any())


def members_of(prediction: Any) -> Floats | None:
    members = next(
        (getattr(prediction, name) for name in ("means", "members") if hasattr(prediction, name)),
        (),
    )
    return np.reshape(members, (len(members), -1)) if len(members) > 1 else None

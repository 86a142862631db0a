"""Calibrating any method on inputs held out of its training."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import scipy

from uqbench.arrays import EPS, Floats
from uqbench.data.dataset import Dataset
from uqbench.errors import Skip
from uqbench.execution.job import Job, Outcome, derived_key
from uqbench.predictions.base import Prediction
from uqbench.predictions.classification import ClassProbabilities
from uqbench.predictions.conformal import ConformalIntervals, ConformalSets, rank_scores
from uqbench.predictions.regression import Distribution
from uqbench.procedures.drive import Procedure
from uqbench.scoring import metrics
from uqbench.scoring.case import Case

HELD = "calibration"


def calibration_share(train: Dataset, level: float) -> float:
    """A quarter of the units, or up to half if conformal intervals at `level` need that many."""
    needed = _fewest_units(level) / (int(train.units.max()) + 1)
    return max(0.25, needed) if needed <= 0.5 else 0.25


def fit_calibrated(
    job: Job, held: Dataset, kind: str, level: float, fit: Callable[[Job], Procedure[Outcome]]
) -> Procedure[Outcome]:
    """`job` must not train on `held`."""
    units = int(held.units.max()) + 1
    if kind == "conformal" and units < _fewest_units(level):
        message = (
            f"too few inputs: conformal at {level:g} needs {_fewest_units(level)} held out "
            f"and as many to train on, and only {units} can be held out"
        )
        return Outcome("skipped", message=message)
    outcome = yield from fit(
        replace(job, extra_queries={**job.extra_queries, HELD: held.replicates.x})
    )
    if outcome.prediction is None:
        return outcome
    extras = dict(outcome.extras)
    if HELD not in extras:
        return Outcome("failed", message="predicting at the calibration inputs failed; see run.log")
    try:
        adjust = calibrate(extras.pop(HELD), held, kind, level)
        return replace(
            outcome,
            prediction=adjust(outcome.prediction),
            extras={name: adjust(extra) for name, extra in extras.items()},
            key=derived_key(outcome.key, kind, held.digest, str(level)),
        )
    except Skip as reason:
        return Outcome("skipped", message=str(reason))


def calibrate(
    prediction: Any, held: Dataset, kind: str, level: float
) -> Callable[[Any], Prediction]:
    """From a prediction at `held.replicates.x`, the correction for the same model's others."""
    at = held.replicates.index
    if isinstance(prediction, ClassProbabilities):
        if kind == "scale":
            temperature = _temperature(prediction, held)
            return lambda other: other.tempered(temperature)
        ranked = rank_scores(1 - prediction.probabilities[at, held.y], held.units)
        return lambda other: ConformalSets(other.members, *ranked)
    centre, below, above = (part[at] for part in _shape(prediction, level))
    scores = np.maximum((held.y - centre) / above, (centre - held.y) / below)
    if kind == "conformal":
        ranked = rank_scores(scores, held.units)
        return lambda other: ConformalIntervals(*_shape(other, level), *ranked, other.mean)
    if prediction.var is not None and prediction.var.all():  # the most likely factor for a normal
        factor = math.sqrt(np.mean((held.y - prediction.mean[at]) ** 2 / prediction.var[at]))
    else:
        factor = float(np.quantile(scores, level))
    if not factor > 0:
        raise Skip("the held-out errors are all 0, so they set no scale")
    return lambda other: other.stretched(factor)


def _shape(prediction: Distribution, level: float) -> tuple[Floats, Floats, Floats]:
    """The median, and the model's own distances from it to the ends of its interval."""
    centre, interval = prediction.quantile(0.5), prediction.interval(level)
    if centre is None or interval is None:
        raise Skip(f"its quantiles do not reach a central interval of {level:g}")
    least = EPS * np.abs(centre) + 1e-150
    return centre, np.maximum(centre - interval[0], least), np.maximum(interval[1] - centre, least)


def _temperature(prediction: ClassProbabilities, held: Dataset) -> float:
    """Under a weak prior about 1, or a few rows without a mistake would drive it to 0."""

    def loss(log_t: float) -> float:
        case = Case(prediction.tempered(math.exp(log_t)), held.y, held.replicates)
        return len(held) * (metrics.nll(case) or 0) + 2 * log_t**2

    return math.exp(scipy.optimize.minimize_scalar(loss, bounds=(-4, 4)).x)


def _fewest_units(level: float) -> int:
    return math.ceil(level / (1 - level) - 1e-9)

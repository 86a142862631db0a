"""The built-in metrics, registered as any plugin's would be. All are in the data's own units."""

from functools import cache
from typing import Any

import numpy as np
import scipy

from uqbench.arrays import EPS, Floats, Ints
from uqbench.data.dataset import TASKS, Task
from uqbench.plugins.hookspecs import hookimpl
from uqbench.plugins.records import Metric
from uqbench.predictions.classification import ClassProbabilities
from uqbench.predictions.regression import Distribution
from uqbench.scoring.case import Case

CALIBRATION_LEVELS = np.linspace(0, 1, 100)
ECE_BINS = 10


def kl(case: Case[Distribution]) -> float | None:
    """KL(empirical ‖ predicted), the paper's Eq. 9. Inputs with no spread have none."""
    return _mean_kl(case.replicates.mean, case.replicates.var, case.prediction)


def kl_true(case: Case[Distribution]) -> float | None:
    if case.truth is None or case.truth.mean is None or case.truth.var is None:
        return None
    return _mean_kl(case.truth.mean, case.truth.var, case.prediction)


def _mean_kl(mean: Floats, var: Floats, predicted: Distribution) -> float | None:
    """½ [ln(v̂ / v) + (v + (m − m̂)²) / v̂ − 1], over the inputs with v > 0."""
    has = var > 0
    if predicted.mean is None or predicted.var is None or not has.any():
        return None
    if not predicted.var[has].all():
        return np.inf
    ratio, error = var[has] / predicted.var[has], (mean - predicted.mean)[has]
    return float(np.mean(ratio - 1 - np.log(ratio) + error**2 / predicted.var[has]) / 2)


def kl_floor(counts: Ints) -> float | None:
    """The `kl` that the true normal expects against r replicates: ½ [ln(r/2) − ψ((r − 1)/2)]."""
    r = counts[counts > 1]
    return (
        float(np.mean(np.log(r / 2) - scipy.special.digamma((r - 1) / 2)) / 2) if len(r) else None
    )


def r2(case: Case[Distribution]) -> float | None:
    """Against the replicate means, over distinct inputs, as in the paper."""
    observed, predicted = case.replicates.mean, case.prediction.mean
    if predicted is None or _constant(observed, np.abs(observed).max()):
        return None
    return float(1 - np.mean((observed - predicted) ** 2) / observed.var())


def rmse(case: Case[Distribution]) -> float | None:
    if case.prediction.mean is None:
        return None
    return float(np.sqrt(np.mean((case.y - case.prediction.mean[case.replicates.index]) ** 2)))


def nll(case: Case[Distribution | ClassProbabilities]) -> float | None:
    if isinstance(case.prediction, ClassProbabilities):
        chosen = case.prediction.probabilities[case.replicates.index, case.y]
        return float(-np.log(np.maximum(chosen, EPS)).mean())  # as scikit-learn's log_loss
    return None if case.log_density is None else float(-case.log_density.mean())


def crps(case: Case[Distribution]) -> float | None:
    return None if case.crps is None else float(case.crps.mean())


def coverage(case: Case[Any]) -> float | None:
    if isinstance(case.prediction, ClassProbabilities):
        sets = case.prediction.sets(case.level)
        return None if sets is None else float(sets[case.replicates.index, case.y].mean())
    outside = _distance_outside(case)
    return None if outside is None else float(np.mean(outside == 0))


def interval_width(case: Case[Distribution]) -> float | None:
    if case.interval is None:
        return None
    lower, upper = case.interval
    return float(np.average(upper - lower, weights=case.replicates.count))


def interval_score(case: Case[Distribution]) -> float | None:
    """Width + 2 / (1 − level) × the distance outside (Gneiting and Raftery, 2007)."""
    width, outside = interval_width(case), _distance_outside(case)
    if width is None or outside is None:
        return None
    return float(width + 2 / (1 - case.level) * outside.mean())


def _distance_outside(case: Case[Distribution]) -> Floats | None:
    if case.interval is None:
        return None
    lower, upper = (end[case.replicates.index] for end in case.interval)
    return np.asarray(np.maximum(np.maximum(lower - case.y, case.y - upper), 0))


def interval_corr(case: Case[Distribution]) -> float | None:
    """More replicates span a wider range, so each is divided by its expected range."""
    replicated = case.replicates.count > 1
    if case.interval is None or replicated.sum() < 3:
        return None
    lower, upper = (end[replicated] for end in case.interval)
    counts, which = np.unique(case.replicates.count[replicated], return_inverse=True)
    expected = np.array([_expected_range(int(count)) for count in counts])
    ranges = case.replicates.range[replicated] / expected[which]
    if _constant(upper - lower, np.abs([lower, upper]).max()):
        return None
    if _constant(ranges, abs(case.y).max()):
        return None
    return float(np.corrcoef(upper - lower, ranges)[0, 1])


@cache
def _expected_range(count: int) -> float:
    """Of `count` standard normal draws: ∫ 1 − Φⁿ − (1 − Φ)ⁿ."""
    z = np.linspace(-9, 9, 1801)
    below = scipy.special.ndtr(z)
    return float(np.trapezoid(1 - below**count - (1 - below) ** count, z))


def _constant(values: Floats, magnitude: float) -> bool:
    """Equal but for the rounding of numbers as large as `magnitude`."""
    return bool(np.ptp(values) <= 4 * EPS * magnitude)


def calibration_error(case: Case[Distribution]) -> float | None:
    """The mean of |coverage − level| over central intervals at 100 levels from 0 to 1."""
    covered = calibration_curve(case)
    return None if covered is None else float(np.abs(covered - CALIBRATION_LEVELS).mean())


def calibration_curve(case: Case[Distribution]) -> Floats | None:
    """The coverage at each of `CALIBRATION_LEVELS`."""
    if case.cdf is None:
        return None
    needed = np.sort(np.abs(2 * case.cdf - 1))  # the least level that covers each row
    return np.searchsorted(needed, CALIBRATION_LEVELS, side="right") / len(needed)


def accuracy(case: Case[ClassProbabilities]) -> float:
    return float(np.mean(_by_row(case).argmax(axis=1) == case.y))


def brier(case: Case[ClassProbabilities]) -> float:
    probabilities = _by_row(case)
    observed = np.arange(probabilities.shape[1]) == case.y[:, None]
    return float(((probabilities - observed) ** 2).sum(axis=1).mean())


def ece(case: Case[ClassProbabilities]) -> float:
    """|accuracy − confidence| in ten equal bins, weighted by their rows (Guo et al., 2017)."""
    _, confidence, correct = confidence_bins(case)
    return float(np.abs(correct - confidence).sum() / len(case.y))


def confidence_bins(case: Case[ClassProbabilities]) -> Floats:
    """(3, bins): the rows in each bin, the sum of their confidences, and how many are correct."""
    probabilities = _by_row(case)
    confidence, correct = probabilities.max(axis=1), probabilities.argmax(axis=1) == case.y
    bins = np.searchsorted(np.arange(1, ECE_BINS) / ECE_BINS, confidence)
    return np.array([np.bincount(bins, w, ECE_BINS) for w in (None, confidence, correct)])


def set_size(case: Case[ClassProbabilities]) -> float | None:
    sets = case.prediction.sets(case.level)
    return None if sets is None else float(sets.sum(axis=1)[case.replicates.index].mean())


def _by_row(case: Case[ClassProbabilities]) -> Floats:
    return case.prediction.probabilities[case.replicates.index]


@hookimpl
def uqbench_metrics() -> list[Metric]:
    classes: tuple[Task, ...] = ("classification",)
    return [
        Metric("kl", kl, ratios=True, description="KL divergence from the test replicates' normal"),
        Metric(
            "kl_true",
            kl_true,
            ratios=True,
            description="KL divergence from the true mean and variance",
        ),
        Metric("r2", r2, description="R² of the mean against replicate means", better="higher"),
        Metric("accuracy", accuracy, description="Share correct", tasks=classes, better="higher"),
        Metric("rmse", rmse, ratios=True, description="Root mean squared error of the mean"),
        Metric("nll", nll, description="Negative log likelihood of the test rows", tasks=TASKS),
        Metric("crps", crps, ratios=True, description="Continuous ranked probability score"),
        Metric(
            "coverage",
            coverage,
            description="Share of test rows inside the central interval or prediction set",
            tasks=TASKS,
            better="nearer the level",
        ),
        Metric(
            "interval_width", interval_width, ratios=True, description="Mean width of that interval"
        ),
        Metric(
            "interval_score",
            interval_score,
            ratios=True,
            description="Width plus a penalty for misses",
        ),
        Metric(
            "interval_corr",
            interval_corr,
            description="Correlation of interval width with the replicates' range",
            better="higher",
        ),
        Metric(
            "calibration_error",
            calibration_error,
            description="Mean gap between coverage and level, over all levels",
        ),
        Metric(
            "brier",
            brier,
            ratios=True,
            description="Squared error of the probabilities",
            tasks=classes,
        ),
        Metric("ece", ece, description="Gap between confidence and accuracy", tasks=classes),
        Metric("set_size", set_size, description="Mean classes in a prediction set", tasks=classes),
    ]

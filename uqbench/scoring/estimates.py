"""Means over repeats, their standard errors, and which methods cannot be told from the best."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np
import scipy

from uqbench.arrays import Floats
from uqbench.data.trials import ProblemData
from uqbench.scoring.scores import Score

K = TypeVar("K")
ALPHA = 0.05
SECOND_LOOK = 1.25  # the price of taking the better of two much alike tests, found by simulation


@dataclass(frozen=True, eq=False)
class Estimate:
    """One metric of one method, over the repeats in which it is defined."""

    values: Floats
    bootstrap: Floats = field(default_factory=lambda: np.empty(0))
    """With a fixed test set, how the mean moves on shared draws of it; otherwise empty."""

    @classmethod
    def of(cls, scores: Sequence[Score], metric: str) -> "Estimate":
        scores = [s for s in scores if not math.isnan(s.values.get(metric, math.nan))]
        drawn = [s.bootstrap[metric] for s in scores if metric in s.bootstrap]
        values = np.array([s.values[metric] for s in scores])
        return cls(values, np.mean(drawn, axis=0) if drawn else np.empty(0))

    @property
    def mean(self) -> float:
        return float(self.values.mean()) if len(self.values) else math.nan

    @property
    def standard_error(self) -> float:
        return float(_variance_of_mean(self.values, self.bootstrap)[0] ** 0.5)


def tied_with_best(
    methods: Mapping[K, Estimate], problem: ProblemData, ratios: bool = False
) -> set[K]:
    """The methods that a paired t-test does not separate from the one with the least mean.

    Holm's correction counts every pair, because the best was itself picked from the scores.
    With `ratios`, positive scores are compared as logarithms, whose spread is far more even.
    """
    if not methods:
        return set()
    best = min(methods, key=lambda name: methods[name].mean)
    scores = np.array([estimate.values for estimate in methods.values()])
    pooled = None
    if problem.sampling != "fixed" and np.isfinite(scores).all():
        scores = np.log(scores) if ratios and (scores > 0).all() else scores
        methods = {
            n: replace(e, values=v) for (n, e), v in zip(methods.items(), scores, strict=True)
        }
        pooled = _pooled_variance(scores)
    p = {n: _p_value(e, methods[best], problem, pooled) for n, e in methods.items() if n != best}
    pairs, tied = math.comb(len(methods), 2), set(methods)
    for step, name in enumerate(sorted(p, key=p.__getitem__)):
        if p[name] > ALPHA / (pairs - step):
            break
        tied.remove(name)
    return tied


def critical_difference(methods: int, problems: int) -> float:
    """The gap between mean ranks that Nemenyi's test calls real (Demšar, 2006)."""
    z, ranges = np.linspace(-8, 8, 801), np.linspace(0, 10, 501)[:, None]
    inside = scipy.special.ndtr(z) - scipy.special.ndtr(z - ranges)
    cdf = (
        methods
        * np.trapezoid(np.exp(-(z**2) / 2) * inside ** (methods - 1), z)
        / (2 * np.pi) ** 0.5
    )
    studentized = np.interp(1 - ALPHA, cdf, ranges[:, 0])
    return float(studentized * math.sqrt(methods * (methods + 1) / (12 * problems)))


def _pooled_variance(scores: Floats) -> tuple[float, float] | None:
    """Of the mean difference between two of the rows, and its degrees of freedom, reduced for
    rows that differ in their spread (Huynh and Feldt, 1976)."""
    residuals = scores - scores.mean(axis=0) - scores.mean(axis=1, keepdims=True) + scores.mean()
    (methods, repeats), squares = scores.shape, np.linalg.svd(residuals, compute_uv=False) ** 2
    if min(methods, repeats) < 3 or not squares.any():
        return None
    variance = 2 * squares.sum() / ((methods - 1) * (repeats - 1) * repeats)
    seen = 1 / np.sum((squares / squares.sum()) ** 2)  # independent contrasts, underestimated
    unbiased = (repeats * seen - 2) / max(repeats - 1 - seen, 1e-9)
    return float(variance), float((repeats - 1) * min(unbiased, 2 * seen, methods - 1))


def _p_value(
    a: Estimate, b: Estimate, problem: ProblemData, pooled: tuple[float, float] | None
) -> float:
    if not (math.isfinite(a.mean) and math.isfinite(b.mean)):
        return float(a.mean == b.mean)
    differences, trial = a.values - b.values, problem.trials[0]
    variance, df = _variance_of_mean(
        differences, a.bootstrap - b.bootstrap, len(trial.test.replicates)
    )
    gap = differences.mean()
    if not variance > (1e-9 * gap) ** 2:  # the same in every repeat: a sign test
        return 2.0 ** (1 - len(differences)) if gap > 0 else 1.0
    # Splits of one table overlap, so their scores vary too little (Nadeau and Bengio, 2003).
    overlap = 1.0
    if problem.sampling == "resplit":
        overlap += len(differences) * len(trial.test) / len(trial.train)
    # A few repeats say little about one pair's spread. All pairs say more, but lend only the
    # degrees of freedom: the variance is never taken to be less than the pair's own.
    tests = [(variance, df), *([(max(variance, pooled[0]), pooled[1])] if pooled else [])]
    p = min(float(2 * scipy.special.stdtr(n, -gap / math.sqrt(v * overlap))) for v, n in tests)
    return p * SECOND_LOOK ** (len(tests) - 1)


def _variance_of_mean(
    values: Floats, bootstrap: Floats, inputs: float = math.inf
) -> tuple[float, float]:
    """The repeats' part plus the fixed test set's, with Satterthwaite's degrees of freedom."""
    bootstrap = bootstrap[np.isfinite(bootstrap)]
    parts = []
    if len(values) > 1 and np.isfinite(values).all():
        parts.append((float(values.var(ddof=1)) / len(values), len(values) - 1.0))
    if len(bootstrap) > 1 and inputs > 1:
        parts.append((float(bootstrap.var(ddof=1)), min(len(bootstrap), inputs) - 1.0))
    variance = sum(part for part, _ in parts) if parts else math.nan
    if not variance > 0:
        return variance, math.nan
    return variance, 1 / sum((part / variance) ** 2 / df for part, df in parts)

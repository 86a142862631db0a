"""Means over repeats, their standard errors, and which methods cannot be told from the best."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from uqbench.arrays import Floats
from uqbench.data.trials import ProblemData
from uqbench.scoring.scores import Score

ALPHA = 0.05


@dataclass(frozen=True, eq=False)
class Estimate:
    """One metric of one method, over the repeats in which it is defined."""

    values: Floats
    bootstrap: Floats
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


def tied_with(best: str, methods: Mapping[str, Estimate], problem: ProblemData) -> set[str]:
    """The methods that a paired t-test does not separate from `best`.

    Holm's correction counts every pair, because the best was itself picked from the scores.
    """
    p = {name: _p_value(e, methods[best], problem) for name, e in methods.items() if name != best}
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


def _p_value(a: Estimate, b: Estimate, problem: ProblemData) -> float:
    if not (math.isfinite(a.mean) and math.isfinite(b.mean)):
        return float(a.mean == b.mean)
    differences, trial = a.values - b.values, problem.trials[0]
    variance, df = _variance_of_mean(
        differences, a.bootstrap - b.bootstrap, len(trial.test.replicates)
    )
    if problem.sampling == "resplit":  # splits of one table overlap (Nadeau and Bengio, 2003)
        variance *= 1 + len(differences) * len(trial.test) / len(trial.train)
    if not variance > (1e-9 * differences.mean()) ** 2:  # the same in every repeat: a sign test
        return 2.0 ** (1 - len(differences)) if differences.mean() else 1.0
    return float(2 * scipy.special.stdtr(df, -abs(differences.mean()) / math.sqrt(variance)))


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

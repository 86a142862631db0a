"""Scoring one problem's outcomes as they arrive, so that no prediction has to stay in memory."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from uqbench.arrays import Floats
from uqbench.data.dataset import Dataset
from uqbench.data.seeds import derive_rng
from uqbench.data.trials import ProblemData
from uqbench.errors import describe
from uqbench.execution.job import Outcome
from uqbench.plugins.records import Metric
from uqbench.predictions.base import Prediction, spread
from uqbench.predictions.classification import ClassProbabilities
from uqbench.predictions.regression import Normal
from uqbench.scoring.case import Case, resamples
from uqbench.scoring.sketch import Sketch

REFERENCES = ("truth", "constant")
PICTURE = "picture"  # the name of the extra queries at `ProblemData.grid`
MOST_SKETCHES = 100
BOOTSTRAP_DRAWS = 100
BOOTSTRAP_ROWS = 10_000


@dataclass(frozen=True, eq=False, slots=True)
class Score:
    """One cell's metrics, NaN where undefined."""

    outcome: Outcome
    values: dict[str, float] = field(default_factory=dict)
    bootstrap: dict[str, Floats] = field(default_factory=dict)
    """With a fixed test set: how each metric moves on draws of it that all cells share."""


class Scorer:
    """Collects `scores[method][repeat]` for one problem, the reference rows included."""

    def __init__(
        self, problem: ProblemData, methods: Sequence[str], metrics: Sequence[Metric], level: float
    ) -> None:
        self.problem, self.methods, self.level = problem, methods, level
        self.metrics = [metric for metric in metrics if problem.task in metric.tasks]
        self.scores: dict[str, dict[int, Score]] = {}
        self.faults: dict[str, str] = {}
        self.sketches: dict[str, Sketch] = {}
        self._losses: dict[str, float] = {}
        self._known: dict[str, tuple[Score, Sketch]] = {}
        test = problem.trials[0].test
        # A large test set is drawn in part; its spread then shrinks with the root of the share.
        inputs = len(test.replicates)
        size = min(inputs, max(math.ceil(inputs * BOOTSTRAP_ROWS / len(test)), 50))
        self._share = size / inputs
        draws = BOOTSTRAP_DRAWS if problem.sampling == "fixed" else 0
        self._draws = resamples(test, size, draws, derive_rng("bootstrap"))
        for repeat, trial in enumerate(problem.trials):
            if trial.truth is not None:
                self.add("truth", repeat, Outcome("ok", trial.truth, key="truth"))
            constant = _marginal(trial.train, len(trial.test.replicates))
            self.add("constant", repeat, Outcome("ok", constant, key="constant"))

    def add(self, method: str, repeat: int, outcome: Outcome) -> None:
        facts = replace(outcome, prediction=None, extras={})
        score = Score(facts)
        if outcome.prediction is not None:
            score, sketch = self._known.get(outcome.key) or self._score(
                repeat, outcome.prediction, outcome.extras.get(PICTURE)
            )
            if self.problem.sampling == "fixed":
                self._known[outcome.key] = score, sketch
            score = replace(score, outcome=facts)
            self._keep(method, sketch, score)
        self.scores.setdefault(method, {})[repeat] = score

    def _keep(self, method: str, sketch: Sketch, score: Score) -> None:
        """Pictures show only the leaders, so a large sweep forgets those that are far behind."""
        if method in self.sketches:
            self.sketches[method] = self.sketches[method].plus(sketch)
        elif method not in self.scores:  # its first repeat; one that was forgotten stays so
            losses = (score.values.get(name, math.nan) for name in ("kl", "nll", "interval_score"))
            self.sketches[method] = sketch
            self._losses[method] = next((x for x in losses if not math.isnan(x)), math.inf)
        if len(self.sketches) > MOST_SKETCHES:
            worst = max(self._losses, key=self._losses.__getitem__)
            del self.sketches[worst], self._losses[worst]

    def _score(
        self, repeat: int, prediction: Prediction, on_grid: Prediction | None
    ) -> tuple[Score, Sketch]:
        trial = self.problem.trials[repeat]
        case = Case(prediction, trial.test.y, trial.test.replicates, trial.truth, self.level)
        values = self._measure(case)
        drawn = [self._measure(case.resampled(draw)) for draw in self._draws]
        bootstrap = {
            name: (np.array([each[name] for each in drawn]) - value) * math.sqrt(self._share)
            for name, value in values.items()
            if drawn and math.isfinite(value)
        }
        sketch = Sketch.of(case, on_grid, points=trial is self.problem.trials[0])
        return Score(Outcome("ok"), values, bootstrap), sketch

    def _measure(self, case: Case[Any]) -> dict[str, float]:
        values = {}
        for metric in self.metrics:
            try:
                value = metric.score(case)
                values[metric.name] = math.nan if value is None else float(value)
            except Exception as error:  # a plugin's metric must not cost the run
                values[metric.name] = math.nan
                self.faults.setdefault(metric.name, describe(error))
        return values


def _marginal(train: Dataset, inputs: int) -> Prediction:
    """The prediction that ignores x."""
    if train.classes:
        return ClassProbabilities(np.tile(train.class_counts.sum(axis=0) / len(train), (inputs, 1)))
    return Normal(np.full(inputs, train.y.mean()), aleatoric_var=spread(train.y))

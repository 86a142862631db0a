"""What a study is, and what it is given to work with."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from uqbench.arrays import Floats
from uqbench.data.dataset import Dataset, Task
from uqbench.data.seeds import derive_rng
from uqbench.data.trials import Trial
from uqbench.errors import Skip
from uqbench.execution.job import Outcome
from uqbench.predictions.regression import Distribution
from uqbench.procedures.drive import Procedure
from uqbench.procedures.fitter import Fitter
from uqbench.request.entrants import Entrant
from uqbench.request.plan import Contest, Plan

Row = dict[str, Any]
MAIN_METHODS = ("pnn", "ensemble", "mc-dropout", "hetgp", "gpr")
MOST_PREDICTIONS = 2_000_000  # of one fit


class Unfinished(Exception):
    """A fit gave no prediction, which ends the study for that method and repeat."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome


@dataclass(frozen=True)
class Chart:
    """Which rows to draw, averaged over the repeats."""

    x: str
    y: str
    series: str = "method"
    panel: str | None = None
    """A column with a panel for each of its values."""
    band: tuple[str, str] | None = None
    """Columns with the ends of an interval; by default it is ± one standard error."""
    log: bool = False
    caption: str = ""


@dataclass(frozen=True, eq=False)
class Setting:
    """One method on one repeat of one problem."""

    contest: Contest
    entrant: Entrant
    repeat: int
    options: Mapping[str, Any]
    fitter: Fitter
    prepared: Any
    """What the study's `prepare` gave for this problem."""
    outcomes: list[Outcome] = field(default_factory=list)

    @property
    def trial(self) -> Trial:
        return self.contest.data.trials[self.repeat]

    def rng(self, *purpose: str | int) -> np.random.Generator:
        """The same stream for every method."""
        return derive_rng(self.contest.seed, "study", self.repeat, *purpose)

    def fit(
        self,
        train: Dataset,
        *queries: Floats,
        weights: Floats | None = None,
        pretrain: Dataset | None = None,
    ) -> Procedure[list[Any]]:
        """One fit, and its prediction at each set of points."""
        points = np.concatenate(queries)
        outcome = yield from self.fitter(
            self.entrant, train, points, weights=weights, pretrain=pretrain
        )
        self.outcomes.append(outcome)
        if outcome.prediction is None:
            raise Unfinished(outcome)
        ends = np.cumsum([len(each) for each in queries])
        return [
            outcome.prediction[end - len(each) : end]
            for each, end in zip(queries, ends, strict=True)
        ]

    def truth_at(self, x: Floats) -> Any:
        """The true distribution, or `None` where the problem does not know it."""
        truth = self.contest.source.truth
        return truth(x) if truth else None

    def error(self, mean: Floats) -> float:
        """The RMSE of a mean at the distinct test inputs: against the true mean where it is known,
        else against the test rows."""
        truth, test = self.trial.truth, self.trial.test
        if isinstance(truth, Distribution) and truth.mean is not None:
            return float(np.sqrt(np.mean((mean - truth.mean) ** 2)))
        return float(np.sqrt(np.mean((mean[test.replicates.index] - test.y) ** 2)))


@dataclass(frozen=True, eq=False, kw_only=True)
class Study:
    name: str
    question: str
    conduct: Callable[[Setting], Procedure[list[Row]]]
    """Gives the rows of `study.csv`. It raises `Skip` for a method that lacks what it needs."""
    summarise: Callable[[Sequence[Row]], Mapping[str, float]]
    """From one entry's rows in one repeat, its columns in the ranked table."""
    columns: Mapping[str, tuple[str, str]]
    """For each of those, which way is better and what it is. The first one defined ranks."""
    charts: Sequence[Chart]
    problems: Sequence[str]
    methods: Sequence[str] = MAIN_METHODS
    variant: str | None = None
    """A column whose values are ranked as separate entries of a method."""
    options: Mapping[str, Any] = field(default_factory=dict)
    tasks: Sequence[Task] = ("regression",)
    prepare: Callable[[Plan, Contest, Mapping[str, Any]], Any] = lambda plan, contest, options: None
    """Reads and checks what the study needs of a problem, before any fitting."""


def needed(value: Floats | None, part: str) -> Floats:
    if value is None:
        raise Skip(f"this study needs the {part}, which the method does not give")
    return value


def mean_of(rows: Sequence[Row], column: str) -> float:
    """Over the rows in which it is defined."""
    return defined_mean(row.get(column) for row in rows)


def defined_mean(values: Iterable[float | None]) -> float:
    array = np.array(list(values), dtype=float)
    return np.nan if np.isnan(array).all() else float(np.nanmean(array))

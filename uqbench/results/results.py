"""What `uqbench.run` returns."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from uqbench.errors import UsageError, suggestion
from uqbench.plugins.loading import load
from uqbench.plugins.records import Metric, Reporter
from uqbench.plugins.registry import Registry
from uqbench.scoring.ranking import Ranked, Row, overall, rank_problem
from uqbench.scoring.scores import Scorer

_FACTS = ("status", "message", "device", "cached", "fit_seconds", "predict_seconds")
_MORE_FACTS = ("fitted_together", "tuned")


@dataclass(frozen=True, eq=False, repr=False)
class Report(ABC):
    """What a run's and a study's results have in common."""

    manifest: Mapping[str, Any]
    reporters: Mapping[str, Reporter]
    folder: Path | None

    @property
    @abstractmethod
    def tables(self) -> dict[str, pd.DataFrame]:
        """By the name of their CSV file. The first has a row for every cell."""

    @property
    def level(self) -> float:
        return float(self.manifest["scoring"]["level"])

    @property
    def notes(self) -> list[str]:
        """What was read, and what was left out."""
        return list(self.manifest["notes"])

    @property
    def ok(self) -> bool:
        """False if a cell failed or timed out."""
        return not next(iter(self.tables.values()))["status"].isin(["failed", "timeout"]).any()

    def render(self, reporter: str) -> str:
        """The text of `report.<reporter>`."""
        return self.files(reporter)[f"report.{reporter}"].decode()

    def files(self, reporter: str) -> dict[str, bytes]:
        """What a reporter makes, by path within the run folder."""
        if reporter not in self.reporters:
            raise UsageError(
                f'there is no format "{reporter}"; {suggestion(reporter, self.reporters)}'
            )
        made = load(self.reporters[reporter].render)(self)
        return {f"report.{reporter}": made.encode()} if isinstance(made, str) else dict(made)

    def _repr_html_(self) -> str:
        return self.render("tables.html")

    def __repr__(self) -> str:
        return self.render("txt")


@dataclass(frozen=True, eq=False, repr=False)
class Results(Report):
    """The three tables of a run folder, as data frames, and what reporters need besides."""

    scores: pd.DataFrame
    """A row per problem, method and repeat."""
    ranking: pd.DataFrame
    """A row per problem and method: means, and standard errors in the `_se` columns."""
    overall: pd.DataFrame
    """Mean ranks per task."""
    problems: Sequence[Ranked]

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {"scores": self.scores, "ranking": self.ranking, "overall": self.overall}


def assemble(
    scorers: Sequence[Scorer], registry: Registry, manifest: Mapping[str, Any], folder: Path | None
) -> Results:
    problems = [rank_problem(scorer, manifest["scoring"]["rank_by"]) for scorer in scorers]
    names = [metric.name for metric in registry.all(Metric)]
    scores = pd.DataFrame([row for scorer in scorers for row in _score_rows(scorer)])
    fixed = ["problem", "method", "repeat", *_FACTS, *names, "kl_left_out", *_MORE_FACTS]
    scores = scores.reindex(columns=list(dict.fromkeys([*fixed, *scores])))
    ranking = pd.DataFrame([row for problem in problems for row in problem.rows])
    measured = [column for name in names for column in (name, f"{name}_se")]
    ranking = ranking.reindex(columns=[*(c for c in ranking if c not in measured), *measured])
    numbers = dict.fromkeys(["fit_seconds", "predict_seconds", *names], "float64")
    return Results(
        scores=scores.astype({**numbers, "kl_left_out": "Int64"}),
        ranking=ranking.astype({"rank": "Int64"}),
        overall=pd.DataFrame(overall(problems)),
        problems=problems,
        manifest=manifest,
        reporters={reporter.name: reporter for reporter in registry.all(Reporter)},
        folder=folder,
    )


def _score_rows(scorer: Scorer) -> list[Row]:
    problem = scorer.problem
    left_out = [n if problem.task == "regression" else None for n, _ in problem.trials.test_inputs]
    return [
        {
            **score.outcome.diagnostics,
            "problem": problem.label,
            "method": method,
            "repeat": repeat,
            **{name: getattr(score.outcome, name) for name in (*_FACTS, *_MORE_FACTS)},
            **score.values,
            "kl_left_out": left_out[repeat],
        }
        for method in dict.fromkeys([*scorer.methods, *scorer.scores])
        for repeat, score in sorted(scorer.scores[method].items())
    ]

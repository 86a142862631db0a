"""What `uqbench.run` returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from uqbench.plugins.loading import load
from uqbench.plugins.records import Metric, Reporter
from uqbench.scoring.ranking import Ranked, Row, overall, rank_problem
from uqbench.scoring.scores import Scorer, without_kl

_FACTS = ("status", "message", "device", "cached", "fit_seconds", "predict_seconds")


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """The three tables of a run folder, as data frames, and what reporters need besides."""

    scores: pd.DataFrame
    """A row per problem, method and repeat."""
    ranking: pd.DataFrame
    """A row per problem and method: means, and standard errors in the `_se` columns."""
    overall: pd.DataFrame
    """Mean ranks per task."""
    problems: Sequence[Ranked]
    level: float
    notes: Sequence[str]
    manifest: Mapping[str, Any]
    reporters: Mapping[str, Reporter]
    folder: Path | None = None

    @property
    def ok(self) -> bool:
        """False if a cell failed or timed out."""
        return not self.scores["status"].isin(["failed", "timeout"]).any()

    def render(self, reporter: str) -> str:
        return load(self.reporters[reporter].render)(self)

    def __repr__(self) -> str:
        return self.render("txt")


def tabulate(
    scorers: Sequence[Scorer],
    methods: Mapping[str, Sequence[str]],
    metrics: Sequence[Metric],
    rank_by: str | None,
) -> dict[str, Any]:
    """The tables of `Results`. `methods` lists the labels that take part in each task."""
    problems = [rank_problem(s, methods[s.problem.task], rank_by) for s in scorers]
    names = [metric.name for metric in metrics]
    scores = pd.DataFrame(
        [row for s in scorers for row in _score_rows(s, methods[s.problem.task])],
        columns=["problem", "method", "repeat", *_FACTS, *names, "kl_left_out", "fitted_together"],
    )
    ranking = pd.DataFrame([row for problem in problems for row in problem.rows])
    measured = [column for name in names for column in (name, f"{name}_se")]
    ranking = ranking.reindex(columns=[*(c for c in ranking if c not in measured), *measured])
    numbers = dict.fromkeys(["fit_seconds", "predict_seconds", *names], "float64")
    return {
        "scores": scores.astype({**numbers, "kl_left_out": "Int64"}),
        "ranking": ranking.astype({"rank": "Int64"}),
        "overall": pd.DataFrame(overall(problems)),
        "problems": problems,
    }


def _score_rows(scorer: Scorer, methods: Sequence[str]) -> list[Row]:
    problem = scorer.problem
    left_out = [None if t.test.classes else without_kl(t) for t in problem.trials]
    return [
        {
            "problem": problem.label,
            "method": method,
            "repeat": repeat,
            **{name: getattr(score.outcome, name) for name in (*_FACTS, "fitted_together")},
            **score.values,
            "kl_left_out": left_out[repeat],
        }
        for method in dict.fromkeys([*methods, *scorer.scores])
        for repeat, score in sorted(scorer.scores[method].items())
    ]

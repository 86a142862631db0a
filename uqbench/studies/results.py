"""What a study returns: its tidy rows, and the ranking made from them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from uqbench.data.trials import ProblemData
from uqbench.results.results import Report
from uqbench.scoring.estimates import Estimate, tied_with_best
from uqbench.studies.record import Row, Study

Entry = tuple[str, Any]
"""A method, and one of the study's variants or `None`."""
_SIGNS = {"lower": 1, "higher": -1}


@dataclass(frozen=True, eq=False, repr=False)
class StudyResults(Report):
    study: pd.DataFrame
    """Tidy rows, with `problem`, `method`, `repeat`, `status` and `message`."""
    ranking: pd.DataFrame
    """A row per problem and entry: means over the repeats, and standard errors in `_se`."""
    design: Study

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {"study": self.study, "ranking": self.ranking}


def rank_entries(study: Study, problem: ProblemData, rows: Sequence[Row]) -> list[Row]:
    """The problem's rows of `ranking.csv`, best first."""
    stopped = _stopped(rows)
    estimates = _estimates(study, [row for row in rows if row["method"] not in stopped])
    by, losses = _losses(study, estimates, len(problem.trials))
    order = sorted(loss.mean for loss in losses.values())
    tied = tied_with_best(losses, problem, ratios=by != "nll")
    table = []
    for entry in (*estimates, *((method, None) for method in stopped)):
        method, variant = entry
        facts = stopped.get(method, {"status": "ok", "message": ""})
        row = {
            "problem": problem.label,
            "method": method,
            **({study.variant: variant} if study.variant else {}),
            "rank": 1 + order.index(losses[entry].mean) if entry in losses else None,
            "tied_with_best": entry in tied,
            "ranked_by": by,
            "status": facts["status"],
            "message": facts["message"],
        }
        for name in study.columns:
            estimate = estimates[entry][name] if entry in estimates else Estimate(np.empty(0))
            row |= {name: estimate.mean, f"{name}_se": estimate.standard_error}
        table.append(row)
    return sorted(table, key=lambda row: row["rank"] or math.inf)


def _stopped(rows: Sequence[Row]) -> dict[str, Row]:
    """For each method that did not finish every repeat, a row that says why: a failure if any."""
    stopped: dict[str, Row] = {}
    for row in (row for row in rows if row["status"] != "ok"):
        if row["status"] != "skipped" or row["method"] not in stopped:
            stopped[row["method"]] = row
    return stopped


def _estimates(study: Study, rows: Sequence[Row]) -> dict[Entry, dict[str, Estimate]]:
    """Of each of the study's columns, over the repeats in which it is defined."""
    grouped: dict[Entry, dict[int, list[Row]]] = {}
    for row in rows:
        entry = row["method"], row[study.variant] if study.variant else None
        grouped.setdefault(entry, {}).setdefault(row["repeat"], []).append(row)
    estimates = {}
    for entry, repeats in grouped.items():
        summaries = [study.summarise(each) for each in repeats.values()]
        columns = {name: np.array([s[name] for s in summaries], float) for name in study.columns}
        estimates[entry] = {name: Estimate(v[~np.isnan(v)]) for name, v in columns.items()}
    return estimates


def _losses(
    study: Study, estimates: Mapping[Entry, Mapping[str, Estimate]], repeats: int
) -> tuple[str, dict[Entry, Estimate]]:
    """The column that ranks, being the first that the most entries have in every repeat; and
    those entries' values, turned so that lower is better."""
    candidates = {
        name: {
            entry: Estimate(_SIGNS[better] * columns[name].values)
            for entry, columns in estimates.items()
            if len(columns[name].values) == repeats
        }
        for name, (better, _) in study.columns.items()
        if better in _SIGNS
    }
    return max(candidates.items(), key=lambda candidate: len(candidate[1]))

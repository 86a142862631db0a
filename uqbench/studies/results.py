"""What a study returns: its tidy rows, and the ranking made from them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from uqbench.data.trials import ProblemData
from uqbench.results.results import Report
from uqbench.scoring.estimates import Estimate, tied_with
from uqbench.studies.record import Row, Study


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
    """An entry is a method, or a method with one of the study's variants."""
    entries: dict[tuple[str, Any], dict[int, list[Row]]] = {}
    stopped: dict[str, Row] = {}
    for row in rows:
        if row["status"] == "ok":
            variant = row[study.variant] if study.variant else None
            entries.setdefault((row["method"], variant), {}).setdefault(row["repeat"], []).append(
                row
            )
        elif row["status"] != "skipped" or row["method"] not in stopped:
            stopped[row["method"]] = row
    estimates = {
        entry: _estimates([study.summarise(each) for each in repeats.values()])
        for entry, repeats in entries.items()
        if entry[0] not in stopped
    }

    def is_complete(estimate: Estimate) -> bool:
        return len(estimate.values) == len(problem.trials)

    rankers = [name for name, (better, _) in study.columns.items() if better in ("lower", "higher")]
    by = max(rankers, key=lambda name: sum(is_complete(each[name]) for each in estimates.values()))
    sign = 1 if study.columns[by][0] == "lower" else -1
    losses = {
        repr(entry): Estimate(sign * e[by].values, np.empty(0))
        for entry, e in estimates.items()
        if is_complete(e[by])
    }
    order = sorted(loss.mean for loss in losses.values())
    tied = (
        tied_with(min(losses, key=lambda key: losses[key].mean), losses, problem, by != "nll")
        if losses
        else set()
    )
    table = []
    for entry in (*estimates, *((method, None) for method in stopped)):
        loss, facts = (
            losses.get(repr(entry)),
            stopped.get(entry[0], {"status": "ok", "message": ""}),
        )
        row = {"problem": problem.label, "method": entry[0]} | (
            {study.variant: entry[1]} if study.variant else {}
        )
        row |= {
            "rank": 1 + order.index(loss.mean) if loss else None,
            "tied_with_best": repr(entry) in tied,
        }
        row |= {"ranked_by": by, "status": facts["status"], "message": facts["message"]}
        for name in study.columns:
            estimate = estimates[entry][name] if entry in estimates else _NOTHING
            row |= {name: estimate.mean, f"{name}_se": estimate.standard_error}
        table.append(row)
    return sorted(table, key=lambda row: row["rank"] or math.inf)


_NOTHING = Estimate(np.empty(0), np.empty(0))


def _estimates(repeats: Sequence[Mapping[str, float]]) -> dict[str, Estimate]:
    columns = {name: np.array([each[name] for each in repeats], dtype=float) for name in repeats[0]}
    return {
        name: Estimate(values[~np.isnan(values)], np.empty(0)) for name, values in columns.items()
    }

"""Choosing settings on validation inputs held out of the training data, and refitting."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from uqbench.data.dataset import Dataset
from uqbench.data.source import Split
from uqbench.execution.job import Job, Outcome, derived_key
from uqbench.procedures.drive import Procedure
from uqbench.request.labels import sweep, write_settings
from uqbench.scoring import metrics
from uqbench.scoring.case import Case

VALIDATION_SHARE = 0.25


def fit_plainly(job: Job) -> Procedure[Outcome]:
    [outcome] = yield [job]
    return outcome


def fit_tuned(job: Job, grid: Mapping[str, Sequence[Any]], split: Split) -> Procedure[Outcome]:
    """`split` divides the job's training data. The time that is reported includes the search."""
    candidates = sweep(job.method.name, {name: list(values) for name, values in grid.items()})
    cells = [replace(job.cell, params={**job.cell.params, **each}) for each in candidates]
    trial = replace(job, queries=split.test.replicates.x, extra_queries={})
    trials = yield [replace(trial, cell=replace(cell, train=split.train)) for cell in cells]
    losses = [validation_loss(outcome, split.test) for outcome in trials]
    best = min(range(len(cells)), key=lambda k: (trials[k].status != "ok", losses[k]))
    if trials[best].status != "ok":
        return trials[best]
    [outcome] = yield [replace(job, cell=cells[best])]
    spent = [outcome, *trials]
    return replace(
        outcome,
        tuned=write_settings(candidates[best]),
        fit_seconds=sum(each.fit_seconds or 0 for each in spent),
        cached=all(each.cached for each in spent),
        key=derived_key(outcome.key, "tuned"),
    )


def validation_loss(outcome: Outcome, data: Dataset) -> float:
    """KL if every input has one, else NLL; the interval score for what has neither."""
    if outcome.prediction is not None:
        case: Case[Any] = Case(outcome.prediction, data.y, data.replicates)
        has_kl = not data.classes and data.replicates.var.all()
        for metric in (metrics.kl if has_kl else metrics.nll, metrics.interval_score):
            if (loss := metric(case)) is not None:
                return loss
    return math.inf

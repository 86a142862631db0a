"""For a fixed number of runs: more inputs, or more replicates?"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from uqbench.data.dataset import Dataset
from uqbench.errors import UsageError
from uqbench.plugins.params import Param
from uqbench.procedures.drive import Procedure, together
from uqbench.request.plan import Contest, Plan
from uqbench.scoring import metrics
from uqbench.scoring.case import Case
from uqbench.studies.record import Chart, Row, Setting, Study

RUNS, FEWEST_INPUTS = 300, 5
SCORES = ("kl_true", "nll", "interval_score", "rmse", "coverage")


def prepare(plan: Plan, contest: Contest, options: Mapping[str, Any]) -> tuple[int, list[int]]:
    """The runs, and the replicate counts that they allow. A table can only be thinned."""
    check = Param(1, at_least=1).check
    try:
        counts = sorted({check(count) for count in np.ravel(options["replicates"]).tolist()})
    except ValueError as error:
        raise UsageError(f"each of replicates must be {error}") from None

    def most_runs(count: int) -> float:
        if contest.source.observe:
            return np.inf
        return count * min(
            int((t.train.replicates.count >= count).sum()) for t in contest.data.trials
        )

    runs = options["runs"] or int(min(RUNS, most_runs(counts[0])))
    possible = [count for count in counts if FEWEST_INPUTS * count <= runs <= most_runs(count)]
    if len(possible) < 2:
        raise UsageError(f"{runs:,} runs cannot be spent in two ways with {counts} replicates here")
    if possible != counts:
        plan.notes.append(f"{contest.data.label}: {runs:,} runs allow only {possible} replicates.")
    return runs, possible


def conduct(setting: Setting) -> Procedure[list[Row]]:
    (runs, counts), test = setting.prepared, setting.trial.test
    designs = [_design(setting, runs // count, count) for count in counts]
    fits = yield from together(*(setting.fit(design, test.replicates.x) for design in designs))
    cases = [
        Case(p, test.y, test.replicates, setting.trial.truth, setting.fitter.level) for [p] in fits
    ]
    return [
        {
            "replicates": count,
            "inputs": runs // count,
            **{name: getattr(metrics, name)(case) for name in SCORES},
        }
        for count, case in zip(counts, cases, strict=True)
    ]


def _design(setting: Setting, inputs: int, count: int) -> Dataset:
    source, train, rng = setting.contest.source, setting.trial.train, setting.rng("design")
    if source.observe:
        x = source.new_inputs(inputs, rng).repeat(count, axis=0)
        return Dataset(x, source.observe(x, rng))
    chosen = rng.choice(np.flatnonzero(train.replicates.count >= count), inputs, replace=False)
    rows = [
        rng.choice(np.flatnonzero(train.replicates.index == k), count, replace=False)
        for k in chosen
    ]
    return train.take(np.concatenate(rows))


STUDY = Study(
    name="budget",
    question="With a fixed number of runs, are more inputs or more replicates better?",
    conduct=conduct,
    prepare=prepare,
    summarise=lambda rows: {
        name: np.nan if rows[0][name] is None else rows[0][name] for name in SCORES
    },
    variant="replicates",
    problems=("cubic", "ishigami"),
    options={
        "runs": Param(None, int, at_least=10, at_most=10**7),
        "replicates": Param((1, 2, 5, 10), object),
    },
    columns={
        "kl_true": ("lower", "KL divergence from the true mean and variance"),
        "nll": ("lower", "Negative log likelihood of the test rows"),
        "interval_score": ("lower", "Interval width plus a penalty for misses"),
        "rmse": ("lower", "Root mean squared error on the test rows"),
        "coverage": ("nearer the level", "Share of test rows inside the central interval"),
    },
    charts=(
        Chart("replicates", "kl_true", log=True),
        Chart("replicates", "nll"),
        Chart("replicates", "rmse"),
    ),
)

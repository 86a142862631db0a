"""Adaptive sampling against random and space-filling sampling, from the same starting points."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from uqbench.errors import UsageError
from uqbench.plugins.params import Param
from uqbench.procedures.drive import Procedure, together
from uqbench.request.plan import Contest, Plan
from uqbench.studies.choosing import by_distance, by_variance
from uqbench.studies.record import Chart, Row, Setting, Study, mean_of, needed

MOST_CANDIDATES = 5000


def prepare(plan: Plan, contest: Contest, options: Mapping[str, Any]) -> tuple[int, int]:
    """The starting inputs and the batch. By default they use at most half of the candidates."""
    pool, rounds = min(len(t.train.replicates) for t in contest.data.trials), options["rounds"]
    batch = options["batch"] or max(1, min(8, pool // (2 * rounds + 4)))
    start = options["start"] or 2 * batch
    if start + rounds * batch > min(pool, MOST_CANDIDATES):
        raise UsageError(
            f"{start} + {rounds} × {batch} inputs are more than the "
            f"{min(pool, MOST_CANDIDATES):,} candidates"
        )
    return start, batch


def conduct(setting: Setting) -> Procedure[list[Row]]:
    """The candidates are the problem's training inputs; a chosen one reveals its replicates."""
    (start, batch), train = setting.prepared, setting.trial.train
    order = setting.rng("candidates").permutation(len(train.replicates))[:MOST_CANDIDATES]
    pool = train.replicates.x[order]

    def follow(strategy: str) -> Procedure[list[Row]]:
        chosen, rows = np.arange(start), []
        for _ in range(setting.options["rounds"] + 1):
            data = train.take(np.isin(train.replicates.index, order[chosen]))
            tested, at_pool = yield from setting.fit(data, setting.trial.test.replicates.x, pool)
            variance = needed(at_pool.epistemic_var, "epistemic variance")
            rows.append(
                {
                    "strategy": strategy,
                    "budget": len(chosen),
                    "runs": len(data),
                    "rmse": setting.error(tested.mean),
                }
            )
            free = np.setdiff1d(np.arange(len(pool)), chosen)
            if len(rows) > setting.options["rounds"]:
                break
            if strategy == "adaptive":
                free = free[by_variance(pool[free], variance[free], pool[chosen], batch)]
            elif strategy == "space-filling":
                free = free[by_distance(pool[free], pool[chosen], batch)]
            chosen = np.r_[chosen, free[:batch]]
        return rows

    runs = yield from together(*map(follow, ("adaptive", "random", "space-filling")))
    return [row for rows in runs for row in rows]


def summarise(rows: Sequence[Row]) -> dict[str, float]:
    return {
        "mean_rmse": mean_of(rows[1:], "rmse"),
        "first_rmse": rows[0]["rmse"],
        "last_rmse": rows[-1]["rmse"],
    }


STUDY = Study(
    name="active",
    question="Does sampling where a method is unsure beat sampling blindly?",
    conduct=conduct,
    prepare=prepare,
    summarise=summarise,
    variant="strategy",
    problems=tuple(
        f"{name}[points=1000,test_points=500,replicates=1,noise=constant,noise_scale=0.2]"
        for name in ("herbie", "gaussian-peak")
    ),
    methods=("ensemble", "hetgp", "gpr"),
    options={
        "start": Param(None, int, at_least=2),
        "batch": Param(None, int, at_least=1),
        "rounds": Param(5, at_least=1),
    },
    columns={
        "mean_rmse": ("lower", "Error of the mean, averaged over the budgets after the start"),
        "first_rmse": ("lower", "Error with the starting inputs, which all strategies share"),
        "last_rmse": ("lower", "Error with the whole budget"),
    },
    charts=(
        Chart(
            "budget",
            "rmse",
            "strategy",
            "method",
            log=True,
            caption="The budget counts distinct inputs.",
        ),
    ),
)

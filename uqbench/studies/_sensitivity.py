"""Sobol indices of the predicted mean and of the predicted noise, through SciPy."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeGuard

import numpy as np
import scipy

from uqbench.arrays import Floats, Ints
from uqbench.errors import UsageError
from uqbench.plugins.params import Param
from uqbench.procedures.drive import Procedure
from uqbench.request.plan import Contest, Plan
from uqbench.studies.record import (
    MOST_PREDICTIONS,
    Chart,
    Row,
    Setting,
    Study,
    defined_mean,
    needed,
)
from uqbench.studies.variables import Marginals

BOOTSTRAP_DRAWS = 100
ORDERS = ("first_order", "total_order")


def prepare(plan: Plan, contest: Contest, options: Mapping[str, Any]) -> Marginals:
    marginals, samples = Marginals.of(contest), options["samples"]
    if samples & (samples - 1):
        raise UsageError(f"samples must be a power of 2, not {samples}")
    if (points := samples * (len(marginals.schema.inputs) + 2)) > MOST_PREDICTIONS:
        raise UsageError(f"that needs {points:,} predictions; the limit is {MOST_PREDICTIONS:,}")
    if contest.reading:
        plan.notes.append(
            "The indices take the inputs as independent, each distributed as in the table."
        )
    return marginals


def conduct(setting: Setting) -> Procedure[list[Row]]:
    marginals, samples = setting.prepared, setting.options["samples"]
    names = [variable.name for variable in marginals.schema.inputs]
    x = marginals.at(_design(len(names), samples, setting.rng("sobol")))
    train, test = setting.trial.train, setting.trial.test.replicates.x
    prediction, tested = yield from setting.fit(train, x, test)
    rmse, truth = setting.error(needed(tested.mean, "mean")), setting.truth_at(x)
    noise = None if prediction.aleatoric_var is None else np.sqrt(prediction.aleatoric_var)
    rows = []
    for of, values, true in (
        ("mean", prediction.mean, truth and truth.mean),
        ("noise", noise, truth and truth.sd),
    ):
        columns: dict[str, Floats] = {}
        if _varies(values):
            columns |= _indices_with_intervals(values, samples, setting.rng("bootstrap"))
        if _varies(true):
            columns |= {f"true_{order}": v for order, v in _indices(true, samples).items()}
        for k, name in enumerate(names):
            found = {column: v[k] for column, v in columns.items()}
            rows.append({"of": of, "input": name, **found, "rmse": rmse})
    return rows


def _design(inputs: int, samples: int, rng: np.random.Generator) -> Floats:
    """In the unit cube: the samples A, the samples B, then A with each column in turn from B."""
    a, b = np.hsplit(scipy.stats.qmc.Sobol(2 * inputs, rng=rng).random(samples), 2)
    return np.vstack([a, b, *(np.where(from_b, b, a) for from_b in np.eye(inputs, dtype=bool))])


def _varies(values: Floats | None) -> TypeGuard[Floats]:
    """What is absent or constant has no indices."""
    return values is not None and bool(np.ptp(values) > 1e-9 * np.abs(values).max())


def _indices(values: Floats, samples: int) -> dict[str, Floats]:
    twice = np.tile(np.arange(samples), (2, 1))  # SciPy fails on one output of one input
    return {order: drawn[0] for order, drawn in _on_draws(values, twice).items()}


def _indices_with_intervals(
    values: Floats, samples: int, rng: np.random.Generator
) -> dict[str, Floats]:
    """With 95% bootstrap intervals for the sampling error."""
    draws = np.vstack([np.arange(samples), rng.integers(samples, size=(BOOTSTRAP_DRAWS, samples))])
    columns: dict[str, Floats] = {}
    for order, drawn in _on_draws(values, draws).items():
        lower, upper = np.quantile(drawn[1:], [0.025, 0.975], axis=0)
        columns |= {order: drawn[0], f"{order}_lower": lower, f"{order}_upper": upper}
    return columns


def _on_draws(values: Floats, draws: Ints) -> dict[str, Floats]:
    """From values at the `_design`, (draws, inputs) indices for each draw of its samples."""
    samples = draws.shape[1]
    f = values.reshape(-1, samples)[:, draws]  # each draw is one more output to SciPy
    result = scipy.stats.sobol_indices(func={"f_A": f[0], "f_B": f[1], "f_AB": f[2:]}, n=samples)
    return {order: getattr(result, order).reshape(len(draws), -1) for order in ORDERS}


def summarise(rows: Sequence[Row]) -> dict[str, float]:
    def error(of: str) -> float:
        return defined_mean(
            abs(row.get(order, np.nan) - row.get(f"true_{order}", np.nan))
            for row in rows
            for order in ORDERS
            if row["of"] == of
        )

    return {
        "index_error": error("mean"),
        "rmse": rows[0]["rmse"],
        "noise_index_error": error("noise"),
    }


STUDY = Study(
    name="sensitivity",
    question="Which inputs drive the mean, and which the noise?",
    conduct=conduct,
    prepare=prepare,
    summarise=summarise,
    problems=("ishigami", "borehole"),
    options={"samples": Param(4096, at_least=16)},
    columns={
        "index_error": ("lower", "Mean gap to the true indices of the mean"),
        "rmse": ("lower", "Error of the surrogate's mean"),
        "noise_index_error": ("lower", "Mean gap to the true indices of the noise's sd"),
    },
    charts=tuple(
        Chart(
            "input",
            name,
            panel="of",
            band=(f"{name}_lower", f"{name}_upper"),
            caption=f"{text} Bars are 95% intervals for the sampling error.",
        )
        for name, text in (
            ("first_order", "The share of the variance that an input explains alone."),
            ("total_order", "The same with all its interactions."),
        )
    ),
)

"""Sobol indices of the predicted mean and of the predicted noise, through SciPy."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import scipy

from uqbench.arrays import Floats
from uqbench.errors import UsageError
from uqbench.plugins.params import Param
from uqbench.procedures.drive import Procedure
from uqbench.request.plan import Contest, Plan
from uqbench.studies.record import Chart, Row, Setting, Study, mean_of, needed
from uqbench.studies.variables import Marginals

BOOTSTRAP_DRAWS = 100
MOST_POINTS = 2_000_000


def prepare(plan: Plan, contest: Contest, options: Mapping[str, Any]) -> Marginals:
    marginals, samples = Marginals.of(contest), options["samples"]
    if samples & (samples - 1):
        raise UsageError(f"samples must be a power of 2, not {samples}")
    if (points := samples * (len(marginals.schema.inputs) + 2)) > MOST_POINTS:
        raise UsageError(f"that needs {points:,} predictions; the limit is {MOST_POINTS:,}")
    if contest.reading:
        plan.notes.append(
            "The indices take the inputs as independent, each distributed as in the table."
        )
    return marginals


def conduct(setting: Setting) -> Procedure[list[Row]]:
    marginals, samples = setting.prepared, setting.options["samples"]
    names = [variable.name for variable in marginals.schema.inputs]
    a, b = np.hsplit(
        scipy.stats.qmc.Sobol(2 * len(names), rng=setting.rng("sobol")).random(samples), 2
    )
    x = marginals.at(
        np.vstack([a, b, *(np.where(np.arange(len(names)) == k, b, a) for k in range(len(names)))])
    )
    prediction, tested = yield from setting.fit(
        setting.trial.train, x, setting.trial.test.replicates.x
    )
    truth: Any = setting.contest.source.truth and setting.contest.source.truth(x)
    rows, rmse = [], setting.error(needed(tested.mean, "mean"))
    for of, values, true in (
        ("mean", prediction.mean, truth and truth.mean),
        (
            "noise",
            None if prediction.aleatoric_var is None else np.sqrt(prediction.aleatoric_var),
            truth and truth.sd,
        ),
    ):
        columns = indices(values, samples, setting.rng("bootstrap"))
        columns |= {f"true_{name}": v for name, v in indices(true, samples, None).items()}
        rows += [
            {
                "of": of,
                "input": name,
                **{column: v[k] for column, v in columns.items()},
                "rmse": rmse,
            }
            for k, name in enumerate(names)
        ]
    return rows


def indices(
    values: Floats | None, samples: int, rng: np.random.Generator | None
) -> dict[str, Floats]:
    """From values at A, B and each A with a column of B. With `rng`, also 95% bootstrap intervals
    for the sampling error. What is absent or constant has no indices."""
    if values is None or np.ptp(values) <= 1e-9 * np.abs(values).max():
        return {}
    picks = np.arange(samples)[None]
    picks = (
        np.vstack([picks, rng.integers(samples, size=(BOOTSTRAP_DRAWS, samples))])
        if rng
        else picks.repeat(2, axis=0)
    )
    f = values.reshape(-1, samples)[:, picks]  # each draw is one more output to SciPy
    result = scipy.stats.sobol_indices(func={"f_A": f[0], "f_B": f[1], "f_AB": f[2:]}, n=samples)
    columns = {}
    for name in ("first_order", "total_order"):
        drawn = getattr(result, name).reshape(len(picks), -1)
        columns[name] = drawn[0]
        if rng:
            columns[f"{name}_lower"], columns[f"{name}_upper"] = np.quantile(
                drawn[1:], [0.025, 0.975], axis=0
            )
    return columns


def summarise(rows: Sequence[Row]) -> dict[str, float]:
    def error(of: str) -> float:
        gaps = [
            {"gap": abs(row.get(name, np.nan) - row.get(f"true_{name}", np.nan))}
            for row in rows
            for name in ("first_order", "total_order")
            if row["of"] == of
        ]
        return mean_of(gaps, "gap")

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

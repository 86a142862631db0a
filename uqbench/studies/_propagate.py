"""Pushing input noise through the surrogate, and splitting the output's variance."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from uqbench.arrays import Floats
from uqbench.errors import UsageError
from uqbench.plugins.params import Param
from uqbench.predictions.base import spread
from uqbench.procedures.drive import Procedure
from uqbench.request.plan import Contest, Plan
from uqbench.studies.record import Chart, Row, Setting, Study, mean_of, needed
from uqbench.studies.variables import schema_of
from uqbench.tables.names import find
from uqbench.tables.reading import load_companion

NOMINAL_POINTS = 20
MOST_POINTS = 2_000_000


@dataclass(frozen=True, eq=False)
class InputNoise:
    sd: Floats
    """Of each feature, in its own units."""
    nominal: Floats | None


def prepare(plan: Plan, contest: Contest, options: Mapping[str, Any]) -> InputNoise:
    schema, bounds = schema_of(contest), contest.source.bounds
    numeric = [variable.name for variable in schema.inputs if not variable.levels]
    span = np.ptp(
        contest.data.trials[0].train.x if bounds is None else np.transpose(bounds), axis=0
    )
    stated, sd = options["input_sd"], np.zeros(len(span))
    text = (
        ",".join(f"{k}={v}" for k, v in stated.items())
        if isinstance(stated, Mapping)
        else str(stated)
    )
    for item in text.split(","):
        name, _, size = item.strip().rpartition("=")
        try:
            value = float(size.removesuffix("%"))
        except ValueError:
            value = np.nan
        if not 0 <= value < np.inf:
            raise UsageError(f'--input-sd takes 5%, 0.1 or NAME=0.1,OTHER=2%, not "{item}"')
        for each in [find(name, numeric, contest.data.label)] if name else numeric:
            k = schema.features.index(each)
            sd[k] = value * span[k] / 100 if size.endswith("%") else value
    listed = ", ".join(
        f"{name} {value:.3g}" for name, value in zip(schema.features, sd, strict=True) if value
    )
    plan.notes.append(f"{contest.data.label}: normal input noise with sd {listed or 0}.")
    at = (
        None
        if options["at"] is None
        else schema.encode_all(load_companion(options["at"], plan.request, numeric))
    )
    if at is not None and len(at) * options["draws"] > MOST_POINTS:
        raise UsageError(
            f"{len(at):,} points × {options['draws']:,} draws are more than {MOST_POINTS:,}"
        )
    return InputNoise(sd, at)


def conduct(setting: Setting) -> Procedure[list[Row]]:
    """By the law of total variance: Var(mean) + E(aleatoric) + E(epistemic), over the noise."""
    noise, source, test = setting.prepared, setting.contest.source, setting.trial.test.replicates.x
    nominal = (
        setting.rng("nominal").permutation(test)[:NOMINAL_POINTS]
        if noise.nominal is None
        else noise.nominal
    )
    draws = setting.options["draws"]
    unit = scipy.stats.qmc.Sobol(len(noise.sd), rng=setting.rng("draws")).random_base2(
        (draws - 1).bit_length()
    )[:draws]
    x = (nominal + noise.sd * scipy.special.ndtri(unit)[:, None]).reshape(-1, len(noise.sd))
    if source.bounds is not None:  # a formula need not hold beyond its domain
        low, high = np.transpose(source.bounds)
        x = x.clip(np.minimum(low, nominal.min(axis=0)), np.maximum(high, nominal.max(axis=0)))
    prediction, tested = yield from setting.fit(setting.trial.train, x, test)
    means, rmse = needed(prediction.mean, "mean").reshape(draws, -1), setting.error(tested.mean)

    def averaged(var: Floats | None) -> Floats:
        return np.full(len(nominal), np.nan) if var is None else var.reshape(draws, -1).mean(axis=0)

    parts = {
        "input": spread(means),
        "aleatoric": averaged(prediction.aleatoric_var),
        "epistemic": averaged(prediction.epistemic_var),
    }
    parts["total"] = parts["input"] + averaged(needed(prediction.var, "variance"))
    truth: Any = source.truth and source.truth(x)
    true = (
        {}
        if truth is None
        else {"input": spread(truth.mean.reshape(draws, -1)), "aleatoric": averaged(truth.var)}
    )
    true |= {"total": true["input"] + true["aleatoric"]} if true else {}
    return [
        {
            "point": k + 1,
            "part": part,
            "variance": values[k],
            "true_variance": true[part][k] if part in true else np.nan,
            "mean": means[:, k].mean(),
            "rmse": rmse,
        }
        for k in range(len(nominal))
        for part, values in parts.items()
    ]


def summarise(rows: Sequence[Row]) -> dict[str, float]:
    by = {
        part: [row for row in rows if row["part"] == part]
        for part in ("input", "aleatoric", "epistemic", "total")
    }

    def error(part: str) -> float:
        gaps = [{"gap": abs(row["variance"] - row["true_variance"])} for row in by[part]]
        return mean_of(gaps, "gap") / (mean_of(by[part], "true_variance") or np.nan)

    total = mean_of(by["total"], "variance")
    return {
        "total_error": error("total"),
        "rmse": rows[0]["rmse"],
        **{f"{part}_error": error(part) for part in ("input", "aleatoric")},
        **{
            f"{part}_share": mean_of(by[part], "variance") / total
            for part in ("input", "aleatoric", "epistemic")
        },
    }


STUDY = Study(
    name="propagate",
    question="How much of the output's variance comes from noise in the inputs?",
    conduct=conduct,
    prepare=prepare,
    summarise=summarise,
    problems=("cubic", "ishigami", "borehole"),
    options={
        "input_sd": Param("5%", object),
        "draws": Param(512, at_least=2, at_most=2**16),
        "at": Param(None, object),
    },
    columns={
        "total_error": (
            "lower",
            "Relative gap between the total variance and Monte Carlo on the true function",
        ),
        "rmse": ("lower", "Error of the surrogate's mean"),
        "input_error": ("lower", "The same gap for the part from input noise"),
        "aleatoric_error": ("lower", "The same gap for the part from output noise"),
        "input_share": ("", "The share of the total variance from input noise"),
        "aleatoric_share": ("", "The share from output noise"),
        "epistemic_share": ("", "The share from the model's own doubt"),
    },
    charts=(Chart("part", "variance", caption="Averaged over the nominal points."),),
)

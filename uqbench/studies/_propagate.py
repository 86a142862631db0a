"""Pushing input noise through the surrogate, and splitting the output's variance."""

from collections.abc import Iterator, Mapping, Sequence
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
from uqbench.studies.record import (
    MOST_PREDICTIONS,
    Chart,
    Row,
    Setting,
    Study,
    defined_mean,
    mean_of,
    needed,
)
from uqbench.studies.variables import schema_of
from uqbench.tables.names import find
from uqbench.tables.reading import load_companion

NOMINAL_POINTS = 20
PARTS = ("input", "aleatoric", "epistemic")


@dataclass(frozen=True, eq=False)
class InputNoise:
    sd: Floats
    """Of each feature, in its own units."""
    nominal: Floats | None


def prepare(plan: Plan, contest: Contest, options: Mapping[str, Any]) -> InputNoise:
    schema, draws = schema_of(contest), options["draws"]
    numeric = [variable.name for variable in schema.inputs if not variable.levels]
    span, sd = _ranges(contest), np.zeros(len(schema.features))
    for name, size, in_percent in _stated(options["input_sd"]):
        for each in [find(name, numeric, contest.data.label)] if name else numeric:
            k = schema.features.index(each)
            sd[k] = size * span[k] / 100 if in_percent else size
    listed = ", ".join(
        f"{name} {value:.3g}" for name, value in zip(schema.features, sd, strict=True) if value
    )
    plan.notes.append(f"{contest.data.label}: normal input noise with sd {listed or 0}.")
    if options["at"] is None:
        return InputNoise(sd, None)
    at = schema.encode_all(load_companion(options["at"], plan.request, numeric))
    if len(at) * draws > MOST_PREDICTIONS:
        raise UsageError(f"{len(at):,} points × {draws:,} draws are more than {MOST_PREDICTIONS:,}")
    return InputNoise(sd, at)


def _ranges(contest: Contest) -> Floats:
    bounds = contest.source.bounds
    ends = contest.data.trials[0].train.x if bounds is None else np.transpose(bounds)
    return np.asarray(np.ptp(ends, axis=0))


def _stated(input_sd: object) -> Iterator[tuple[str, float, bool]]:
    """Each item's input (empty for all), its size, and whether that is in percent of the range."""
    if isinstance(input_sd, Mapping):
        input_sd = ",".join(f"{name}={size}" for name, size in input_sd.items())
    for item in str(input_sd).split(","):
        name, _, size = item.strip().rpartition("=")
        try:
            value = float(size.removesuffix("%"))
        except ValueError:
            value = np.nan
        if not 0 <= value < np.inf:
            raise UsageError(f'--input-sd takes 5%, 0.1 or NAME=0.1,OTHER=2%, not "{item}"')
        yield name, value, size.endswith("%")


def conduct(setting: Setting) -> Procedure[list[Row]]:
    """By the law of total variance: Var(mean) + E(aleatoric) + E(epistemic), over the noise."""
    nominal, draws = setting.prepared.nominal, setting.options["draws"]
    test = setting.trial.test.replicates.x
    if nominal is None:
        nominal = setting.rng("nominal").permutation(test)[:NOMINAL_POINTS]
    x = _perturbed(setting, nominal, draws)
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
    true = {}
    if (truth := setting.truth_at(x)) is not None:
        true = {"input": spread(truth.mean.reshape(draws, -1)), "aleatoric": averaged(truth.var)}
        true["total"] = true["input"] + true["aleatoric"]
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


def _perturbed(setting: Setting, nominal: Floats, draws: int) -> Floats:
    """(draws × points, features): each draw of the noise, added to every nominal point."""
    sd, bounds = setting.prepared.sd, setting.contest.source.bounds
    sobol = scipy.stats.qmc.Sobol(len(sd), rng=setting.rng("draws"))
    unit = sobol.random_base2((draws - 1).bit_length())[:draws]
    x: Floats = (nominal + sd * scipy.special.ndtri(unit)[:, None]).reshape(-1, len(sd))
    if bounds is None:
        return x
    low, high = np.transpose(bounds)  # a formula need not hold beyond its domain
    return x.clip(np.minimum(low, nominal.min(axis=0)), np.maximum(high, nominal.max(axis=0)))


def summarise(rows: Sequence[Row]) -> dict[str, float]:
    by = {part: [row for row in rows if row["part"] == part] for part in (*PARTS, "total")}

    def error(part: str) -> float:
        gap = defined_mean(abs(row["variance"] - row["true_variance"]) for row in by[part])
        return gap / (mean_of(by[part], "true_variance") or np.nan)

    total = mean_of(by["total"], "variance")
    return {
        "total_error": error("total"),
        "rmse": rows[0]["rmse"],
        **{f"{part}_error": error(part) for part in ("input", "aleatoric")},
        **{f"{part}_share": mean_of(by[part], "variance") / total for part in PARTS},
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

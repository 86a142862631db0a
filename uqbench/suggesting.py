"""`uqbench.suggest`: the next batch of runs for a user's table."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import scipy

from uqbench.arrays import Floats
from uqbench.benchmark import session
from uqbench.data.dataset import Dataset
from uqbench.data.seeds import derive_rng, derive_seed
from uqbench.errors import FitFailed, UsageError
from uqbench.plugins.params import Param, resolve_params
from uqbench.plugins.records import Method
from uqbench.plugins.registry import Registry
from uqbench.procedures.drive import drive_in_order
from uqbench.procedures.fitter import Fitter
from uqbench.request.plan import make_plan
from uqbench.request.request import Request
from uqbench.studies.choosing import by_variance
from uqbench.tables.names import find
from uqbench.tables.reading import Reading
from uqbench.tables.schema import Schema
from uqbench.tables.writing import output_path, write_csv

CANDIDATES_POWER = 13
Bounds = str | Mapping[str, Any] | None


def suggest(
    *,
    points: int = 10,
    bounds: Bounds = None,
    out: Any = None,
    say: Callable[[str], None] = lambda text: None,
    **options: Any,
) -> pd.DataFrame:
    """New inputs where the method's epistemic variance is greatest, spread out, best first.

    They stay within the data's own range, or `bounds`, as in "speed=100:400,feed=0.1:0.3". The
    other options are those of `run`; the method is `hetgp`, or `gpr` without GPyTorch.
    """
    resolve_params("", {"points": Param(1, at_least=1, at_most=1000)}, {"points": points})
    request = Request.of(**options)
    path = out and output_path(out, [request.data, *request.plugins])
    plan = make_plan(request, _default_method) if request.data is not None else None
    reading = plan.contests[0].reading if plan and len(plan.contests) == 1 else None
    if not plan or not reading or len(plan.entrants) != 1:
        raise UsageError("suggest takes --data, one --target and at most one method")
    [contest], [entrant] = plan.contests, plan.entrants.values()
    say("\n".join(plan.notes))
    candidates = _candidates(reading, bounds, derive_rng(contest.seed, "suggest"))
    if len(candidates) < points:
        raise UsageError(f"only {len(candidates)} settings within the bounds have not been run")
    with session(plan) as (evaluator, devices):
        fit = Fitter(derive_seed(contest.seed, "all rows"), plan.level, devices)
        [outcome] = drive_in_order(evaluator, [fit(entrant, reading.data, candidates)])
    prediction: Any = outcome.prediction
    if prediction is None:
        raise FitFailed(f"{entrant.label} gave no prediction: {outcome.message}")
    if prediction.epistemic_var is None:
        raise UsageError(f"{entrant.label} gives no epistemic variance; use hetgp, gpr or ensemble")
    chosen = by_variance(candidates, prediction.epistemic_var, reading.data.replicates.x, points)
    frame = pd.DataFrame(reading.schema.decode(candidates[chosen]))
    expected = {} if reading.data.classes else {"predicted_mean": prediction.mean[chosen]}
    frame = frame.assign(**expected, epistemic_sd=np.sqrt(prediction.epistemic_var[chosen]))
    say(f"Chosen by the epistemic variance of {entrant.label}.")
    if path:
        write_csv(path, frame)
    return frame


def _default_method(registry: Registry) -> list[Method]:
    hetgp = registry.get(Method, "hetgp")
    return [registry.get(Method, "gpr") if hetgp.missing() else hetgp]


def _candidates(reading: Reading, bounds: Bounds, rng: np.random.Generator) -> Floats:
    """Settings not yet run. An input that has only ever been a whole number stays one."""
    schema, known = reading.schema, reading.data.replicates.x
    values = schema.to_values(known)
    low, high = values.min(axis=0), values.max(axis=0)
    whole = (values == values.round()).all(axis=0)
    for k, least, most in _stated(bounds, schema):
        low[k], high[k] = least, most
        whole[k] &= least.is_integer() and most.is_integer()
    unit = scipy.stats.qmc.Sobol(len(low), rng=rng).random_base2(CANDIDATES_POWER)
    drawn = low + (high - low + whole) * unit
    for k, span in enumerate(high - low):
        decimals = 3 - int(np.floor(np.log10(span or 1)))  # four digits, as a person would set
        drawn[:, k] = np.floor(drawn[:, k]) if whole[k] else drawn[:, k].round(decimals)
    both = np.vstack([known, schema.to_features(drawn.clip(low, high))])
    distinct = Dataset(both, np.zeros(len(both))).replicates
    return np.delete(distinct.x, distinct.index[: len(known)], axis=0)


def _stated(bounds: Bounds, schema: Schema) -> Iterator[tuple[int, float, float]]:
    """The position of each input that `bounds` names, and its two ends."""
    if isinstance(bounds, str):
        items = (item.rpartition("=") for item in bounds.split(","))
        bounds = {name: ends for name, _, ends in items}
    numeric = {v.name: k for k, v in enumerate(schema.inputs) if not v.levels}
    for name, ends in (bounds or {}).items():
        k = numeric[find(name, list(numeric), "the numeric inputs")]
        try:
            low, high = map(float, ends.split(":") if isinstance(ends, str) else ends)
        except (TypeError, ValueError):
            low = high = np.nan
        if not -np.inf < low <= high < np.inf:
            raise UsageError(f"the bounds of {name} must be LOW:HIGH, not {ends}")
        yield k, low, high

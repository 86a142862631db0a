"""`uqbench.predict`: from a table of runs to predictions with intervals at new inputs."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from uqbench.arrays import Floats
from uqbench.benchmark import run_plan, session
from uqbench.data.seeds import derive_seed
from uqbench.errors import FitFailed, UsageError
from uqbench.predictions.base import Prediction
from uqbench.predictions.classification import ClassProbabilities
from uqbench.predictions.regression import Distribution
from uqbench.procedures.drive import drive_in_order
from uqbench.procedures.fitter import Fitter
from uqbench.request.plan import make_plan
from uqbench.request.request import Request
from uqbench.tables.reading import Reading, load_companion
from uqbench.tables.writing import output_path, write_csv


def predict(
    *, at: Any, out: Any = None, say: Callable[[str], None] = lambda text: None, **options: Any
) -> pd.DataFrame:
    """The rows of `at` with predictions beside them, from a fit to all the rows of `data`.

    The options are those of `run`. Unless they name one method, a benchmark picks the winner.
    `say` is told what was read and chosen, which is also in the result's `attrs["methods"]`.
    """
    request = Request.of(**options)
    if request.data is None or request.problems or request.suite:
        raise UsageError("predict needs --data and --target, and takes no problem or suite")
    if len(request.calibrate) > 1:
        raise UsageError("predict takes one --calibrate")
    path = out and output_path(out, [request.data, request.test_data, at, *request.plugins])
    plan = make_plan(request)
    readings = {c.data.label: c.reading for c in plan.contests if c.reading}
    table = load_companion(
        at, request, [v.name for r in readings.values() for v in r.schema.inputs]
    )
    points = {label: reading.schema.encode_all(table) for label, reading in readings.items()}
    summary = "; ".join([f"{table.name}: {len(table.cells):,} rows to predict at", *table.notes])
    say("\n".join([*plan.notes, f"{summary}."]))
    # Asked for calibration, the user wants calibrated predictions, so only those compete.
    contests = [
        replace(
            c,
            entrants={
                k: e for k, e in c.entrants.items() if e.calibration or not request.calibrate
            },
        )
        for c in plan.contests
    ]
    plan = replace(plan, contests=contests, notes=[])
    with session(plan) as (evaluator, devices):
        winners = {c.data.label: next(iter(c.entrants)) for c in contests}
        if len(plan.entrants) > 1:
            results = run_plan(plan, evaluator, devices)
            say(results.render("txt"))
            winners = {
                problem.data.label: problem.rows[0]["method"] for problem in results.problems
            }
        fits = [
            Fitter(derive_seed(c.seed, "all rows"), plan.level, devices)(
                c.entrants[winners[label]], readings[label].data, points[label]
            )
            for label, c in zip(winners, contests, strict=True)
        ]
        outcomes = drive_in_order(evaluator, fits)

    made: dict[str, Any] = {}
    for position, (label, reading) in enumerate(readings.items()):
        if (prediction := outcomes[position].prediction) is None:
            raise FitFailed(f"{winners[label]} gave no prediction: {outcomes[position].message}")
        columns = _columns(prediction, reading, plan.level)
        columns["outside_range"] = outside = _outside(points[label], reading)
        made |= {f"{label}_{name}" if len(readings) > 1 else name: v for name, v in columns.items()}
        tuned = f", tuned to {outcomes[position].tuned}" * bool(outcomes[position].tuned)
        say(f"{label}: predicted by {winners[label]}{tuned}, from {len(reading.data):,} rows.")
        if outside.any():
            say(f"{label}: rows outside the range of the training inputs: {outside.sum():,}.")
    given = table.cells.reset_index(drop=True).rename(
        columns={name: f"{name} (given)" for name in made}
    )
    frame = given.assign(**made)
    frame.attrs["methods"] = winners
    if path:
        write_csv(path, frame)
    return frame.set_axis(at.index) if isinstance(at, pd.DataFrame) else frame


def _columns(prediction: Prediction, reading: Reading, level: float) -> dict[str, Any]:
    """Empty where the method does not define them."""
    if isinstance(prediction, ClassProbabilities):
        classes, p = np.array(reading.data.classes, dtype=object), prediction.probabilities
        columns = {"predicted": classes[p.argmax(axis=1)]}
        columns |= {f"p_{name}": column for name, column in zip(classes, p.T, strict=True)}
        if (sets := prediction.sets(level)) is not None:
            columns["set"] = np.array(["|".join(classes[chosen]) for chosen in sets])
        return columns
    assert isinstance(prediction, Distribution)
    lower, upper = prediction.interval(level) or (None, None)
    variances = {
        "sd": prediction.var,
        "aleatoric_sd": prediction.aleatoric_var,
        "epistemic_sd": prediction.epistemic_var,
    }
    sds = {name: None if var is None else np.sqrt(var) for name, var in variances.items()}
    parts = {"mean": prediction.mean, **sds, "lower": lower, "upper": upper}
    return {name: np.nan if part is None else part for name, part in parts.items()}


def _outside(x: Floats, reading: Reading) -> Any:
    known = reading.data.replicates.x
    return ((x < known.min(axis=0)) | (x > known.max(axis=0))).any(axis=1)

"""`uqbench.score`: the same metrics for predictions that were made elsewhere."""

import re
from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from uqbench.arrays import Floats
from uqbench.data.dataset import Dataset
from uqbench.errors import UsageError, listing
from uqbench.plugins.records import Metric
from uqbench.plugins.registry import Registry
from uqbench.predictions.base import Prediction
from uqbench.predictions.classification import ClassProbabilities
from uqbench.predictions.empirical import Quantiles, Samples
from uqbench.predictions.regression import Normal
from uqbench.request.plan import LEVEL
from uqbench.request.request import Request
from uqbench.scoring.case import Case
from uqbench.tables.cells import Column
from uqbench.tables.names import find, find_all
from uqbench.tables.reading import complete_rows, load_companion
from uqbench.tables.roles import reason_to_leave_out
from uqbench.tables.schema import Variable
from uqbench.tables.table import Table

_OBSERVED = r"observed|observation|obs|y|y_?true|y_?obs|actual|target|measured|true"
_MEAN = r"mean|mu|y_?pred|pred(iction|icted)?|pred(icted)?_?mean"
_SD = r"(y_?|pred(icted)?_?)?(sd|std|stdev|sigma)"
_VARIANCE = r"(y_?|pred(icted)?_?)?var(iance)?"
_QUANTILE = r"(?:q|p|quantile)_?(\d*\.?\d+)%?|(\d*\.?\d+)%"
_SAMPLE = r"(sample|draw|member|s)_?\d+"
_IGNORED = r"method|model|lower|upper|(aleatoric|epistemic)_sd|outside_range|predicted|set"
Build = Callable[[Floats], Prediction]
"""From the values of the prediction's columns, with shape (columns, n)."""


def score(
    data: Any,
    *,
    target: str | None = None,
    inputs: Sequence[str] = (),
    level: float | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    plugins: Sequence[str | PathLike[str]] = (),
) -> pd.DataFrame:
    """A row of metrics, or one for each value of a `method` column. `attrs["read"]` tells how
    the table was read.

    Beside the observed value, `target`, each row holds `mean` and `sd`; or quantiles `q05`,
    `q50`, ...; or samples `sample1`, `sample2`, ...; or `lower` and `upper`; or `p_<class>`.
    Rows with equal `inputs`, by default all other columns, and equal predictions are replicates.
    """
    asked = Request(
        data=data, inputs=inputs, level=level, sheet=sheet, decimal=decimal, plugins=plugins
    )
    table, level = load_companion(data, asked, [target or "mean"]), asked.level or LEVEL
    target = find(target, table.names, table.name) if target else _observed(table)
    kind, names, build = _form(table, [name for name in table.names if name != target], level)
    classes = tuple(name[2:] for name in names) if kind == "class probabilities" else ()
    observed, columns = table.column(target, bool(classes)), [table.column(name) for name in names]
    rest = [name for name in table.names if name not in (target, *names)]
    method = [table.column(name, True) for name in _matching("method|model", rest)[:1]]
    keys = _input_columns(table, asked.inputs, rest)
    rows = complete_rows(table, [observed, *columns, *method, *keys])
    y = Variable(target, classes).values(observed, rows, table)
    values = np.column_stack([Variable(c.name).values(c, rows, table) for c in columns])
    place = np.column_stack([c.values[rows] for c in keys] or [np.arange(len(y))])
    _check_positive(table, rows, values, kind)

    metrics, scored = Registry(asked.plugins).all(Metric), []
    which = method[0].values[rows].astype(int) if method else np.zeros(len(y), dtype=int)
    for k in np.unique(which):
        test, by_input = _collapsed(
            Dataset(place[which == k], y[which == k], classes), values[which == k]
        )
        try:
            prediction = build(by_input.T)
        except ValueError as error:
            raise UsageError(f"{table.name}: {error}") from error
        case = Case(prediction, test.y, test.replicates, level=level)
        row: dict[str, Any] = {"method": method[0].levels[k]} if method else {}
        row |= {"rows": len(test), "distinct_inputs": len(test.replicates)}
        if not classes:
            row["kl_left_out"] = int(np.count_nonzero(test.replicates.var == 0))
        found = {metric.name: metric.score(case) for metric in metrics if test.task in metric.tasks}
        scored.append(row | {name: np.nan if v is None else v for name, v in found.items()})
    frame = pd.DataFrame(scored)
    read = [f"{table.name}: {len(y):,} rows; observed {target}; {kind} from {listing(names, 6)}"]
    by = listing(column.name for column in keys)
    read.append(f"replicates by {by}" if keys else "no inputs, so no replicates")
    if not rows.all():
        read.append(f"{(~rows).sum():,} rows with missing values were left out")
    frame.attrs["read"] = "; ".join([*read, *table.notes])
    return frame


def _input_columns(table: Table, named: Sequence[str], rest: Sequence[str]) -> list[Column]:
    """Those named; or else, of the rest, the complete ones that could be inputs."""
    if names := find_all(named, table.names, table.name):
        return [table.column(name) for name in names]
    others = (table.column(name) for name in rest if name not in _matching(_IGNORED, rest))
    return [c for c in others if not (c.missing.any() or reason_to_leave_out(c, True))]


def _collapsed(test: Dataset, values: Floats) -> tuple[Dataset, Floats]:
    """The prediction at each distinct input. Rows whose predictions differ by more than rounding
    are no replicates, whatever their inputs."""
    by_input = np.empty((len(test.replicates), values.shape[1]))
    by_input[test.replicates.index] = values
    slack = 1e-5 * np.ptp(values, axis=0) + 1e-12 * np.abs(values).max(axis=0)
    if (np.abs(by_input[test.replicates.index] - values) <= slack).all():
        return test, by_input
    return _collapsed(Dataset(np.hstack([test.x, values]), test.y, test.classes), values)


def _matching(pattern: str, names: Sequence[str]) -> list[str]:
    return [name for name in names if re.fullmatch(pattern, name.lower().replace(" ", "_"))]


def _observed(table: Table) -> str:
    found = _matching(_OBSERVED, table.names)
    if len(found := _matching("observed", found) or found) != 1:
        raise UsageError(
            f"{table.name}: name the column of observed values with --target; "
            f"choose from {listing(found or table.names)}"
        )
    return found[0]


def _form(table: Table, names: Sequence[str], level: float) -> tuple[str, list[str], Build]:
    """The kind of prediction that the table holds, its columns, and how to build it."""
    mean, sd, var = (_matching(pattern, names) for pattern in (_MEAN, _SD, _VARIANCE))
    sd, var = ([name for name in found if table.cells[name].notna().any()] for found in (sd, var))
    if mean and (sd or var):
        if len(mean) > 1 or len(sd or var) > 1:
            raise UsageError(
                f"{table.name}: keep one mean and one sd among {listing(mean + (sd or var))}"
            )
        power = 2 if sd else 1
        return "normals", mean + (sd or var), lambda v: Normal(v[0], v[1] ** power)
    if len(samples := _matching(_SAMPLE, names)) > 1:
        return "samples", samples, Samples
    classes = [name for name in names if name.startswith("p_")]
    if len(classes) > 1 and (
        "predicted" in names
        or classes != _matching(_QUANTILE, classes)
        or "p_0" in classes
        or "p_1" in classes
    ):
        return "class probabilities", classes, lambda v: ClassProbabilities(v.T)
    if len(quantiles := _matching(_QUANTILE, names)) > 1:
        if all(re.fullmatch(r"\D+[1-9]", name) for name in quantiles):
            raise UsageError(
                f"{table.name}: write the levels of {listing(quantiles)} as in q25 or q0.25"
            )
        quantiles.sort(key=_level)
        return "quantiles", quantiles, lambda v: Quantiles([_level(q) for q in quantiles], v)
    if len(ends := _matching("lower", names) + _matching("upper", names)) == 2:
        return (
            f"{level:g} intervals",
            ends,
            lambda v: Quantiles([(1 - level) / 2, (1 + level) / 2], v),
        )
    raise UsageError(
        f"{table.name} holds no predictions: it needs the columns mean and sd; or quantiles such "
        f"as q05 and q95; or sample1, sample2, ...; and it has {listing(names)}"
    )


def _level(name: str) -> float:
    """0.025 from q0.025, q2.5, q025 or 2.5%."""
    digits = re.findall(r"\d*\.?\d+", name)[0]
    if "." not in digits:
        return float(int(digits) / 10 ** max(len(digits), 2))
    return float(digits) / (100 if "%" in name or float(digits) >= 1 else 1)


def _check_positive(table: Table, rows: np.ndarray, values: Floats, kind: str) -> None:
    if kind == "normals" and (bad := values[:, 1] <= 0).any():
        row = table.cells.index[rows][int(bad.argmax())]
        raise UsageError(
            f"{table.name}: the spread in row {row} is {values[bad, 1][0]:g}; it must be above 0"
        )

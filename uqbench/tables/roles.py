"""Which columns are inputs: not labels, not constants, and not the experiment's other outputs."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import scipy

from uqbench.arrays import Floats, Ints
from uqbench.tables.cells import Column

SAMPLE_ROWS = 1_000_000  # roles are judged on these first rows
_NUMBER = r"(no|nr|num|number|id|idx|index|order|#)"
_LABEL = re.compile(
    rf"(run|rep|repl|replicate|replication|repeat|repetition|trial|(random |rng )?seed|row|eval"
    rf"|evaluation|obs|observation|realization|realisation|std order|serial) ?{_NUMBER}?"
    r"|no|nr|num|number|id|idx|index|#"
)
# These may also be real factors, so they are labels only where few rows share a value.
_MAYBE_LABEL = re.compile(
    rf"(sample|specimen|experiment|exp|case|test|sim|simulation|record|part|point) ?{_NUMBER}?"
    r"|.* (id|#)|unnamed.*"
)
_DAKOTA_OUTPUT = re.compile(r"(response_fn|obj_fn|nln_(in)?eq_con|least_sq_term)(_\d+)?")


def reason_to_leave_out(column: Column, named: bool) -> str | None:
    """Why a column is no input, judged on that column alone."""
    values = column.values[~column.missing]
    if not column.fault and 2 * len(values) < len(column.values):
        if len(values) > 1 and not column.missing[0]:  # as if written once for each block of rows
            return "mostly empty; if its cells are merged, unmerge them and fill down"
        return "mostly empty" if len(values) else "empty"
    if _DAKOTA_OUTPUT.fullmatch(column.name):
        return "another output"
    if column.kind == "timestamp":
        return "timestamps"
    if len(values) and not column.fault and np.ptp(values) == 0:
        return "constant"
    values = values[:SAMPLE_ROWS]
    words = " ".join(
        re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column.name).lower())
    )
    if column.kind == "text" or (values == values.round()).all():
        distinct = len(pd.unique(values))
        unnamed = named and re.fullmatch(r"column\d+", column.name)
        if _LABEL.fullmatch(words) or (
            (_MAYBE_LABEL.fullmatch(words) or unnamed) and distinct > 0.9 * len(values)
        ):
            return "a label"
        if column.kind == "text" and distinct > max(len(values) / 2, 10):
            return "near-unique text"
    return None


def likely_outputs(columns: Sequence[Column]) -> tuple[list[str], int]:
    """Columns that vary within nearly all the replicated settings that other columns form, and
    the number of those settings."""
    if len(columns) < 2:
        return [], 0
    codes = {c: pd.factorize(c.values[:SAMPLE_ROWS], use_na_sentinel=False)[0] for c in columns}
    factors = [c for c in columns if c.kind == "text" or _is_factor(np.bincount(codes[c]))]
    setting = np.zeros_like(codes[columns[0]])
    for column in sorted(factors, key=lambda c: codes[c].max()):
        finer = pd.factorize(setting * (codes[column].max() + 1) + codes[column])[0]
        if np.mean(np.bincount(finer) > 1) >= 0.6:
            setting = finer
    count = np.bincount(setting)
    if len(count) < 4:
        return [], 0
    # With many small groups, the settings are beyond doubt. A few large ones may be mere
    # categories beside continuous inputs, so there the column must follow the settings too.
    evident = len(count) >= 15 and np.median(count) <= 20 and _is_even(count)
    varying = [c for c in columns if c.kind == "number" and _varies_within(codes[c], setting)]
    following = [c for c in varying if _follows(c.values[:SAMPLE_ROWS], setting)]
    measured = [
        c
        for c in (varying if evident else following if _is_even(count) else ())
        if c not in factors and codes[c].max() >= min(20, len(setting) / 4)
    ]
    # Beside a clear measurement, a coarsely rounded one is suspect too.
    return [c.name for c in varying if measured and c in (*measured, *following)], len(count)


def _is_factor(counts: Ints) -> bool:
    """Whether values with these counts look set rather than measured: few, or evenly repeated."""
    return _is_even(counts) or bool(len(counts) <= 6 and counts.mean() > 2)


def _is_even(counts: Ints) -> bool:
    """Repeated by design: mostly alike, or all multiples of one number of replicates."""
    alike = np.mean(counts > 1) >= 0.6 and counts.std() <= 0.7 * counts.mean()
    return bool(alike or np.gcd.reduce(counts) > 1)


def _varies_within(codes: Ints, setting: Ints) -> bool:
    count, one = np.bincount(setting), np.empty(setting.max() + 1, dtype=codes.dtype)
    one[setting] = codes
    return bool(np.mean(np.bincount(setting, codes != one[setting])[count > 1] > 0) >= 0.8)


def _follows(values: Floats, setting: Ints) -> bool:
    """Whether it counts the rows, or an analysis of variance ties it to the settings."""
    known = np.isfinite(values)
    values, setting = values[known] - values[known].mean(), pd.factorize(setting[known])[0]
    if (np.abs(np.diff(np.sort(values)) - 1) < 1e-6).all():
        return True
    count = np.bincount(setting)
    between = (np.bincount(setting, values) ** 2 / count).sum()
    share, groups = between / (values @ values), len(count)
    p = scipy.special.betaincc((groups - 1) / 2, (len(values) - groups) / 2, min(share, 1))
    return bool(p < 1e-3 and share > 0.05)

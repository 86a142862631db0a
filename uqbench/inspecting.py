"""`uqbench.inspect`: how a table is read, and what it can tell about its noise."""

from typing import Any

import numpy as np
import scipy

from uqbench.data.dataset import Replicates
from uqbench.data.seeds import derive_rng
from uqbench.scoring.metrics import kl_floor
from uqbench.tables.options import DataOptions
from uqbench.tables.reading import Reading, open_table, read_data
from uqbench.tables.roles import reason_to_leave_out

FEWEST_REPLICATED = 8
TESTED_INPUTS = 5000


def inspect(data: Any, **options: Any) -> dict[str, Any]:
    """Plain values, ready for JSON. With several targets, `targets` holds the facts of each.

    The options are those of `run` that concern the data. Without a target, it lists the columns.
    """
    asked = DataOptions.of(data=data, **options)
    if isinstance(data, tuple) or asked.replicate_columns or asked.target is not None:
        facts = [_facts(reading) for reading in read_data(asked)]
        return facts[0] | ({"targets": facts} if len(facts) > 1 else {})
    table = open_table(data, asked)[0]
    columns = [table.column(name) for name in table.names]
    return {
        "source": table.name,
        "rows": len(table.cells),
        **dict.fromkeys(("distinct_inputs", "inputs", "target", "target_mean", "dropped_rows")),
        "columns": [
            {
                "name": column.name,
                "kind": column.kind,
                "distinct": len(np.unique(column.values[~column.missing])),
                "missing": int(column.missing.sum()),
                "remark": column.fault or reason_to_leave_out(column, table.named) or "",
            }
            for column in columns
        ],
        "notes": table.notes,
    }


def _facts(reading: Reading) -> dict[str, Any]:
    data, replicates = reading.data, reading.data.replicates
    numeric, counts = not data.classes, replicates.count
    columns = reading.schema.decode(replicates.x)
    p = noise_p_value(replicates) if numeric else None
    return {
        "source": reading.source,
        "rows": len(data),
        "dropped_rows": reading.dropped_rows,
        "distinct_inputs": len(replicates),
        "replicates": {
            "least": int(counts.min()),
            "median": float(np.median(counts)),
            "most": int(counts.max()),
        },
        "groups": None if data.groups is None else len(np.unique(data.groups)),
        "inputs": [variable.name for variable in reading.schema.inputs],
        "input_values": {
            v.name: {"levels": list(v.levels)}
            if v.levels
            else {"least": float(columns[v.name].min()), "most": float(columns[v.name].max())}
            for v in reading.schema.inputs
        },
        "left_out": reading.left_out,
        "target": reading.target.name,
        "task": data.task,
        "target_mean": float(data.y.mean()) if numeric else None,
        "target_sd": float(data.y.std()) if numeric else None,
        "classes": dict(zip(data.classes, np.bincount(data.y).tolist(), strict=True))
        if data.classes
        else None,
        "noise_sd": _pooled_sd(replicates) if numeric else None,
        "noise_varies": None if p is None else p < 0.05,
        "noise_p_value": p,
        "kl_floor": kl_floor(counts) if numeric else None,
        "notes": list(reading.notes),
    }


def noise_p_value(data: Replicates) -> float | None:
    """Against the same noise everywhere; `None` with too few replicates to tell.

    Rank tests ask whether the replicates' scatter differs between bands of any input, or of the
    response nearby. Ranks keep heavy tails from passing for noise that varies.
    """
    some = derive_rng("noise test").permutation(np.flatnonzero(data.count > 1))[:TESTED_INPUTS]
    if len(some) < FEWEST_REPLICATED or not data.var[some].any():
        return None
    x, count, var = data.x[some], data.count[some], data.var[some]
    # On a common scale whatever the counts: the share of chance that the scatter is less.
    scatter = scipy.special.chdtr(count - 1, count * var / np.median(var[var > 0]))
    ranks = scipy.stats.rankdata(x, axis=0)
    # An input's own mean would not do, since skewed noise ties it to its own variance.
    nearest = scipy.spatial.KDTree(ranks).query(ranks, k=[2])[1][:, 0]
    p_values = []
    for feature in (*ranks.T, scipy.stats.rankdata(data.mean[some][nearest])):
        for bands in (2, min(8, len(some) // 4)):
            band = np.ceil(feature * bands / len(some))
            if np.ptp(band) > 0 and np.ptp(scatter) > 0:
                p_values.append(
                    scipy.stats.kruskal(*(scatter[band == b] for b in set(band))).pvalue
                )
    return min(1.0, float(min(p_values)) * len(p_values)) if p_values else 1.0


def _pooled_sd(data: Replicates) -> float | None:
    freedom = (data.count - 1).sum()
    return float(np.sqrt(data.count @ data.var / freedom)) if freedom else None

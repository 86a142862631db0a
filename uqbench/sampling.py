"""`uqbench.sample`: new observations of any problem that can be observed."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from uqbench.data.seeds import derive_rng
from uqbench.errors import UsageError
from uqbench.plugins.params import Param, resolve_params
from uqbench.plugins.records import Problem
from uqbench.plugins.registry import Registry
from uqbench.progress import progress_bar
from uqbench.request.entrants import blaming, build, choices
from uqbench.tables.writing import output_path, write_csv

MOST_ROWS = 50_000_000
CHUNK_ROWS = 5000
_LIMITS = {"points": Param(1, at_least=1), "replicates": Param(1, at_least=1), "seed": Param(0)}


def sample(
    problem: str | Problem,
    *,
    points: int = 100,
    replicates: int = 1,
    seed: int = 0,
    out: Any = None,
    plugins: Sequence[str | PathLike[str]] = (),
    progress: bool = True,
) -> pd.DataFrame:
    """The inputs and then the target, one row per observation. `attrs["note"]` is the problem's."""
    resolve_params("", _LIMITS, {"points": points, "replicates": replicates, "seed": seed})
    if points * replicates > MOST_ROWS:
        raise UsageError(f"that is {points * replicates:,} rows; the limit is {MOST_ROWS:,}")
    path = out and output_path(out, plugins)
    choice, *others = choices(Registry(plugins), Problem, [problem])
    if others:
        raise UsageError("sample takes one setting of a problem, not a sweep")
    source, name = build(choice), choice.record.name
    if source.observe is None:
        raise UsageError(f"{choice.label} is a fixed table, so it cannot be observed at new inputs")
    parts = []
    with (
        blaming(choice.label),
        progress_bar(points * replicates, "sampling", "row", progress) as bar,
    ):
        x = source.new_inputs(points, derive_rng(seed, name, "inputs")).repeat(replicates, axis=0)
        rng = derive_rng(seed, name, "observations")
        for start in range(0, len(x), CHUNK_ROWS):
            parts.append(source.observe(x[start : start + CHUNK_ROWS], rng))
            bar.update(len(parts[-1]))
    y = np.concatenate(parts)
    frame = pd.DataFrame(x, columns=source.input_names or [f"x{k + 1}" for k in range(x.shape[1])])
    frame[source.target_name] = np.array(source.classes)[y] if source.classes else y
    frame.attrs["note"] = source.note
    if path:
        write_csv(path, frame)
    return frame

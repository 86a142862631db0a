"""The composite problem: the shipped sample where it serves, else new simulations."""

import lzma
from functools import cache
from importlib.resources import files
from importlib.util import find_spec
from typing import Any

import numpy as np

import uqbench
from uqbench import Floats, Param
from uqbench_problems.composite.settings import INPUTS, OUTPUTS, WHOLE, Settings

NOTE = "This data is uqbench's own simulation of the process in the paper, not the authors' data."
SHIPPED_POINTS, SHIPPED_REPLICATES, SHIPPED_TARGET = 5000, 50, "vf_iqr"
_DEFAULTS = Settings()
# Any of the seven inputs can be pinned, also outside its range, where a run may not settle.
PHYSICS = {
    "volume_fraction": Param(None, float, at_least=0.1, at_most=0.8),
    "fibers_per_cell": Param(None, int, at_least=1, at_most=1000),
    "margin": Param(None, float, at_least=0, below=0.5),
    "min_spacing": Param(None, float, at_least=0, at_most=1),
    "contact_damping": Param(None, float, at_least=0, at_most=0.6),
    "global_damping": Param(None, float, at_least=0, at_most=1),
    "undamped_steps": Param(None, int, at_least=0, at_most=10_000),
    "fibers": Param(int(_DEFAULTS.fibers), at_least=16, at_most=2000),
    "incremental_damping": Param(_DEFAULTS.incremental_damping, at_least=0, below=1),
    "energy_cutoff": Param(_DEFAULTS.energy_cutoff, above=0),
}


def build(points: int, replicates: int, target: str, **physics: Any) -> uqbench.Source:
    free = [name for name in INPUTS if physics[name] is None]
    if not free:
        raise uqbench.UsageError("leave at least one of the seven inputs unset")
    bounds, whole = np.array([INPUTS[name] for name in free], float), np.isin(free, WHOLE)

    def draw_inputs(n: int, rng: np.random.Generator) -> Floats:
        x = rng.uniform(bounds[:, 0], bounds[:, 1] + whole, (n, len(free)))
        return np.where(whole, np.floor(x), x.round(5))

    def observe(x: Floats, rng: np.random.Generator) -> Floats:
        if not find_spec("numba"):
            raise uqbench.UsageError('simulating needs numba: pip install "uqbench[composite]"')
        from uqbench_problems.composite.generator import simulate

        values = physics | dict(zip(free, x.T, strict=True))
        settings = np.column_stack(np.broadcast_arrays(*(values[n] for n in Settings._fields)))
        return simulate(settings, rng)[:, OUTPUTS.index(target)].round(8)

    @cache
    def table() -> uqbench.Dataset:
        is_shipped = target == SHIPPED_TARGET and all(
            physics[n] == PHYSICS[n].default for n in PHYSICS
        )
        if is_shipped and points <= SHIPPED_POINTS and replicates <= SHIPPED_REPLICATES:
            rows = _shipped(points)[:, :replicates].reshape(-1, len(INPUTS) + 1)
        else:
            itself = uqbench.Problem("composite", lambda: source)
            rows = uqbench.sample(itself, points=points, replicates=replicates).to_numpy()
        return uqbench.Dataset(rows[:, :-1], rows[:, -1])

    source = uqbench.Source(
        lambda rng: uqbench.split_by_input(table(), 0.2, rng),
        "resplit",
        bounds=bounds,
        draw_inputs=draw_inputs,
        observe=observe,
        input_names=tuple(free),
        target_name=target,
        note=NOTE,
    )
    return source


def _shipped(points: int) -> Floats:
    """(points, replicates, inputs and target)."""
    with (
        (files("uqbench_problems") / "data" / "composite.csv.xz").open("rb") as packed,
        lzma.open(packed, "rt") as text,
    ):
        rows = np.loadtxt(text, delimiter=",", skiprows=1, max_rows=points * SHIPPED_REPLICATES)
    return rows.reshape(points, SHIPPED_REPLICATES, -1)


PROBLEM = uqbench.Problem(
    "composite",
    build,
    description="Fiber microstructures: our simulation, not the paper's data",
    params={
        "points": Param(500, at_least=5),
        "replicates": Param(SHIPPED_REPLICATES, at_least=1),
        "target": Param(SHIPPED_TARGET, choices=OUTPUTS),
        **PHYSICS,
    },
)

"""Microstructures and their descriptors: one at a time, or many on all cores."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from numba import config

from uqbench import Floats, UsageError
from uqbench_problems.composite.compiling import compiled
from uqbench_problems.composite.dem import MOST_STEPS, box_side, seed_fibers, settle
from uqbench_problems.composite.descriptors import describe
from uqbench_problems.composite.settings import OUTPUTS, Settings

CHUNK = 100


@dataclass(frozen=True, eq=False)
class Microstructure:
    centres: Floats
    """(fibers, 2), of fibers with radius 1 in a periodic square."""
    side: float
    energies: Floats
    """Kinetic plus contact energy after each step."""
    descriptors: dict[str, float]


def microstructure(settings: Settings, rng: np.random.Generator) -> Microstructure:
    settings = Settings(*map(float, settings))
    x = seed_fibers(settings, rng.random((3 * int(settings.fibers), 2)))
    side, energies = box_side(settings), np.empty(MOST_STEPS)
    if (steps := settle(settings, x, energies)) < 0:
        raise _unsettled(settings)
    descriptors = dict(zip(OUTPUTS, describe(x, side, side).tolist(), strict=True))
    return Microstructure(x, side, energies[:steps].copy(), descriptors)


def simulate(settings: Floats, rng: np.random.Generator) -> Floats:
    """The descriptors of one microstructure for each row of `Settings` values."""

    def run(rows: Floats, rng: np.random.Generator) -> Floats:
        return _descriptors(rows, rng.random((len(rows), 3 * int(rows[:, 7].max()), 2)))

    chunks = np.split(np.ascontiguousarray(settings, float), range(CHUNK, len(settings), CHUNK))
    with ThreadPoolExecutor(config.NUMBA_NUM_THREADS) as pool:
        values = np.concatenate(list(pool.map(run, chunks, rng.spawn(len(chunks)))))
    if (failed := np.isnan(values[:, 0])).any():
        raise _unsettled(Settings(*settings[failed.argmax()].tolist()))
    return values


@compiled
def _descriptors(rows: Floats, draws: Floats) -> Floats:
    values = np.full((len(rows), 4), np.nan)
    for k, r in enumerate(rows):
        settings = Settings(r[0], r[1], r[2], r[3], r[4], r[5], r[6], r[7], r[8], r[9])
        x = seed_fibers(settings, draws[k])
        if settle(settings, x, np.empty(0)) < 0:
            break
        values[k] = describe(x, box_side(settings), box_side(settings))
    return values


def _unsettled(settings: Settings) -> UsageError:
    return UsageError(f"the fibers did not settle in {MOST_STEPS:,} steps, with {settings}")

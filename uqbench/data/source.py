"""Where a problem's data comes from, and how it is split."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from uqbench.arrays import Floats
from uqbench.data.dataset import FEWEST_UNITS, Dataset
from uqbench.errors import UsageError
from uqbench.predictions.base import Prediction

Sampling = Literal["fresh", "resplit", "fixed"]


@dataclass(frozen=True, eq=False)
class Split:
    train: Dataset
    test: Dataset


@dataclass(frozen=True, eq=False)
class Source:
    """What a problem can do once its parameters are set. Only `split` is required."""

    split: Callable[[np.random.Generator], Split]
    sampling: Sampling = "fresh"
    """Whether a repeat draws new data, splits one table anew, or reuses the same split."""
    bounds: Floats | None = None
    """(d, 2) lower and upper limits of the inputs."""
    draw_inputs: Callable[[int, np.random.Generator], Floats] | None = None
    """n new inputs. By default they are uniform within `bounds`."""
    observe: Callable[[Floats, np.random.Generator], np.ndarray] | None = None
    """One new observation at each row of x."""
    observe_low: Callable[[Floats, np.random.Generator], Floats] | None = None
    """The same from a cheaper, less faithful version."""
    other_inputs: Callable[[int, np.random.Generator], Floats] | None = None
    """n inputs unlike the problem's own, for the `ood` study."""
    truth: Callable[[Floats], Prediction] | None = None
    """The true distribution of an observation at each row of x."""
    input_names: tuple[str, ...] = ()
    target_name: str = "y"
    classes: tuple[str, ...] = ()
    """The names of the classes, whose positions `observe` returns."""
    note: str = ""
    """Shown wherever the problem's results are."""

    def new_inputs(self, n: int, rng: np.random.Generator) -> Floats:
        if self.draw_inputs:
            return self.draw_inputs(n, rng)
        if self.bounds is None:
            raise UsageError("it gives no bounds to draw inputs from")
        low, high = np.transpose(self.bounds)
        return np.asarray(rng.uniform(low, high, size=(n, len(low))))


def split_by_input(data: Dataset, test_share: float, rng: np.random.Generator) -> Split:
    """Hold out a share of `data.units`, with all their rows, in proportion to the classes."""
    order = data.shuffled_units(rng)
    units = len(order)
    held = min(max(round(test_share * units), 1), units - 1)
    # Evenly spaced picks from the shuffled list take the same share of every class.
    is_test = np.zeros(units, dtype=bool)
    is_test[order[((np.arange(held) + rng.random()) * units / held).astype(int)]] = True
    rows = is_test[data.units]
    return Split(data.take(~rows), data.take(rows))


def table_source(data: Dataset, test: Dataset | None = None, test_share: float = 0.2) -> Source:
    """A finite table: tested on `test` if given, else split anew in each repeat."""
    if test is not None:
        return Source(lambda rng: Split(data, test), "fixed")
    if (units := data.units.max() + 1) < FEWEST_UNITS:
        noun = "distinct inputs" if data.groups is None else "groups"
        raise UsageError(
            f"splitting needs at least {FEWEST_UNITS} {noun}, and the data has {units}"
        )
    return Source(lambda rng: split_by_input(data, test_share, rng), "resplit")


def uci_source(data: Dataset) -> Source:
    """The 90/10 splits of Hernández-Lobato and Adams (2015), one after another.

    They split by row, so equal inputs can leak; they serve only to compare with published tables.
    """
    state, rows = np.random.RandomState(1), len(data)

    def split(rng: np.random.Generator) -> Split:
        train, test = np.split(state.choice(rows, rows, replace=False), [round(0.9 * rows)])
        return Split(data.take(train), data.take(test))

    return Source(split, "resplit")

"""Where a problem's data comes from, and how it is split."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from uqbench.arrays import Floats
from uqbench.data.dataset import Dataset
from uqbench.errors import UsageError
from uqbench.predictions.base import Prediction

Sampling = Literal["fresh", "resplit", "fixed"]
FEWEST_INPUTS = 5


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
    observe: Callable[[Floats, np.random.Generator], np.ndarray] | None = None
    """One new observation at each row of x."""
    truth: Callable[[Floats], Prediction] | None = None
    """The true distribution of an observation at each row of x."""
    input_names: tuple[str, ...] = ()
    target_name: str = "y"
    classes: tuple[str, ...] = ()
    """The names of the classes, whose positions `observe` returns."""


def split_by_input(data: Dataset, test_share: float, rng: np.random.Generator) -> Split:
    """Hold out a share of the distinct inputs, with all their rows, in proportion to the classes."""
    inputs = len(data.replicates)
    order = rng.permutation(inputs)
    if data.classes:
        order = order[np.argsort(data.class_counts.argmax(axis=1)[order], kind="stable")]
    held = min(max(round(test_share * inputs), 1), inputs - 1)
    # Evenly spaced picks from the shuffled list take the same share of every class.
    is_test = np.zeros(inputs, dtype=bool)
    is_test[order[((np.arange(held) + rng.random()) * inputs / held).astype(int)]] = True
    rows = is_test[data.replicates.index]
    return Split(data.take(~rows), data.take(rows))


def table_source(data: Dataset, test: Dataset | None = None, test_share: float = 0.2) -> Source:
    """A finite table: tested on `test` if given, else split anew in each repeat."""
    if test is not None:
        return Source(lambda rng: Split(data, test), "fixed")
    if len(data.replicates) < FEWEST_INPUTS:
        raise UsageError(
            f"the data has {len(data.replicates)} distinct inputs; "
            f"splitting it needs at least {FEWEST_INPUTS}"
        )
    return Source(lambda rng: split_by_input(data, test_share, rng), "resplit")

"""A test function: a formula on a domain."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from uqbench import Floats

Formula = Callable[[Floats], Floats]
NoiseSd = Callable[[Floats, Floats], Floats]
"""The noise's standard deviation, from the inputs x and the function's values f."""


@dataclass(frozen=True, eq=False)
class Function:
    name: str
    formula: Callable[..., Floats]
    """From x with shape (n, d), and `params` as keywords, to values with shape (n,)."""
    bounds: Sequence[tuple[float, float]]
    """One pair for each input; or, with `dims`, one pair that holds for all."""
    description: str
    dims: tuple[int, int] | None = None
    """The least and the default dimension, for a formula that takes any."""
    inputs: tuple[str, ...] = ()
    from_unit: Formula | None = None
    """From uniform draws on the unit cube to inputs that are not uniform within `bounds`."""
    low: Formula | None = None
    """A low-fidelity version."""
    noises: Mapping[str, NoiseSd] = field(default_factory=dict)
    """Noise models of its own."""
    params: Mapping[str, Any] = field(default_factory=dict)
    defaults: Mapping[str, Any] = field(default_factory=dict)

    def box(self, dim: int | None = None) -> Floats:
        """(d, 2) lower and upper bounds."""
        copies = (dim or self.dims[1]) if self.dims else 1
        return np.tile(np.array(self.bounds, dtype=np.float64), (copies, 1))

"""Array types, and the read-only copies that datasets and predictions hold."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
EPS = float(np.finfo(np.float64).eps)


def frozen(values: ArrayLike, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    array = np.array(np.asarray(values), dtype=dtype, order="C")
    array.flags.writeable = False
    return array

"""How this package uses Numba."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar, cast

from numba import njit

P = ParamSpec("P")
T = TypeVar("T")


def compiled(function: Callable[P, T]) -> Callable[P, T]:
    """Compiled once and kept on disk; it releases the GIL, so threads use all cores."""
    return cast("Callable[P, T]", njit(cache=True, nogil=True)(function))

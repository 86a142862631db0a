"""Parameters of methods and problems: their defaults and the values that they allow."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

from uqbench.errors import UsageError, listing, suggestion


@dataclass(frozen=True)
class Param:
    """A default with constraints. A plain default allows any value of its own type."""

    default: Any
    kind: type | None = None
    """Needed only where the default is `None`, meaning "chosen from the data"."""
    at_least: float | None = None
    at_most: float | None = None
    above: float | None = None
    below: float | None = None
    choices: tuple[str, ...] = ()

    def check(self, value: Any) -> Any:
        """The value in this parameter's type. The `ValueError` says what it must be."""
        kind = self.kind or type(self.default)
        if self.default is None and (value is None or str(value).lower() == "none"):
            return None
        if self.choices and value not in self.choices:
            raise ValueError(f"one of {listing(self.choices)}")
        if kind is bool and not isinstance(value, bool):
            raise ValueError("true or false")
        if kind is str and not isinstance(value, str):
            raise ValueError("a word")
        if kind not in (int, float):
            return value
        is_number = isinstance(value, Real) and not isinstance(value, bool)
        if not is_number or not abs(value) < math.inf or kind(value) != value:
            raise ValueError("a whole number" if kind is int else "a number")
        if self.at_least is not None and value < self.at_least:
            raise ValueError(f"at least {self.at_least:,}")
        if self.at_most is not None and value > self.at_most:
            raise ValueError(f"at most {self.at_most:,}")
        if self.above is not None and value <= self.above:
            raise ValueError(f"above {self.above:,}")
        if self.below is not None and value >= self.below:
            raise ValueError(f"below {self.below:,}")
        return kind(value)


def as_params(declared: Mapping[str, Any]) -> dict[str, Param]:
    return {name: p if isinstance(p, Param) else Param(p) for name, p in declared.items()}


def resolve_params(
    owner: str, declared: Mapping[str, Any], given: Mapping[str, Any]
) -> dict[str, Any]:
    """The defaults, overridden by the checked values in `given`."""
    params = as_params(declared)
    values = {name: param.default for name, param in params.items()}
    for name, value in given.items():
        if name not in params:
            raise UsageError(f'{owner} has no parameter "{name}"; {suggestion(name, params)}')
        try:
            values[name] = params[name].check(value)
        except ValueError as error:
            subject = f"{owner}: {name}" if owner else name
            raise UsageError(f"{subject} must be {error}, not {value!r}") from None
    return values

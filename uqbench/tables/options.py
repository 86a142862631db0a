"""How the user wants a table read."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from os import PathLike
from typing import Any, Self

from uqbench.data.dataset import TASKS
from uqbench.errors import UsageError, suggestion
from uqbench.plugins.params import Param, resolve_params
from uqbench.plugins.records import Record

_CHOICES = {
    "task": Param(None, str, choices=TASKS),
    "decimal": Param(None, str, choices=("point", "comma")),
}


@dataclass(frozen=True, eq=False, kw_only=True)
class DataOptions:
    data: Any = None
    """A file, a data frame, an (n, d) array, or the pair `(x, y)`."""
    target: Any = None
    """The name of a column of `data`, a list of names, or the n values themselves."""
    inputs: Sequence[str] = ()
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    replicate_columns: Sequence[str] = ()
    group: str | None = None
    sheet: str | None = None
    decimal: str | None = None
    task: str | None = None

    @classmethod
    def of(cls, **options: Any) -> Self:
        known = [field.name for field in fields(cls)]
        for name in options.keys() - known:
            raise UsageError(f'there is no option "{name}"; {suggestion(name, known)}')
        return cls(**options)

    def __post_init__(self) -> None:
        self._as_tuples("inputs", "ignore", "categorical", "replicate_columns")
        if isinstance(self.target, list) and not self.target:
            vars(self)["target"] = None
        self._check(_CHOICES)
        if self.data is None:
            self._needs_data(*(field.name for field in fields(DataOptions)))

    def _as_tuples(self, *names: str) -> None:
        for name in names:
            value = getattr(self, name)
            single = isinstance(value, str | PathLike | Record)
            vars(self)[name] = (value,) if single else () if value is None else tuple(value)

    def _check(self, limits: dict[str, Param]) -> None:
        given = {name: getattr(self, name) for name in limits}
        vars(self).update(resolve_params("", limits, given))

    def _needs_data(self, *names: str) -> None:
        for name in names:
            value = getattr(self, name)
            if value is not None and not (isinstance(value, tuple) and not value):
                raise UsageError(f"--{name.replace('_', '-')} needs --data")

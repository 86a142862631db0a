"""From a table's columns to the numbers that methods see, the same way for every table."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from uqbench.arrays import Floats
from uqbench.errors import UsageError, listing
from uqbench.tables.cells import Column
from uqbench.tables.names import find
from uqbench.tables.table import Table


@dataclass(frozen=True)
class Variable:
    """A number, or with `levels` a category."""

    name: str
    levels: tuple[str, ...] = ()

    @classmethod
    def of(cls, column: Column, rows: np.ndarray) -> "Variable":
        """With the levels that occur in `rows`."""
        if column.kind == "number":
            return cls(column.name)
        return cls(
            column.name, tuple(column.levels[int(k)] for k in np.unique(column.values[rows]))
        )

    @property
    def features(self) -> list[str]:
        """A category takes a 0/1 feature for each level; two levels need only one."""
        levels = self.levels[1:] if len(self.levels) == 2 else self.levels
        return [f"{self.name}={level}" for level in levels] or [self.name]

    def values(self, column: Column, rows: np.ndarray, table: Table) -> Floats:
        """Numbers, or positions in `levels`."""
        values = column.values[rows]
        if not self.levels:
            if column.fault or column.kind != "number":
                problem = column.fault or f'column "{column.name}" must hold numbers'
                raise UsageError(f"{table.name}: {problem}")
            return np.asarray(values)
        known = {level: k for k, level in enumerate(self.levels)}
        positions = np.array([known.get(level, -1) for level in column.levels])[values.astype(int)]
        if (positions < 0).any():
            first = int(positions.argmin())
            row, unseen = table.cells.index[rows][first], column.levels[int(values[first])]
            raise UsageError(
                f'{table.name}: row {row} has "{unseen}" in column "{column.name}", which the '
                f"training data never has; it has {listing(self.levels)}"
            )
        return np.asarray(positions, dtype=np.float64)


@dataclass(frozen=True)
class Schema:
    inputs: tuple[Variable, ...]

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(feature for variable in self.inputs for feature in variable.features)

    def columns_in(self, table: Table) -> list[Column]:
        """By name; or by position, where the table has no names and just these columns."""
        if not table.named and len(table.names) == len(self.inputs):
            names = table.names
        elif not table.named and table.names[0] == "x1":
            raise UsageError(
                f"{table.name} has {len(table.names)} columns, and the model has {len(self.inputs)} inputs"
            )
        else:
            names = [find(variable.name, table.names, table.name) for variable in self.inputs]
        return [table.column(n, bool(v.levels)) for n, v in zip(names, self.inputs, strict=True)]

    def encode(self, columns: Sequence[Column], rows: np.ndarray, table: Table) -> Floats:
        """(n, features) for the rows marked true."""
        x, at = np.empty((np.count_nonzero(rows), len(self.features))), 0
        for variable, column in zip(self.inputs, columns, strict=True):
            values, width = variable.values(column, rows, table)[:, None], len(variable.features)
            x[:, at : at + width] = (
                values == np.arange(width) if len(variable.levels) > 2 else values
            )
            at += width
        return x

    def encode_all(self, table: Table) -> Floats:
        """Points to predict at, where no row may be left out."""
        columns = self.columns_in(table)
        for column in columns:
            if not column.fault and column.missing.any():
                row = table.cells.index[int(column.missing.argmax())]
                raise UsageError(f'{table.name}: row {row} has no value in column "{column.name}"')
        return self.encode(columns, np.ones(len(table.cells), dtype=bool), table)

    def decode(self, x: Floats) -> dict[str, np.ndarray]:
        """Back to the table's own columns."""
        columns, at = {}, 0
        for variable in self.inputs:
            part = x[:, at : (at := at + len(variable.features))]
            values = part.argmax(axis=1) if part.shape[1] > 1 else part[:, 0]
            levels = np.array(variable.levels, dtype=object)
            columns[variable.name] = levels[values.astype(int)] if len(levels) else values
        return columns

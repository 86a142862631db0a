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
                f"{table.name} has {len(table.names)} columns, "
                f"and the model has {len(self.inputs)} inputs"
            )
        else:
            names = [find(variable.name, table.names, table.name) for variable in self.inputs]
        return [table.column(n, bool(v.levels)) for n, v in zip(names, self.inputs, strict=True)]

    def encode(self, columns: Sequence[Column], rows: np.ndarray, table: Table) -> Floats:
        """(n, features) for the rows marked true."""
        pairs = zip(self.inputs, columns, strict=True)
        return self.to_features(
            np.column_stack([v.values(column, rows, table) for v, column in pairs])
        )

    def encode_all(self, table: Table) -> Floats:
        """Points to predict at, where no row may be left out."""
        columns = self.columns_in(table)
        for column in columns:
            if not column.fault and column.missing.any():
                row = table.cells.index[int(column.missing.argmax())]
                raise UsageError(f'{table.name}: row {row} has no value in column "{column.name}"')
        return self.encode(columns, np.ones(len(table.cells), dtype=bool), table)

    def to_features(self, values: Floats) -> Floats:
        """From one column for each input, with a category as its position in `levels`."""
        if len(self.features) == len(self.inputs):
            return values
        pairs = zip(self.inputs, values.T, strict=True)
        return np.column_stack(
            [c[:, None] == np.arange(n) if (n := len(v.levels)) > 2 else c for v, c in pairs]
        ).astype(float)

    def to_values(self, x: Floats) -> Floats:
        parts = np.hsplit(x, np.cumsum([len(variable.features) for variable in self.inputs])[:-1])
        return np.column_stack([p.argmax(axis=1) if p.shape[1] > 1 else p for p in parts]).astype(
            float
        )

    def decode(self, x: Floats) -> dict[str, np.ndarray]:
        """Back to the table's own columns."""
        return {
            v.name: np.array(v.levels, dtype=object)[column.astype(int)] if v.levels else column
            for v, column in zip(self.inputs, self.to_values(x).T, strict=True)
        }

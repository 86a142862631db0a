"""From a user's table and options to data sets, with an account of what was read."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from uqbench.data.dataset import Dataset
from uqbench.errors import UsageError, listing
from uqbench.tables.cells import Column, Decimal
from uqbench.tables.names import find, find_all, tidy
from uqbench.tables.options import DataOptions
from uqbench.tables.roles import likely_outputs, reason_to_leave_out
from uqbench.tables.schema import Schema, Variable
from uqbench.tables.table import Table, check_size, load_table

MOST_DROPPED = 0.2
MOST_LEVELS = 200
_MARKS: dict[str | None, Decimal] = {"point": ".", "comma": ","}


@dataclass(frozen=True, eq=False)
class Reading:
    """One target of a table."""

    source: str
    data: Dataset
    schema: Schema
    target: Variable
    left_out: dict[str, str]
    """Columns that are not used, and why."""
    dropped_rows: int
    notes: Sequence[str]

    def summary(self) -> str:
        count = self.data.replicates.count
        low, high = count.min(), count.max()
        replicates = "no" if high == 1 else f"{low:,}" if low == high else f"{low:,} to {high:,}"
        parts = [
            f"{self.source}: {len(self.data):,} rows at {len(count):,} distinct inputs, "
            f"{replicates} replicates",
            f"target {self.target.name}"
            + f" ({len(self.data.classes)} classes)" * bool(self.data.classes),
            f"inputs {listing(variable.name for variable in self.schema.inputs)}",
        ]
        if self.left_out:
            parts.append(f"left out {listing(f'{n} ({why})' for n, why in self.left_out.items())}")
        if self.dropped_rows:
            parts.append(f"{self.dropped_rows:,} rows with missing values were left out")
        return "; ".join([*parts, *self.notes]) + "."


def read_data(options: DataOptions) -> list[Reading]:
    """A reading for each target. No target is another's input."""
    table, targets = open_table(options.data, options)
    if not targets:
        raise UsageError(f"name the column to predict with --target: one of {listing(table.names)}")
    chosen, left_out = _choose_inputs(table, options, targets)
    return [_read(table, options, target, chosen, left_out) for target in targets]


def read_test_data(test_data: Any, options: DataOptions, train: Reading) -> Reading:
    """A second table, read as the first was."""
    is_pair = isinstance(test_data, tuple)
    table, targets = open_table(
        test_data, replace(options, target=None if is_pair else train.target.name)
    )
    target = _target_column(table, options, targets[0], bool(train.target.levels))
    inputs = replace(table, cells=table.cells.drop(columns=targets[0]))
    columns = train.schema.columns_in(
        inputs if len(table.names) == len(train.schema.inputs) + 1 else table
    )
    rows = complete_rows(table, [*columns, target])
    x, y = train.schema.encode(columns, rows, table), train.target.values(target, rows, table)
    data = Dataset(x, y, train.data.classes)
    return replace(
        train,
        source=table.name,
        data=data,
        left_out={},
        dropped_rows=int((~rows).sum()),
        notes=table.notes,
    )


def open_table(data: Any, options: DataOptions) -> tuple[Table, list[str]]:
    """The table with its targets as columns, however they were given, and their names."""
    target = options.target
    if isinstance(data, tuple):
        if len(data) != 2 or target is not None:
            raise UsageError("give data=(x, y), or data and target")
        data, target = data
        target = np.asarray(target) if isinstance(target, list | tuple) else target
    names = _target_names(target)
    wanted = [] if options.replicate_columns else [str(name) for name in names or ()]
    table = load_companion(data, options, wanted)
    if options.replicate_columns:
        return _stacked(table, options.replicate_columns, tidy(names[0]) if names else "y")
    if target is None or names is not None:
        return table, find_all(names or (), table.names, table.name)
    return _with_target(table, target)


def _target_names(target: Any) -> Sequence[Any] | None:
    """`None` unless the target is given by name."""
    if isinstance(target, str | int):
        return [target]
    return target if isinstance(target, list | tuple) else None


def _with_target(table: Table, target: Any) -> tuple[Table, list[str]]:
    """For a target that is given as its values."""
    values: Any = (
        target if isinstance(target, pd.Series) else load_table(target).cells.squeeze(axis=1)
    )
    if values.shape != (len(table.cells),):
        raise UsageError(f"y has shape {values.shape}, but x has {len(table.cells):,} rows")
    name = tidy(target.name) if isinstance(target, pd.Series) and target.name else "y"
    if name in table.names and table.cells[name].equals(values.set_axis(table.cells.index)):
        return table, [name]  # the user left it in x
    name = f"{name} (target)" if name in table.names else name
    return replace(table, cells=table.cells.assign(**{name: values.array})), [name]


def load_companion(data: Any, options: DataOptions, wanted: Sequence[str]) -> Table:
    """`--sheet` is for the main table alone; another workbook's is found by its columns."""
    sheet = options.sheet if data is options.data else None
    return load_table(data, wanted, sheet, _MARKS.get(options.decimal))


def _choose_inputs(
    table: Table, options: DataOptions, targets: Sequence[str]
) -> tuple[list[Column], dict[str, str]]:
    """The input columns, and why each of the others, targets aside, is left out."""
    inputs, ignore, categorical, group = (
        find_all(names, table.names, table.name)
        for names in (options.inputs, options.ignore, options.categorical, [options.group or ""])
    )
    if both := [name for name in inputs if name in (*targets, *ignore)]:
        raise UsageError(f'"{both[0]}" cannot be an input and also a target or ignored')
    left_out = dict.fromkeys(ignore, "ignored") | {n: "the group" for n in group if n not in inputs}
    others = [name for name in table.names if name not in (*targets, *left_out)]
    if inputs:
        left_out |= {name: "not in --inputs" for name in others if name not in inputs}
        return [table.column(name, name in categorical) for name in inputs], left_out
    columns = [table.column(name, name in categorical) for name in others]
    if table.named or isinstance(options.data, str | PathLike):  # an array's columns are all meant
        left_out |= {c.name: why for c in columns if (why := reason_to_leave_out(c, table.named))}
        columns = [column for column in columns if column.name not in left_out]
        if _target_names(options.target) is not None or options.replicate_columns:
            _refuse_outputs(table, columns)
    if not columns:
        reasons = listing(f"{name} ({why})" for name, why in left_out.items())
        raise UsageError(
            f"{table.name} has no input columns" + f"; left out: {reasons}" * bool(reasons)
        )
    return columns, left_out


def _refuse_outputs(table: Table, columns: Sequence[Column]) -> None:
    suspects, settings = likely_outputs(columns)
    if suspects:
        rest = ",".join(column.name for column in columns if column.name not in suspects)
        raise UsageError(
            f"{table.name}: {listing(suspects)} may be outputs or labels, not inputs: they vary "
            f"within nearly all of the {settings:,} settings that other columns repeat, and as "
            f"inputs they would flatter every score. To leave them out, add\n"
            f"  --inputs {shlex.quote(rest)}\nIf any is a real input, put it in that list too."
        )


def _read(
    table: Table, options: DataOptions, name: str, columns: list[Column], left_out: dict[str, str]
) -> Reading:
    categorical = name in find_all(options.categorical, table.names, table.name)
    target = _target_column(table, options, name, categorical or options.task == "classification")
    group = (
        [table.column(find(options.group, table.names, table.name), True)] if options.group else []
    )
    rows = complete_rows(table, [*columns, target, *group])
    if table.named and not options.inputs:
        varied = [c for c in columns if rows.all() or np.ptp(c.values[rows]) > 0] or columns
        left_out = left_out | {c.name: "constant" for c in columns if c not in varied}
        columns = varied
    schema = Schema(tuple(Variable.of(column, rows) for column in columns))
    variable = Variable.of(target, rows)
    for each in (*schema.inputs, variable):
        if len(each.levels) > MOST_LEVELS:
            raise UsageError(
                f'{table.name}: column "{each.name}" has {len(each.levels):,} categories, and the '
                f"limit is {MOST_LEVELS}; if it labels batches, name it with --group"
            )
    if len(variable.levels) == 1:
        raise UsageError(f'{table.name}: the target "{name}" has one class only')
    check_size(f"{table.name}, with a column for each category,", len(rows), len(schema.features))
    x, y = schema.encode(columns, rows, table), variable.values(target, rows, table)
    data = Dataset(x, y, variable.levels, group[0].values[rows] if group else None)
    notes = [*table.notes, *(note for v in (*schema.inputs, variable) for note in _alike(v))]
    return Reading(table.name, data, schema, variable, left_out, int((~rows).sum()), notes)


def _target_column(table: Table, options: DataOptions, name: str, classes: bool) -> Column:
    column = table.column(name, classes)
    is_text = not classes and column.kind != "number" and not column.missing.all()
    if is_text and (options.task == "regression" or column.kind == "timestamp"):
        raise UsageError(f'{table.name}: the target "{name}" holds {column.kind}, not numbers')
    return column


def complete_rows(table: Table, columns: Sequence[Column]) -> np.ndarray:
    _refuse_faults(table, columns)
    missing = {column.name: column.missing for column in columns}
    dropped: np.ndarray = np.logical_or.reduce(list(missing.values()))
    if dropped.mean() > MOST_DROPPED:
        counts = sorted(
            ((int(m.sum()), name) for name, m in missing.items() if m.any()), reverse=True
        )
        at_fault = listing(f"{name} lacks {count:,}" for count, name in counts)
        raise UsageError(
            f"{table.name}: {dropped.sum():,} of {len(dropped):,} rows lack a value, more than the "
            f"{MOST_DROPPED:.0%} that may be left out: {at_fault}. "
            "Fill them in, remove those rows, or leave an input out with --ignore"
        )
    return ~dropped


def _refuse_faults(table: Table, columns: Sequence[Column]) -> None:
    for column in columns:
        if column.fault:
            raise UsageError(f"{table.name}: {column.fault}")


def _stacked(table: Table, lists: Sequence[str], name: str) -> tuple[Table, list[str]]:
    """Replicates laid out across columns, as one row each. An empty cell is just one fewer."""
    across = find_all(lists, table.names, table.name)
    if name in table.names and name not in across:
        raise UsageError(f'with --replicate-columns, --target is a new name; "{name}" is taken')
    columns = [table.column(each) for each in across]
    _refuse_faults(table, columns)
    numeric = all(column.kind == "number" or column.missing.all() for column in columns)
    values = np.column_stack([c.values if numeric else table.cells[c.name] for c in columns])
    keep = ~np.column_stack([column.missing for column in columns])
    keep[:, 0] |= ~keep.any(axis=1)  # a row with none counts as missing
    rest = table.cells.drop(columns=across).iloc[np.nonzero(keep)[0]]
    return replace(table, cells=rest.assign(**{name: values[keep]})), [name]


def _alike(variable: Variable) -> list[str]:
    spellings = pd.Series(variable.levels, dtype="str")
    plain = spellings.str.normalize("NFKC").str.casefold().str.rstrip(".,;")
    twins = spellings[plain.duplicated(keep=False)]
    note = f"in {variable.name}, {listing(twins)} look alike but count as different"
    return [note] * bool(len(twins))

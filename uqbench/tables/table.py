"""A file, a data frame or an array as named columns of cells."""

import re
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from uqbench.errors import UsageError, describe, listing, suggestion
from uqbench.tables.cells import Column, Decimal, read_categories, read_column
from uqbench.tables.layout import Layout, find_layout
from uqbench.tables.names import loose, tidy
from uqbench.tables.text_files import HEAD_ROWS, read_text

MOST_TEXT_BYTES = 4 * 10**9
MOST_WORKBOOK_BYTES = 200 * 10**6
MOST_CELLS = 250_000_000
MOST_COLUMNS = 5000
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_SUMMARY = r"(?i)(grand |sub)?(totals?|sum|mean|average|avg|median|std|stdev|sd|min|max)\.?:?"


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    """For messages: the file's name, or what the Python user passed."""
    cells: pd.DataFrame
    """Indexed by the row numbers that the user would see."""
    decimal: Decimal | None = None
    named: bool = True
    """False if the columns have no names of their own."""
    notes: list[str] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        return list(self.cells.columns)

    def column(self, name: str, categorical: bool = False) -> Column:
        if categorical:
            return read_categories(name, self.cells[name])
        return read_column(name, self.cells[name], self.decimal)


def load_table(
    data: Any, wanted: Sequence[str] = (), sheet: str | None = None, decimal: Decimal | None = None
) -> Table:
    """`wanted` holds column names that the user gave, which help to find the header and sheet."""
    if not isinstance(data, str | PathLike):
        return _from_memory(data, decimal)
    path = Path(data).expanduser()
    if not path.exists() and (named := re.fullmatch(r"(.*\.(?:xls[xmb]?|ods)):(.+)", str(path))):
        path, sheet = Path(named[1]), named[2]
    if not path.is_file():
        raise UsageError(f"{path} is a folder" if path.is_dir() else f"{path} does not exist")
    suffix, size = path.suffix.lower(), path.stat().st_size
    if sheet and suffix not in WORKBOOKS:
        raise UsageError(f"--sheet needs a workbook, and {path.name} is not one")
    if size > (limit := MOST_WORKBOOK_BYTES if suffix in WORKBOOKS else MOST_TEXT_BYTES):
        raise UsageError(f"{path.name} has {size:,} bytes; the limit for its kind is {limit:,}")
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            if suffix in WORKBOOKS:
                return _from_workbook(path, wanted, sheet, decimal)
            if suffix in (".parquet", ".pq"):
                return _from_parquet(path, decimal)
            return _tidied(path.name, *read_text(path, wanted, decimal))
    except UsageError:
        raise
    except Exception as error:  # each reader has errors of its own for a damaged file
        raise UsageError(f"cannot read {path.name}: {describe(error)}") from error


def check_size(name: str, rows: int, columns: int) -> None:
    if columns > MOST_COLUMNS or rows * columns > MOST_CELLS:
        raise UsageError(
            f"{name} has {rows:,} rows of {columns:,} columns; "
            f"the limits are {MOST_COLUMNS:,} columns and {MOST_CELLS:,} cells"
        )


def _from_memory(data: Any, decimal: Decimal | None, name: str = "the data") -> Table:
    try:
        cells = pd.DataFrame(data)
    except (ValueError, TypeError) as error:
        raise UsageError(f"{name} must be a file, a data frame or an (n, d) array") from error
    named = isinstance(data, pd.DataFrame | pd.Series | dict) and not isinstance(
        cells.columns, pd.RangeIndex
    )
    names = [tidy(label) if named else f"x{k + 1}" for k, label in enumerate(cells.columns)]
    check_size(name, *cells.shape)
    if cells.empty:
        raise UsageError(f"{name} has no rows")
    cells = cells.set_axis(_distinct_names(names), axis=1).set_axis(
        pd.RangeIndex(1, len(cells) + 1)
    )
    return Table(name, cells, decimal, named)


def _from_parquet(path: Path, decimal: Decimal | None) -> Table:
    from pyarrow import parquet

    facts = parquet.read_metadata(path)
    check_size(path.name, facts.num_rows, facts.num_columns)
    frame = pd.read_parquet(path)
    # A named index is a column of the file like any other, which pandas has set aside.
    indexed = [name for name in frame.index.names if name is not None and name not in frame]
    return _from_memory(frame.reset_index(indexed), decimal, path.name)


def _from_workbook(
    path: Path, wanted: Sequence[str], sheet: str | None, decimal: Decimal | None
) -> Table:
    options: dict[str, Any] = {"header": None, "dtype": object, "keep_default_na": False}
    sheets = pd.read_excel(path, sheet_name=None, engine="calamine", **options)
    heads = {name: cells[:HEAD_ROWS].map(str).to_numpy().tolist() for name, cells in sheets.items()}
    if sheet:
        chosen = [name for name in sheets if loose(name) == loose(sheet)]
        if not chosen:
            raise UsageError(f'{path.name} has no sheet "{sheet}"; {suggestion(sheet, sheets)}')
    else:
        chosen = [name for name in sheets if not sheets[name].empty] or list(sheets)[:1]
        keys = {loose(name) for name in wanted}
        holding = [n for n in chosen if keys and keys <= {loose(c) for r in heads[n] for c in r}]
        if len(chosen := holding or chosen) > 1:
            raise UsageError(
                f"{path.name} has the sheets {listing(chosen)}; "
                f"name one with --sheet, or as {path.name}:SHEET"
            )
    layout = find_layout(heads[chosen[0]], wanted)
    cells = sheets[chosen[0]][layout.start :]
    cells = cells.mask(cells == "").set_axis(cells.index + 1)
    name = f"{path.name}, sheet {chosen[0]}" if len(sheets) > 1 else path.name
    return _tidied(name, cells, layout, decimal)


def _tidied(name: str, cells: pd.DataFrame, layout: Layout, decimal: Decimal | None) -> Table:
    """Without empty rows, empty unnamed columns, and notes or totals below the table."""
    notes = ["a units row was skipped"] * layout.has_units
    present = cells.notna()
    if not (filled := present.any(axis=1)).all():
        cells = cells[filled]
    names = [*layout.names, *[""] * cells.shape[1]]
    kept = [k for k, used in enumerate(present.any()) if used or (names[k] and layout.has_header)]
    cells = cells.iloc[:, kept]
    while len(cells) > 1 and _is_footer(cells):
        notes.append(f"row {cells.index[-1]} was skipped as a note or total")
        cells = cells[:-1]
    if cells.empty:
        raise UsageError(f"{name} has no rows of data")
    check_size(name, *cells.shape)
    names = [names[k] or f"column{k + 1}" for k in kept]
    if not layout.has_header:
        notes.append(f"it has no header, so its columns are {names[0]} to {names[-1]}")
    cells = cells.set_axis(_distinct_names(names), axis=1).infer_objects()
    return Table(name, cells, decimal, layout.has_header, notes)


def _is_footer(cells: pd.DataFrame) -> bool:
    """Whether the last row is a lone remark, or is labelled as a total and no other row is."""
    last = cells.iloc[-1].dropna()
    label = last.iloc[0] if len(last) else ""
    if not isinstance(label, str) or (cells[last.index[0]] == label).sum() > 1:
        return False
    is_remark = len(last) == 1 < cells.shape[1] and bool(re.search(r"[^\W\d]{2}", label))
    return is_remark or bool(re.fullmatch(_SUMMARY, label.strip()))


def _distinct_names(names: Sequence[str]) -> list[str]:
    """Each copy of a repeated name gets its column number, so none passes for the only one."""
    counts = Counter(names)
    return [
        f"{name} (column {k + 1})" if counts[name] > 1 else name for k, name in enumerate(names)
    ]

"""Writing tables as CSV."""

import re
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from uqbench.errors import UsageError
from uqbench.files import replacing

CHUNK_ROWS = 200_000


def write_csv(path: Path, table: pd.DataFrame) -> None:
    with replacing(path) as file:
        for start in range(0, max(len(table), 1), CHUNK_ROWS):
            file.write(as_csv(table[start : start + CHUNK_ROWS], header=not start).encode())


def as_csv(table: pd.DataFrame, header: bool = True) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    text = table.select_dtypes(exclude=["number", "bool"]).astype(object).map(_inert)
    safe = table.assign(**{str(name): text[name] for name in text}).rename(columns=_inert)
    return safe.to_csv(index=False, header=header, lineterminator="\n")


def output_path(out: Any, inputs: Iterable[Any] = ()) -> Path:
    """Checked before the work, so that the work is not lost."""
    path = Path(out).expanduser()
    for given in (Path(each).expanduser() for each in inputs if isinstance(each, str | PathLike)):
        if path.exists() and given.exists() and path.samefile(given):
            raise UsageError(f"--out {path} would overwrite an input file; name another")
    if path.is_dir():
        raise UsageError(f"--out {path} is a folder; name a .csv file")
    if path.suffix.lower() in (".xlsx", ".xls", ".parquet"):
        raise UsageError(f"--out {path}: the output is CSV, so name a .csv file")
    return path


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[=+\-@]", cell) else cell

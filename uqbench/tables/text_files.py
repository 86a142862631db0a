"""Reading a table from a text file."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TextIO

import pandas as pd
from charset_normalizer import from_bytes
from packaging.version import Version

from uqbench.errors import UsageError
from uqbench.tables.cells import NO_VALUE, Decimal, decimal_mark
from uqbench.tables.layout import COMMENT, Layout, find_layout
from uqbench.tables.names import loose

HEAD_BYTES = 1_000_000
HEAD_ROWS = 1000
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # in order of preference: nearly anything is cp1252
SEPARATORS = ["\t", ";", "|", ",", " "]  # in order of preference, where several would fit
# Before 3.1, pandas rounds decimal numbers correctly only when asked to.
_EXACT: dict[str, Any] = (
    {"float_precision": "round_trip"} if Version(pd.__version__) < Version("3.1") else {}
)
_COMMENT_LINE = re.compile(COMMENT.pattern + ".*", re.MULTILINE)


def read_text(
    path: Path, wanted: Sequence[str], decimal: Decimal | None
) -> tuple[pd.DataFrame, Layout, Decimal | None]:
    """The cells, indexed by line number; their layout; and the file's decimal mark, if known."""
    encoding, lines = _head(path)
    if not any(line.strip() for line in lines):
        raise UsageError(f"{path.name} is empty")
    separator = _separator(lines)
    spaced = separator == " "
    rows, ends = _split([" ".join(line.split()) for line in lines] if spaced else lines, separator)
    layout = find_layout(rows, wanted, spaced)
    for row, end in zip(rows[: layout.start], ends, strict=False):
        if not layout.has_header and {*map(loose, wanted)} & {*map(loose, row)}:
            raise UsageError(
                f"{path.name}: row {end} looks like the header, but it has {len(row)} fields and "
                f"the rows below have {len(layout.names)}; quote any that hold a separator"
            )
    body = [row for row in rows[layout.start :] if row and not COMMENT.match(row[0])]
    decimal = decimal or decimal_mark(pd.Series([c.strip() for r in body for c in r], dtype="str"))
    width = max([len(layout.names), *map(len, body)])
    skipped = ends[layout.start - 1] if layout.start else 0
    with path.open(encoding=encoding, errors="backslashreplace") as file:
        for _ in range(skipped):
            file.readline()
        try:
            cells = pd.read_csv(
                _WithoutComments(file),
                sep=r"\s+" if spaced else separator,
                decimal="," if decimal == "," and separator != "," else ".",
                header=None,
                **_EXACT,
                names=range(width),
                skipinitialspace=True,
                skip_blank_lines=False,
                keep_default_na=False,
                na_values=[""] if spaced else list(NO_VALUE),
            )
        except pd.errors.ParserError as error:
            reason = str(error).rpartition("error: ")[2].strip()
            reason = re.sub(
                r"(?<=line )\d+|(?<=row )\d+", lambda n: str(int(n[0]) + skipped), reason
            )
            raise UsageError(f"{path.name} is not one table: {reason}") from error
    cells.index += skipped + 1
    _check_fields(path, cells, layout, spaced)
    return cells, layout, decimal


def _head(path: Path) -> tuple[str, list[str]]:
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    if len(head) == HEAD_BYTES:  # end at a line, on a boundary that suits UTF-16 too
        head = head[: (max(head.rfind(b"\n"), head.rfind(b"\r")) + 1) // 2 * 2]
    matches = from_bytes(head, threshold=1, cp_isolation=ENCODINGS)
    match = min(matches, key=lambda match: ENCODINGS.index(match.encoding), default=None)
    if match is None or "\0" in str(match):
        raise UsageError(f"{path.name} is not text; save it as CSV, .xlsx or .parquet")
    lines = re.split(r"\r\n?|\n", str(match).removeprefix("\ufeff"), maxsplit=HEAD_ROWS)
    return match.encoding.replace("utf_8", "utf_8_sig"), lines[:HEAD_ROWS]


def _separator(lines: Sequence[str]) -> str:
    """Judged on lines from the second half, clear of any preamble, and short of any footer."""
    body = [line for line in lines if line.strip() and not COMMENT.match(line)]
    body = [line for line in body if re.search(r"\d", line)] or body
    sample = body[len(body) // 2 : len(body) - min(3, len(body) // 5)][-40:]
    sniffer = csv.Sniffer()
    sniffer.preferred = SEPARATORS
    try:
        plain = (re.sub(r'"[^"]*"', "x", re.sub(" +", " ", line.strip(" "))) for line in sample)
        return sniffer.sniff("\n".join(plain), "".join(SEPARATORS)).delimiter
    except csv.Error:  # rows of unequal length, or a single column: the checks that follow say so
        return next((s for s in SEPARATORS if all(s in line for line in sample)), "\t")


def _split(lines: Sequence[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """The rows, and the line on which each ends."""
    safe = (line.replace('"', "") if COMMENT.match(line) else line for line in lines)
    reader = csv.reader((f"{line}\n" for line in safe), delimiter=separator, skipinitialspace=True)
    pairs = [(row, reader.line_num) for row in reader]
    return [row for row, _ in pairs], [end for _, end in pairs]


def _check_fields(path: Path, cells: pd.DataFrame, layout: Layout, spaced: bool) -> None:
    """A row with a field too many, or in a spaced table too few, has its values out of place."""
    named, present = len(layout.names), cells.notna()
    wrong = present.iloc[:, named:].any(axis=1)
    if spaced:
        wrong |= present.iloc[:, 0] & ~present.iloc[:, named - 1]
    if wrong.any():
        first = int(wrong.argmax())
        row, fields = cells.index[first], present.iloc[first].to_numpy().nonzero()[0][-1] + 1
        raise UsageError(
            f"{path.name}: row {row} has {fields} fields where the table has {named} columns"
            + ("" if spaced else "; look for a stray separator or an unquoted decimal comma")
        )


class _WithoutComments(io.TextIOBase):
    """A text file with its comment lines blanked, so that line numbers stay true."""

    def __init__(self, file: TextIO) -> None:
        self._file = file

    def read(self, size: int | None = -1) -> str:
        block = self._file.read(size or -1) + self._file.readline()
        has_marks = any(mark in block for mark in ("#", "%", "!", "//"))
        return _COMMENT_LINE.sub("", block) if has_marks else block

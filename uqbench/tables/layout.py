"""Finding the table in a file's first rows: past titles and comments, to its header and units."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from uqbench.tables.cells import is_missing, looks_numeric
from uqbench.tables.names import loose, tidy

Row = Sequence[str]
COMMENT = re.compile(r"^[ \t]*(?:#(?!\d|N/A|DIV/0|VALUE|NUM|REF|NAME)|%|!|//)", re.MULTILINE)
_UNIT = re.compile(
    r"[\[(].*[\])]|.*[/°%µμ²³^*·].*|-+|units?|none|1|[kMGcmnu]?(m|g|s|N|Pa|W|J|V|A|Hz|mol|L|l)[23]?"
    r"|K|C|F|h|min|sec|deg|degC|rad|rpm|psi|ksi|bar|in|ft|lb|ppm|days?|years?|count"
)


@dataclass(frozen=True)
class Layout:
    names: list[str]
    """One per column; empty where the header has none."""
    start: int
    """The position of the first row below the header and units."""
    has_header: bool
    has_units: bool = False


def find_layout(rows: Sequence[Row], wanted: Sequence[str], spaced: bool = False) -> Layout:
    """`wanted` holds names that the user gave, which settle any doubt about the header.

    In a `spaced` table the fields are separated by white space, so every row has all of them.
    """
    rows = [[cell.strip() for cell in row] for row in rows]
    body = [k for k, row in enumerate(rows) if any(row) and not _is_comment(row)]
    sample = [rows[k] for k in body[len(body) // 2 :]]
    width = Counter(map(len, sample)).most_common(1)[0][0] if sample else 0
    filled = [[r[c] for r in sample if c < len(r) and not is_missing(r[c])] for c in range(width)]
    used = [c for c in range(width) if filled[c]]
    numeric = [c for c in used if 2 * sum(map(looks_numeric, filled[c])) > len(filled[c])]

    def is_data(row: Row) -> bool:
        cells = _values(row, numeric)
        whole = len(row) == width if spaced else 2 * len(cells) >= len(numeric)
        return whole and 2 * sum(map(looks_numeric, cells)) > len(cells)

    def header_in(row: Row) -> list[str] | None:
        names = _fit_header(row, width, spaced)
        words = [n for c, n in enumerate(names) if c in used and n and not looks_numeric(n)]
        named = sum(c < len(names) and bool(names[c]) for c in used)
        complete = len(names) == width if spaced else 2 * named > len(used)
        return names if complete and words else None

    # The data starts with three such rows running; a lone one may be part of the preamble.
    first = next(
        (k for i, k in enumerate(body) if all(is_data(rows[j]) for j in body[i : i + 3])), None
    )
    top = len(rows) if first is None else first
    headers = {k: names for k in range(top) if (names := header_in(rows[k]))}
    keys = {loose(name) for name in wanted}
    chosen = [k for k, names in headers.items() if keys & {loose(name) for name in names}]
    chosen = [k for k in chosen or headers if k in body] or chosen or list(headers)
    if first is None:  # a table of text alone, or an empty one
        chosen = chosen[:1]
    elif not chosen and _is_numbered(rows[first], numeric, bool(header_in(rows[first]))):
        return Layout([tidy(name) for name in rows[first]], first + 1, True)
    if not chosen:
        return Layout([f"column{c + 1}" for c in range(width)], first or 0, False)
    # A data row with a stray word can look like a header too, but a true one has fewer numbers.
    fewest = min(sum(map(looks_numeric, headers[k])) for k in chosen)
    chosen = [k for k in chosen if sum(map(looks_numeric, headers[k])) == fewest]
    if len(chosen) > 1 and _is_units(rows[chosen[-1]]):
        chosen.pop()
    header = chosen[-1]
    below = next((k for k in body if k > header), len(rows))
    has_units = first is not None and below < first and _is_wordy(rows[below], numeric)
    return Layout(
        [tidy(n) for n in headers[header]], (below if has_units else header) + 1, True, has_units
    )


def _is_numbered(row: Row, numeric: Sequence[int], has_names: bool) -> bool:
    """A header with numbers in it: replicates named 1, 2, 3, or a data frame's default 0, 1, 2."""
    cells = [cell for cell in row if cell]
    if cells == [str(c) for c in range(len(cells))]:
        return True
    return has_names and not all(map(looks_numeric, _values(row, numeric)))


def _values(row: Row, columns: Sequence[int]) -> list[str]:
    return [row[c] for c in columns if c < len(row) and not is_missing(row[c])]


def _is_comment(row: Row) -> bool:
    return bool(COMMENT.match(next(cell for cell in row if cell)))


def _is_units(row: Row) -> bool:
    cells = [cell for cell in row if cell]
    return 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in cells) > len(cells)


def _is_wordy(row: Row, numeric: Sequence[int]) -> bool:
    """Words, and no numbers, where numbers belong."""
    cells = _values(row, numeric)
    return bool(cells) and not any(looks_numeric(cell) and cell != "1" for cell in cells)


def _fit_header(row: Row, width: int, spaced: bool) -> list[str]:
    """Without a comment mark before the names; in a spaced table, also one name to a column."""
    names = list(row)
    if names and (mark := COMMENT.match(names[0])) and (spaced or len(names[0]) > mark.end()):
        names[0] = names[0][mark.end() :].lstrip("#%! ")
    if not spaced:
        return names
    names = [name for name in names if name]
    if len(names) > width and names[0].endswith(":"):  # "Data:  y  x1  x2"
        names.pop(0)
    for k in range(len(names) - 1, 0, -1):  # "Time [s]"
        if len(names) > width and names[k][0] in "[(":
            names[k - 1] += f" {names.pop(k)}"
    return names

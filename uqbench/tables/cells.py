"""What a column holds: numbers however they are spelt, categories, or timestamps."""

import re
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from uqbench.arrays import Floats
from uqbench.tables.names import tidy

Decimal = Literal[".", ","]
NO_VALUE = ("", "NA", "N/A", "n/a", "NaN", "nan", "NAN", "#N/A", "NULL", "null", "<NA>")
# Among numbers these mean "no value" too; among words they may be a category.
_NO_NUMBER = r"(?i:n\.?/?[ad]\.?|-?nan|null|none|nil|missing|[-–—?.]+|#(n/a|div/0!|value!|num!))"
_EXPONENT = r"(?:[eEdD][-+]?\d+)?"
_WRAPPED = rf"^([-+]?)[$€£]? ?([-+]?(?:\d[\d.,' ]*\d|\d|[.,]\d+)[.,]?{_EXPONENT})(.*)$"
_SUFFIX = re.compile(r"| ?[%$€£]|( |°)[°μa-zA-Z/23]{1,8}")  # "316L" is a name
_SPELLINGS = {
    ".": rf"[-+]?(?:(?:[1-9]\d{{0,2}}(?:[,' ]\d{{3}})+|\d+)(?:\.\d*)?|\.\d+){_EXPONENT}",
    ",": rf"[-+]?(?:(?:[1-9]\d{{0,2}}(?:[.' ]\d{{3}})+|\d+)(?:,\d*)?|,\d+){_EXPONENT}",
}
_PLAIN = re.compile(rf"[$€£]? ?(?:{_SPELLINGS['.']}|{_SPELLINGS[',']}) ?[%$€£]?")
_CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AaPp][Mm])?(?: ?Z| ?[-+]\d\d:?\d\d| UTC)?"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d\d){1,2}"
    rf"|\d\d?[-. ]+{_MONTH}[-, ]+\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}}"
)
_TIMESTAMP = rf"(?:{_DATE})(?:[T, ]+{_CLOCK})?|{_CLOCK}"


def is_missing(cell: str) -> bool:
    return not cell or bool(re.fullmatch(_NO_NUMBER, cell))


def looks_numeric(cell: str) -> bool:
    return bool(_PLAIN.fullmatch(tidy(cell).replace("−", "-")))


def decimal_mark(cells: "pd.Series[str]") -> Decimal | None:
    """The mark that these cells prove, by spellings that the other would not allow."""
    point, comma = (cells.str.fullmatch(_SPELLINGS[mark]) for mark in ".,")
    points, commas = int((point & ~comma).sum()), int((comma & ~point).sum())
    return None if points == commas else "." if points > commas else ","


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    kind: Literal["number", "text", "timestamp"]
    values: Floats
    """NaN where missing. For text and timestamps, positions in `levels`."""
    levels: tuple[str, ...] = ()
    fault: str = ""
    """Why it cannot be used as it stands. It matters only if the column is used."""

    @property
    def missing(self) -> np.ndarray[Any, np.dtype[np.bool_]]:
        return np.isnan(self.values)


def read_column(name: str, cells: "pd.Series[Any]", decimal: Decimal | None) -> Column:
    """The index of `cells` holds the row numbers that a message would give."""
    if cells.dtype.kind in "iuf":
        values = cells.to_numpy(dtype=np.float64, na_value=np.nan)
        return Column(name, "number", values, fault=_stray(name, cells, np.isinf(values)))
    codes, text = _distinct(cells)
    present = (codes >= 0) & ~text.str.fullmatch(_NO_NUMBER).to_numpy(bool)[codes]
    if isinstance(cells.dtype, pd.CategoricalDtype) or not present.any():
        return _categories(name, "text", codes, text)
    if 2 * text.str.fullmatch(_TIMESTAMP).to_numpy(bool)[codes[present]].sum() > present.sum():
        return _categories(name, "timestamp", codes, text)
    numbers, ambiguous = _numbers(text, decimal)
    values = np.where(present, numbers[codes], np.nan)
    stray = present & ~np.isfinite(values)
    if stray.sum() > 0.75 * present.sum():
        return _categories(name, "text", codes, text)
    fault = _stray(name, cells, stray)
    if ambiguous and not fault:
        fault = (
            f'in column "{name}", "{ambiguous}" could have a decimal comma or a thousands '
            "separator; say which with --decimal comma or --decimal point"
        )
    return Column(name, "number", values, fault=fault)


def read_categories(name: str, cells: "pd.Series[Any]") -> Column:
    return _categories(name, "text", *_distinct(cells))


def _distinct(cells: "pd.Series[Any]") -> tuple[np.ndarray, "pd.Series[str]"]:
    """Each row's position among the distinct cells, or -1, and those cells as tidy text."""
    try:
        codes, distinct = pd.factorize(cells)
    except TypeError:  # lists or records, which Parquet and data frames can hold
        codes, distinct = pd.factorize(cells.map(str, na_action="ignore"))
    if distinct.dtype != "str":  # 2, 2.0 and "2" are one category
        distinct = pd.Index(
            [f"{v:.0f}" if isinstance(v, float) and v.is_integer() else str(v) for v in distinct]
        )
    text = pd.Series([*distinct, ""], dtype="str").str.normalize("NFC")
    text = text.str.replace("[\\s\u00a0\u202f\u2009]+", " ", regex=True).str.strip()
    return np.where(text.isin(NO_VALUE).to_numpy()[codes], -1, codes), text


def _categories(
    name: str, kind: Literal["text", "timestamp"], codes: np.ndarray, text: "pd.Series[str]"
) -> Column:
    text = text.mask(text.str.fullmatch("(?i)true|false"), text.str.capitalize())
    levels = sorted(
        set(text) - set(NO_VALUE), key=lambda level: (len(level) * level.isdigit(), level)
    )
    positions = pd.Index(levels).get_indexer(pd.Index(text))
    return Column(name, kind, np.where(codes < 0, np.nan, positions[codes]), tuple(levels))


def _numbers(text: "pd.Series[str]", decimal: Decimal | None) -> tuple[Floats, str]:
    """The values, NaN for what is no number, and a cell whose meaning is in doubt, if any.

    A unit after the number is dropped if it is the one that most cells have; 45% is 0.45.
    """
    parts = text.str.normalize("NFKC").str.replace("−", "-").str.extract(_WRAPPED)
    digits, suffix = parts[0] + parts[1], parts[2]
    unit = next(iter(suffix[suffix != "-"].mode()), "")  # a trailing minus is a fault, not a unit
    digits = digits.where((suffix == unit) & bool(_SUFFIX.fullmatch(unit))).fillna("")
    mark = decimal_mark(digits) or decimal
    with_comma = digits[digits.str.contains(",") & digits.str.fullmatch(_SPELLINGS["."])]
    ambiguous = "" if mark or with_comma.empty else str(with_comma.iloc[0])
    mark = mark or "."
    digits = digits.where(digits.str.fullmatch(_SPELLINGS[mark]), "nan")
    digits = digits.str.replace("[,' ]" if mark == "." else "[.' ]", "", regex=True)
    values = digits.str.replace(",", ".").str.replace("[dD]", "e", regex=True).astype(float)
    return values.to_numpy() / (100 if unit.endswith("%") else 1), ambiguous


def _stray(name: str, cells: "pd.Series[Any]", is_stray: np.ndarray) -> str:
    if not is_stray.any():
        return ""
    first, more = int(is_stray.argmax()), int(is_stray.sum()) - 1
    return (
        f'column "{name}" holds numbers, but row {cells.index[first]} has '
        f'"{str(cells.iloc[first])[:60]}"'
        + (f" (and {more:,} more rows are like it)" if more else "")
        + "; correct or empty that cell, or name the column in --categorical"
    )

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import uqbench
from uqbench.tables import table
from uqbench.tables.options import DataOptions
from uqbench.tables.reading import read_data

NAMES = ["Time", "Temp °C", "load"]
VALUES = np.array([[k, 1200.5 - 31.25 * k, 0.125 * k**2 - 2] for k in range(12)])


def text(sep=",", header=NAMES, number=str, above="", below="", under="", end="\n"):
    rows = [sep.join(number(float(value)) for value in row) for row in VALUES]
    lines = [
        *above.splitlines(),
        *([sep.join(header)] if header else []),
        *under.splitlines(),
        *rows,
        *below.splitlines(),
    ]
    return end.join(lines) + end


def comma(value):
    return str(value).replace(".", ",")


def read(content, name="t.csv", **options):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_data(DataOptions(data=name, **{"target": "load"} | options))[0]


WORDS = ["Time", "Temp", "load"]
SAVED = {
    "plain": text(),
    "tabs": text("\t"),
    "bars": text("|"),
    "spaces after commas": text(", "),
    "decimal commas": text(";", number=comma),
    "decimal commas in tabs": text("\t", number=comma),
    "quoted decimal commas": text(number=lambda v: f'"{comma(v)}"'),
    "thousands": text(number=lambda v: f'"{v:,}"'),
    "continental thousands": text(
        ";", number=lambda v: f"{v:,}".translate(str.maketrans(",.", ".,"))
    ),
    "typographic minus": text(number=lambda v: str(v).replace("-", "−")),
    "byte-order mark": text().encode("utf-8-sig"),
    "windows": text(";", end="\r\n").encode("cp1252"),
    "unicode text": text("\t", end="\r\n").encode("utf-16"),
    "old mac": text(end="\r"),
    "titles": text(above='Rig 7, "cold" runs\nOperator,A\nPressure,25,\n\n'),
    "excel hint": text(";", above="sep=;"),
    "units": text(under="s,°C,kN"),
    "bracketed units": text(under="[s],,[kN]"),
    "comments": text(above="# a, b, c", under="# warm, up, phase, over", below="% done"),
    "empty rows and columns": text(",,", under=",,,,\n\n", below=",,,,\n\n"),
    "trailing separators": text(end=",\n"),
    "stray case and spaces": text(header=["time", " Temp °C", " LOAD "]),
    "totals and a remark": text(below="Total,1,2\nSource: rig 7"),
    "aligned": text("   ", WORDS, lambda v: f"{v:12}"),
    "fortran": text(" ", WORDS, lambda v: f"{v:.8E}".replace("E", "D")),
    "numpy header": text(" ", ["# Time", "Temp", "load"]),
    "units in a spaced header": text(" ", ["Time [s]", "Temp (K)", "load [N]"]),
    "preamble with numbers": text(
        "  ", ["Data:", *WORDS], above="Lines 1 to 12\n b1 = 2 2.5\n 1 2 3\nSum: 3.7\n\n"
    ),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_file_as_saved_reads_as_the_clean_one(content):
    data = read(content).data
    assert np.array_equal(np.column_stack([data.x, data.y]), VALUES)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_names_are_decoded(encoding):
    assert read(text().encode(encoding)).schema.features == ("Time", "Temp °C")


def test_utf8_is_not_taken_for_windows_text():
    content = "a,kind,load\n" + "".join(
        f"{k},{'flat' if k % 2 else 'fan'},−{k}.5\n" for k in range(60)
    )
    assert read(content).data.y[1] == -1.5


@pytest.mark.parametrize("target", ["column3", "3", "-1"])
def test_a_file_without_a_header_keeps_its_first_row(target):
    assert np.array_equal(read(text(" ", None), target=target).data.y, VALUES[:, 2])


def test_dakota_output():
    rows = "".join(f"{k + 1} NO_ID {k / 7} {k**2} {-k} \n" for k in range(9))
    reading = read(
        "%eval_id interface x1 response_fn_1 response_fn_2\n" + rows, target="response_fn_1"
    )
    assert reading.schema.features == ("x1",)


def test_workbooks_and_parquet():
    frame = pd.DataFrame(VALUES, columns=NAMES)
    frame.to_parquet("t.parquet")
    with pd.ExcelWriter("t.xlsx") as book:
        pd.DataFrame({"note": ["summary"]}).to_excel(book, sheet_name="About")
        frame.to_excel(book, sheet_name="Runs", startrow=3, startcol=2, index=False)
        book.sheets["Runs"]["A1"] = "Rig 7"
    for data, sheet in (
        ("t.parquet", None),
        ("t.xlsx", None),
        ("t.xlsx", "runs"),
        ("t.xlsx:Runs", None),
    ):
        assert np.array_equal(
            read_data(DataOptions(data=data, target="load", sheet=sheet))[0].data.x, VALUES[:, :2]
        )
    with pytest.raises(uqbench.UsageError, match="About, Runs; name one with --sheet"):
        uqbench.inspect("t.xlsx")


@pytest.mark.parametrize(
    "saved",
    [
        lambda frame: frame.set_index("Time"),
        lambda frame: frame.set_index(["Time", "Temp °C"]),
        lambda frame: frame.set_index("Time", drop=False),
        lambda frame: frame.set_axis(frame.index[::-1] ** 2),
        lambda frame: frame.assign(trace=[[k, 1.5] for k in frame.index]),
    ],
    ids=["named index", "two levels", "index and column", "unnamed index", "lists"],
)
def test_parquet_as_pandas_saves_it(saved):
    saved(pd.DataFrame(VALUES, columns=NAMES)).to_parquet("t.parquet")
    [reading] = read_data(DataOptions(data="t.parquet", target="load"))
    assert np.array_equal(reading.data.x, VALUES[:, :2])


def test_merged_cells_are_named_as_a_cause(runs):
    runs.set_index(["a", "b", "alloy"]).assign(pass_=[1, 2] * 100).to_excel("t.xlsx")
    assert "merged" in uqbench.inspect("t.xlsx", target="y")["left_out"]["a"]


@pytest.mark.parametrize("slip", ["TIN", "tin.", "ｔｉｎ"])
def test_categories_that_look_alike_are_pointed_out(runs, slip):
    runs.loc[10, "alloy"] = slip
    [note] = uqbench.inspect(runs, target="y")["notes"]
    assert slip in note


def test_an_ambiguous_comma_stops_until_it_is_settled():
    content = "x;load\n" + "".join(f"{k};1,{k}25\n" for k in range(1, 9))
    with pytest.raises(uqbench.UsageError, match="--decimal"):
        read(content)
    assert [read(content, decimal=mark).data.y[0] for mark in ("comma", "point")] == [1.125, 1125]


def test_a_shared_unit_is_dropped_but_a_grade_is_a_category():
    reading = read("a,b,c,load\n" + "".join(f"{k} mm,{k}%,3{k % 2}4L,{k}\n" for k in range(8)))
    assert reading.data.x[5].tolist() == [5, 0.05, 1]
    assert reading.schema.inputs[2].levels == ("304L", "314L")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (text(above="Title\n", below="# note\n12,broken,3\n13,1,3"), 'row 16 has "broken"'),
        (text(under="oops,1,2"), 'row 2 has "oops"'),
        ("a,load\n" + "2,1.5\n" * 4 + "3,2.5-\n4,3.5-\n", 'row 6 has "2.5-"'),
        (text(below="12,inf,3"), 'row 14 has "inf"'),
        (text(below="12,1,5,3"), "row 14 has 4 fields"),
        (text(below="Time,Temp °C,load\n1,2,3"), 'row 14 has "Time"'),
        (text(" ", WORDS, below="12 3\n13 1 3"), "row 14 has 2 fields"),
        (text(" "), "looks like the header"),
        (text(header=["a", "load", "load"]), "could mean"),
        (text(header=["a", "b", "lode"]), 'no column "load"'),
        ("a,load\n", "no rows"),
        ("", "is empty"),
        (bytes(range(256)) * 4, "not text"),
    ],
)
def test_a_bad_file_gets_a_message_that_names_the_cause(content, message):
    with pytest.raises(uqbench.UsageError, match=message):
        read(content)


def test_oversized_and_damaged_files_are_refused():
    with Path("huge.csv").open("wb") as file:
        file.truncate(table.MOST_TEXT_BYTES + 1)
    with pytest.raises(uqbench.UsageError, match="the limit"):
        uqbench.inspect("huge.csv")
    with pytest.raises(uqbench.UsageError, match=r"cannot read t\.xlsx"):
        read(text(), "t.xlsx")

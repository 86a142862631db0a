"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Methods = Annotated[
    list[str] | None,
    Option("-m", "--method", metavar="METHOD", help="name or 'name[key=value,...]'. Repeatable."),
]
Problems = Annotated[
    list[str] | None,
    Option("-p", "--problem", metavar="PROBLEM", help="name or 'name[key=value,...]'. Repeatable."),
]
Plugins = Annotated[
    list[Path] | None, Option("--plugin", metavar="FILE.py", help="A local plugin. Repeatable.")
]
Data = Annotated[Path | None, Option(metavar="FILE", help="Your own table of runs.")]
File = Annotated[Path, Argument(metavar="FILE", help="CSV, text, Excel or Parquet.")]
Target = Annotated[
    list[str] | None, Option(metavar="COLUMN", help="The column to predict. Repeatable.")
]
Inputs = Annotated[
    list[str] | None, Option(metavar="A,B", help="The input columns, and no others.")
]
Ignore = Annotated[list[str] | None, Option(metavar="A,B", help="More columns to leave out.")]
Categorical = Annotated[
    list[str] | None, Option(metavar="A,B", help="Columns whose numbers name categories.")
]
ReplicateColumns = Annotated[
    list[str] | None, Option(metavar="A,B", help="Columns that hold replicates of one target.")
]
Group = Annotated[
    str | None, Option(metavar="COLUMN", help="Batches whose rows stay on one side of every split.")
]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The workbook's sheet.")]
Decimal = Annotated[
    str | None, Option(metavar="point|comma", help="The decimal mark, where the file is ambiguous.")
]
Split = Annotated[
    str | None,
    Option(metavar="inputs|uci", help="By distinct input, or the literature's 20 splits."),
]
Tune = Annotated[
    bool, Option("--tune", help="Search each method's grid on inputs held out of training.")
]
Calibrate = Annotated[
    list[str] | None,
    Option(metavar="scale|conformal", help="Calibrate each method on held-out inputs."),
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
OutFile = Annotated[Path, Option(metavar="FILE.csv", help="Where to write.")]
TestData = Annotated[
    Path | None, Option(metavar="FILE", help="Test on this table, instead of splitting --data.")
]
Task = Annotated[
    str | None,
    Option(metavar="regression|classification", help="Default: classification for a text target."),
]
Repeats = Annotated[int | None, Option(metavar="N", help="Default: 3, or 5 with --data.")]
Seed = Annotated[
    int | None, Option(metavar="N", help="Decides data, splits and weights. Default: 0.")
]
RankBy = Annotated[
    str | None,
    Option(metavar="METRIC", help="Default: kl with replicates, else nll; accuracy for classes."),
]
Level = Annotated[
    float | None, Option(metavar="P", help="What intervals should cover. Default: 0.9.")
]
Device = Annotated[
    str, Option(metavar="cpu|cuda|mps|auto", help="For the methods that can use it.")
]
Jobs = Annotated[
    int | None, Option(metavar="N", help="Worker processes. Default: one per core, up to 8.")
]
Timeout = Annotated[float | None, Option(metavar="SECONDS", help="The limit for each fit.")]
NoCache = Annotated[bool, Option("--no-cache", help="Fit everything afresh; cache nothing.")]
Formats = Annotated[
    list[str] | None,
    Option(
        "--format",
        metavar="csv|md|html|tex|pdf|png",
        help="Default: md and html; CSV is always written. pdf and png save figures. Repeatable.",
    ),
]
Out = Annotated[
    Path | None, Option(metavar="DIR", help="The run folder. Default: a new one in uqbench-runs/.")
]

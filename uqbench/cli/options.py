"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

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
Target = Annotated[str | None, Option(metavar="COLUMN", help="The column to predict.")]
TestData = Annotated[
    Path | None, Option(metavar="FILE", help="Test on this table, instead of splitting --data.")
]
Task = Annotated[
    str | None,
    Option(metavar="regression|classification", help="Default: classification for a text target."),
]
Repeats = Annotated[int | None, Option(metavar="N", help="Default: 3, or 5 with --data.")]
Seed = Annotated[int, Option(metavar="N", help="Decides all data, splits and initial weights.")]
RankBy = Annotated[
    str | None,
    Option(metavar="METRIC", help="Default: kl with replicates, else nll; accuracy for classes."),
]
Level = Annotated[float, Option(metavar="P", help="The probability inside the intervals.")]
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
    Option("--format", metavar="csv|md|txt", help="Default: md. CSV is always written. Repeatable."),
]
Out = Annotated[
    Path | None, Option(metavar="DIR", help="The run folder. Default: a new one in uqbench-runs/.")
]

"""Options that several commands share."""

import sys
from collections.abc import Callable
from functools import wraps
from inspect import Signature, signature
from pathlib import Path
from typing import Annotated, Any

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
OwnData = Annotated[Path, Option(metavar="FILE", help="Your table of runs.")]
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
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Fit on this Dask cluster.")]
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


# Options that go together, each group written as a signature for `takes`.
def reading(
    target: Target = None,
    inputs: Inputs = None,
    ignore: Ignore = None,
    categorical: Categorical = None,
    replicate_columns: ReplicateColumns = None,
    group: Group = None,
    sheet: Sheet = None,
    decimal: Decimal = None,
    task: Task = None,
) -> None: ...


def comparing(
    repeats: Repeats = None, level: Level = None, tune: Tune = False, calibrate: Calibrate = None
) -> None: ...


def fitting(
    seed: Seed = None,
    device: Device = "cpu",
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    timeout: Timeout = None,
    plugins: Plugins = None,
    no_cache: NoCache = False,
) -> None: ...


def choosing(
    methods: Methods = None,
    problems: Problems = None,
    data: Data = None,
    test_data: TestData = None,
    split: Split = None,
) -> None: ...


def writing(formats: Formats = None, out: Out = None) -> None: ...


def takes(*groups: Callable[..., None]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Gives a command the groups' options too; it receives them as `**options`."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def call(**options: Any) -> None:
            if "no_cache" in options:
                options["cache"] = not options.pop("no_cache")
            try:
                command(**options)
            except KeyboardInterrupt:
                print(
                    "\nInterrupted. The same command goes on from the fits that had finished.",
                    file=sys.stderr,
                )
                raise

        every = [p for each in (command, *groups) for p in signature(each).parameters.values()]
        named = [p.replace(kind=p.KEYWORD_ONLY) for p in every if p.kind != p.VAR_KEYWORD]
        vars(call)["__signature__"] = Signature(named)
        call.__annotations__ = {p.name: p.annotation for p in named}
        return call

    return decorate

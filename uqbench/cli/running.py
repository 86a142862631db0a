"""`uqbench run`, `report` and `sample`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import uqbench
from uqbench.cli import options as o
from uqbench.text import say


def run_command(
    suite: Annotated[str | None, typer.Argument(metavar="[SUITE|FILE.toml]")] = None,
    methods: o.Methods = None,
    problems: o.Problems = None,
    data: o.Data = None,
    target: o.Target = None,
    inputs: o.Inputs = None,
    ignore: o.Ignore = None,
    categorical: o.Categorical = None,
    replicate_columns: o.ReplicateColumns = None,
    group: o.Group = None,
    sheet: o.Sheet = None,
    decimal: o.Decimal = None,
    task: o.Task = None,
    test_data: o.TestData = None,
    split: o.Split = None,
    repeats: o.Repeats = None,
    seed: o.Seed = None,
    rank_by: o.RankBy = None,
    level: o.Level = None,
    tune: o.Tune = False,
    calibrate: o.Calibrate = None,
    device: o.Device = "cpu",
    jobs: o.Jobs = None,
    timeout: o.Timeout = None,
    plugins: o.Plugins = None,
    no_cache: o.NoCache = False,
    formats: o.Formats = None,
    out: o.Out = None,
) -> None:
    """Rank methods on problems or on your own data.

    With no options: the default methods on the default problems.
    """
    options = dict(locals())
    options.update(cache=not options.pop("no_cache"), out=out or True)
    _show(uqbench.run(**options))


def report_command(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    rank_by: o.RankBy = None,
    level: o.Level = None,
    plugins: o.Plugins = None,
    formats: o.Formats = None,
) -> None:
    """Score, rank and draw a finished run again, with no refit."""
    _show(uqbench.report(**locals()))


def sample_command(
    problem: Annotated[str, typer.Argument(metavar="PROBLEM")],
    out: o.OutFile,
    points: Annotated[int, typer.Option(metavar="N", help="Distinct inputs.")] = 100,
    replicates: Annotated[int, typer.Option(metavar="N", help="Observations at each.")] = 1,
    seed: o.Seed = None,
    plugins: o.Plugins = None,
) -> None:
    """Write new observations of a problem: its inputs, then its target."""
    frame = uqbench.sample(
        problem,
        points=points,
        replicates=replicates,
        seed=seed or 0,
        out=out,
        plugins=plugins or (),
    )
    say(f"Wrote {len(frame):,} rows to {out}. {frame.attrs['note']}".strip(), sys.stderr)


def _show(results: "uqbench.Results") -> None:
    print(results.render("txt"), end="", flush=True)
    say(f"Results are in {results.folder}", sys.stderr)
    raise typer.Exit(0 if results.ok else 1)

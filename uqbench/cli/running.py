"""`uqbench run`, `study`, `report` and `sample`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import uqbench
from uqbench.cli import options as o
from uqbench.text import say


@o.takes(o.choosing, o.reading, o.comparing, o.fitting, o.writing)
def run_command(
    suite: Annotated[str | None, typer.Argument(metavar="[SUITE|FILE.toml]")] = None,
    rank_by: o.RankBy = None,
    **options: Any,
) -> None:
    """Rank methods on problems or on your own data.

    With no options: the default methods on the default problems.
    """
    options["out"] = options["out"] or True
    _show(uqbench.run(suite, rank_by=rank_by, **options))


@o.takes(o.choosing, o.reading, o.comparing, o.fitting, o.writing)
def study_command(
    name: Annotated[str, typer.Argument(metavar="STUDY")],
    low_data: Annotated[
        Path | None, typer.Option(metavar="FILE", help="fidelity: the weak runs.")
    ] = None,
    other: Annotated[
        str | None,
        typer.Option(metavar="PROBLEM|FILE", help="ood: the other data set. Default: iris."),
    ] = None,
    input_sd: Annotated[
        str | None,
        typer.Option(metavar="SD", help="propagate: 5% of each range (default), or A=0.1,B=2%."),
    ] = None,
    at: Annotated[
        Path | None, typer.Option(metavar="FILE", help="propagate: the nominal inputs.")
    ] = None,
    **options: Any,
) -> None:
    """Run ood, active, fidelity, sensitivity, propagate or budget.

    A study's own settings go in brackets, as in 'active[rounds=8,batch=4]'.
    """
    options["out"] = options["out"] or True
    _show(uqbench.study(name, low_data=low_data, other=other, input_sd=input_sd, at=at, **options))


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


def _show(results: "uqbench.Results | uqbench.StudyResults") -> None:
    print(results.render("txt"), end="", flush=True)
    say(f"Results are in {results.folder}", sys.stderr)
    raise typer.Exit(0 if results.ok else 1)

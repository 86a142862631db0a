"""`uqbench run`."""

import sys

import typer

import uqbench
from uqbench.cli import options as o


def run_command(
    methods: o.Methods = None,
    problems: o.Problems = None,
    data: o.Data = None,
    target: o.Target = None,
    test_data: o.TestData = None,
    task: o.Task = None,
    repeats: o.Repeats = None,
    seed: o.Seed = 0,
    rank_by: o.RankBy = None,
    level: o.Level = 0.9,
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
    results = uqbench.run(**options)
    print(results.render("txt"), end="")
    print(f"Results are in {results.folder}", file=sys.stderr)
    raise typer.Exit(0 if results.ok else 1)

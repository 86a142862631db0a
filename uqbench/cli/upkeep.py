"""`uqbench check` and `cache`."""

from typing import Annotated

import typer

import uqbench
from uqbench.cli import options as o
from uqbench.execution.store import Store, cache_folder
from uqbench.text import say


def check_command(
    method: Annotated[str, typer.Argument(metavar="METHOD")],
    plugins: o.Plugins = None,
    device: o.Device = "cpu",
    jobs: o.Jobs = None,
    timeout: o.Timeout = 300,
) -> None:
    """Try a method for common mistakes, and name their likely cause."""
    checked = uqbench.check(
        method, plugins=plugins or (), device=device, jobs=jobs, timeout=timeout, progress=True
    )
    say(repr(checked))
    raise typer.Exit(0 if checked else 1)


def cache_command(
    clear: Annotated[bool, typer.Option("--clear", help="Delete them.")] = False,
) -> None:
    """Show where the cached predictions are and how large, or clear them."""
    store = Store(cache_folder())
    count, size = store.usage()
    if clear:
        store.clear()
    say(f"{'Deleted ' * clear}{count:,} predictions, {size / 1e6:,.1f} MB, in {store.folder}")

"""The command line. A command parses its options, calls one public function and prints."""

import io
import sys
from typing import Annotated

import typer

from uqbench.cli.listing import list_command
from uqbench.cli.running import run_command
from uqbench.errors import UsageError
from uqbench.text import printable
from uqbench.version import __version__

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("run")(run_command)
app.command("list")(list_command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"uqbench {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Which uncertainty model should I trust on this problem?"""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="uqbench")
    except UsageError as error:
        print("error:", "\n".join(map(printable, str(error).split("\n"))), file=sys.stderr)
        sys.exit(2)

"""The command line. A command parses its options, calls one public function and prints."""

import io
import sys
from typing import Annotated

import typer

from uqbench.cli.listing import list_command
from uqbench.cli.own_data import inspect_command, predict_command, score_command, suggest_command
from uqbench.cli.running import report_command, run_command, sample_command, study_command
from uqbench.cli.upkeep import cache_command, check_command
from uqbench.errors import FitFailed, UsageError
from uqbench.text import say
from uqbench.version import __version__

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("run")(run_command)
app.command("report")(report_command)
app.command("inspect")(inspect_command)
app.command("predict")(predict_command)
app.command("score")(score_command)
app.command("study")(study_command)
app.command("suggest")(suggest_command)
app.command("sample")(sample_command)
app.command("check")(check_command)
app.command("cache")(cache_command)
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
    except (UsageError, FitFailed) as error:
        say(f"error: {error}", sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)

"""`uqbench list`."""

import shutil
import sys
import textwrap
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

import typer

from uqbench.cli import options as o
from uqbench.errors import UsageError, suggestion
from uqbench.plugins.params import as_params
from uqbench.plugins.records import Method, Metric, Problem, Reporter, Suite
from uqbench.plugins.registry import Registry
from uqbench.request.labels import write_value
from uqbench.text import printable

Entry = tuple[str, list[str]]
"""A name and its lines: the description, then those of the detailed view."""


def _methods(registry: Registry) -> Iterator[Entry]:
    for method in registry.all(Method):
        missing = method.missing()
        summary = f"{method.description} ({missing})" if missing else method.description
        scope = f"{', '.join(method.tasks)}; on {', '.join(method.devices)}"
        yield method.name + " *" * method.default, [summary, scope, _defaults(method.params)]


def _problems(registry: Registry) -> Iterator[Entry]:
    for problem in registry.all(Problem):
        lines = [problem.description, _defaults(problem.params)]
        yield problem.name + " *" * problem.default, lines


def _metrics(registry: Registry) -> Iterator[Entry]:
    for metric in registry.all(Metric):
        scope = f"{', '.join(metric.tasks)}; {metric.better} is better"
        yield metric.name, [metric.description, scope]


def _suites(registry: Registry) -> Iterator[Entry]:
    for suite in registry.all(Suite):
        yield suite.name, [suite.description, str(suite.file)]


def _formats(registry: Registry) -> Iterator[Entry]:
    for reporter in registry.all(Reporter):
        yield reporter.name + " *" * reporter.default, [reporter.description]


def _plugins(registry: Registry) -> Iterator[Entry]:
    for plugin in registry.plugins:
        state = "has faults" if plugin.errors else ""
        names = ", ".join(record.name for record in plugin.records)
        yield plugin.name, [f"{plugin.version or plugin.file} {state}", names, *plugin.errors]


def _defaults(params: Mapping[str, Any]) -> str:
    return " ".join(f"{name}={write_value(p.default)}" for name, p in as_params(params).items())


KINDS = {
    "methods": _methods,
    "problems": _problems,
    "metrics": _metrics,
    "suites": _suites,
    "formats": _formats,
    "plugins": _plugins,
}


def list_command(
    kind: Annotated[str | None, typer.Argument(metavar=f"[{'|'.join(KINDS)}]")] = None,
    plugins: o.Plugins = None,
) -> None:
    """Show what is installed. Name one kind to see its details and parameters."""
    if kind and kind not in KINDS:
        raise UsageError(f'cannot list "{kind}"; {suggestion(kind, KINDS)}')
    registry = Registry(plugins or ())
    width, starred = shutil.get_terminal_size().columns, False
    for title in [kind] if kind else KINDS:
        print(title.capitalize())
        entries = list(KINDS[title](registry))
        margin = max((len(name) for name, _ in entries), default=0) + 4
        for name, lines in entries:
            shown = [printable(line) for line in (lines if kind else lines[:1])]
            wrapped = [
                part for line in shown for part in textwrap.wrap(line, max(width - margin, 30))
            ]
            print(f"  {printable(name)}".ljust(margin) + f"\n{' ' * margin}".join(wrapped))
            starred |= name.endswith(" *")
        print()
    if starred:
        print("* used when none is named")
    for error in registry.errors:
        print(f"warning: {printable(error)}", file=sys.stderr)

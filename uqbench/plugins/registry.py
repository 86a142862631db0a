"""Finding plugins, and looking up what they registered."""

import sys
from collections.abc import Callable, Iterable
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import entry_points
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import pluggy

from uqbench.errors import UsageError, describe, suggestion
from uqbench.plugins import hookspecs
from uqbench.plugins.loading import load_file
from uqbench.plugins.records import Method, Metric, Problem, Record, Reporter, Suite

R = TypeVar("R", bound=Record)
HOOKS: dict[str, type[Record]] = {
    "uqbench_methods": Method,
    "uqbench_problems": Problem,
    "uqbench_metrics": Metric,
    "uqbench_reporters": Reporter,
    "uqbench_suites": Suite,
}
# Rows and columns that every table has already.
RESERVED: dict[type[Record], set[str]] = {
    Method: {"truth", "constant"},
    Metric: {
        *("problem", "method", "repeat", "status", "message", "device", "cached", "rank"),
        *("fit_seconds", "predict_seconds", "fitted_together", "kl_left_out", "finished"),
        *("tied_with_best", "ranked_by", "tuned", "too_narrow", "diagnostics"),
    },
    Reporter: {"csv"},
}


@dataclass
class Plugin:
    name: str
    version: str = ""
    file: Path | None = None
    records: list[Record] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


class Registry:
    """Installed plugins, then local plugin files.

    A fault in a plugin is kept in `Plugin.errors` and costs that plugin alone.
    """

    def __init__(self, files: Iterable[str | PathLike[str]] = ()) -> None:
        self.plugins: list[Plugin] = []
        self._records: dict[type[Record], dict[str, Any]] = {kind: {} for kind in HOOKS.values()}
        self._origins: dict[Record, Plugin] = {}
        self._manager = pluggy.PluginManager("uqbench")
        self._manager.add_hookspecs(hookspecs)
        # pluggy's own loader stops at one broken plugin and skips a repeated name silently.
        points = [(p.dist, p) for p in entry_points(group="uqbench") if p.dist]
        for dist, point in sorted(points, key=lambda p: (p[0].name != "uqbench", p[0].name)):
            self._add(Plugin(f"{dist.name}:{point.name}", dist.version), point.load)
        for path in dict.fromkeys(Path(file).expanduser().resolve() for file in files):
            if not path.is_file():
                raise UsageError(f"the plugin file {path} does not exist")
            self._add(Plugin(path.name, file=path), partial(load_file, path))

    def all(self, kind: type[R]) -> list[R]:
        return list(self._records[kind].values())

    def get(self, kind: type[R], name: str) -> R:
        known: dict[str, R] = self._records[kind]
        if name not in known:
            faults = "".join(f"\n{error}" for error in self.errors)
            noun = kind.__name__.lower()
            raise UsageError(f'there is no {noun} "{name}"; {suggestion(name, known)}{faults}')
        return known[name]

    def origin(self, record: Record) -> Plugin | None:
        return self._origins.get(record)

    @property
    def errors(self) -> list[str]:
        return [error for plugin in self.plugins for error in plugin.errors]

    def _add(self, plugin: Plugin, load: Callable[[], object]) -> None:
        self.plugins.append(plugin)
        try:
            with redirect_stdout(sys.stderr):  # standard output is for tables
                records = self._call_hooks(load())
        except (Exception, SystemExit) as error:
            reason = str(error) if isinstance(error, UsageError) else describe(error)
            plugin.errors.append(f"plugin {plugin.name} could not be loaded: {reason}")
            return
        for kind, record in records:
            known = self._records[kind]
            if record.name in known or record.name in RESERVED.get(kind, ()):
                owner = (
                    self._origins[known[record.name]].name if record.name in known else "uqbench"
                )
                plugin.errors.append(
                    f'plugin {plugin.name}: the {kind.__name__.lower()} name "{record.name}" '
                    f"is taken by {owner}"
                )
                continue
            known[record.name] = record
            self._origins[record] = plugin
            plugin.records.append(record)

    def _call_hooks(self, module: object) -> list[tuple[type[Record], Record]]:
        self._manager.register(module, name=str(len(self.plugins)))
        callers = self._manager.get_hookcallers(module)
        if not callers:
            raise UsageError("it has no function marked @uqbench.hookimpl")
        others = self._manager.get_plugins() - {module}
        found: list[tuple[type[Record], Record]] = []
        for name in (caller.name for caller in callers):
            if name not in HOOKS:
                raise UsageError(f'there is no hook "{name}"; {suggestion(name, HOOKS)}')
            kind = HOOKS[name]
            for records in self._manager.subset_hook_caller(name, others)():
                if not isinstance(records, list | tuple) or not all(
                    isinstance(record, kind) for record in records
                ):
                    raise UsageError(f"{name} must return a list of uqbench.{kind.__name__}")
                found += [(kind, record) for record in records]
        return found

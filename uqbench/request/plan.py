"""Resolving a request, so that every mistake in it is found before any fitting."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from uqbench.data.seeds import derive_seed
from uqbench.data.source import Source
from uqbench.data.trials import ProblemData
from uqbench.errors import UsageError, describe, suggestion
from uqbench.plugins.loading import load
from uqbench.plugins.params import resolve_params
from uqbench.plugins.records import Method, Metric, Problem, Reporter
from uqbench.plugins.registry import RESERVED, Registry
from uqbench.request.labels import parse_label, sweep, write_label
from uqbench.request.request import Request
from uqbench.tables.problem import table_problem

REPEATS, TABLE_REPEATS = 3, 5
MOST_CELLS = 200_000
R = TypeVar("R", Method, Problem)


@dataclass(frozen=True, eq=False)
class Entrant:
    """A method with its parameters set: one row of the tables."""

    label: str
    method: Method
    params: dict[str, Any]
    plugin_file: Path | None


@dataclass(frozen=True, eq=False)
class Plan:
    request: Request
    registry: Registry
    methods: Sequence[Entrant]
    problems: Sequence[ProblemData]
    seeds: dict[str, int]
    """For each problem, the seed that its data and its cells derive theirs from."""
    formats: Sequence[str]
    notes: list[str]


def make_plan(request: Request) -> Plan:
    registry = Registry(request.plugins)
    notes = list(registry.errors)
    formats = _formats(request, registry)
    rank_by = registry.get(Metric, request.rank_by) if request.rank_by else None
    methods = entrants(registry, request.methods or _installed_defaults(registry, notes))
    named = bool(request.problems) or request.data is not None
    wanted = request.problems if named else [p for p in registry.all(Problem) if p.default]
    chosen = _expand(registry, Problem, wanted)
    repeats = request.repeats or (REPEATS if request.data is None else TABLE_REPEATS)
    if (cells := len(methods) * max(len(chosen), 1) * repeats) > MOST_CELLS:
        raise UsageError(f"this run has {cells:,} cells; the limit is {MOST_CELLS:,}")

    problems, seeds = [], {}
    for label, (problem, params) in chosen.items():
        seeds[label] = derive_seed(request.seed, problem.name)
        try:
            source: Source = load(problem.build)(**params)
            problems.append(ProblemData.draw(label, source, repeats, seeds[label]))
        except Exception as error:
            reason = str(error) if isinstance(error, UsageError) else describe(error)
            raise UsageError(f"problem {label}: {reason}") from error
    if request.data is not None:
        label, source, summary = table_problem(request)
        label = f"{label} (data)" if label in seeds else label
        seeds[label] = derive_seed(request.seed, "data")  # renaming the file changes nothing
        problems.append(ProblemData.draw(label, source, repeats, seeds[label]))
        notes += summary

    methods, problems = _match_tasks(methods, problems, bool(request.methods), named)
    if rank_by and not any(problem.task in rank_by.tasks for problem in problems):
        raise UsageError(f"cannot rank by {rank_by.name}: it is a {rank_by.tasks[0]} metric")
    return Plan(request, registry, methods, problems, seeds, formats, notes)


def entrants(registry: Registry, wanted: Sequence[str | Method]) -> list[Entrant]:
    found = []
    for label, (method, params) in _expand(registry, Method, wanted).items():
        if missing := method.missing():
            raise UsageError(f"{method.name} {missing}")
        origin = registry.origin(method)
        found.append(Entrant(label, method, params, origin.file if origin else None))
    return found


def _expand(
    registry: Registry, kind: type[R], wanted: Sequence[str | R]
) -> dict[str, tuple[R, dict[str, Any]]]:
    """Each label's record and checked parameters, with sweeps spelt out."""
    found: dict[str, tuple[R, dict[str, Any]]] = {}
    for item in wanted:
        if isinstance(item, str):
            name, settings = parse_label(item)
            record = registry.get(kind, name)
        elif isinstance(item, kind):
            record, settings = item, {}
        else:
            raise UsageError(f"expected a name or a uqbench.{kind.__name__}, not {item!r}")
        if record.name in RESERVED.get(kind, ()):
            raise UsageError(f'the name "{record.name}" is kept for a reference row')
        for given in sweep(record.name, settings):
            label = write_label(record.name, given)
            params = resolve_params(record.name, record.params, given)
            if found.setdefault(label, (record, params))[0] is not record:
                raise UsageError(f'two {kind.__name__.lower()}s are both named "{label}"')
    return found


def _installed_defaults(registry: Registry, notes: list[str]) -> list[Method]:
    defaults = {method: method.missing() for method in registry.all(Method) if method.default}
    notes += [f"{m.name} was left out; it {lacks}" for m, lacks in defaults.items() if lacks]
    return [method for method, lacks in defaults.items() if not lacks]


def _match_tasks(
    methods: list[Entrant], problems: list[ProblemData], named_methods: bool, named_problems: bool
) -> tuple[list[Entrant], list[ProblemData]]:
    """Drop the defaults that have no partner; for anything that the user named, that is an error."""
    offered = {task for entrant in methods for task in entrant.method.tasks}
    posed = {problem.task for problem in problems}
    for entrant in methods:
        if named_methods and not posed & set(entrant.method.tasks):
            raise UsageError(
                f"{entrant.label} is a {entrant.method.tasks[0]} method, "
                f"and this run has only {' and '.join(posed)} problems"
            )
    for problem in problems:
        if named_problems and problem.task not in offered:
            raise UsageError(f"{problem.label} is a {problem.task} problem; no method here does that")
    return (
        [entrant for entrant in methods if posed & set(entrant.method.tasks)],
        [problem for problem in problems if problem.task in offered],
    )


def _formats(request: Request, registry: Registry) -> list[str]:
    known = {reporter.name: reporter for reporter in registry.all(Reporter)}
    for name in request.formats:
        if name != "csv" and name not in known:
            raise UsageError(f'there is no format "{name}"; {suggestion(name, ["csv", *known])}')
    names = request.formats or [name for name, reporter in known.items() if reporter.default]
    return [name for name in names if name != "csv"]

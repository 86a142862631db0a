"""Resolving a request, so that every mistake in it is found before any fitting."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from uqbench.data.dataset import Dataset, Task
from uqbench.data.seeds import derive_seed
from uqbench.data.source import Source, table_source, uci_source
from uqbench.data.trials import ProblemData
from uqbench.errors import UsageError, suggestion
from uqbench.plugins.records import Method, Metric, Problem, Reporter
from uqbench.plugins.registry import Registry
from uqbench.request.entrants import Entrant, blaming, build, choices, entrants
from uqbench.request.request import UCI_SPLITS, Request
from uqbench.request.suites import expand_suite
from uqbench.tables.reading import Reading, read_data, read_test_data

REPEATS, TABLE_REPEATS = 3, 5
LEVEL = 0.9
MOST_CELLS = 200_000
Defaults = Callable[[Registry], Sequence[Method]]
"""Picks the methods for a request that names none."""


@dataclass(frozen=True, eq=False)
class Contest:
    """A problem and the methods that meet on it."""

    data: ProblemData
    source: Source
    seed: int
    """What the problem's data and its cells derive their seeds from."""
    name: str
    given: dict[str, Any] = field(default_factory=dict)
    reading: Reading | None = None
    entrants: dict[str, Entrant] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Plan:
    asked: Request
    request: Request
    """With what a suite sets for the whole run."""
    registry: Registry
    contests: Sequence[Contest]
    formats: Sequence[str]
    notes: list[str]

    @property
    def level(self) -> float:
        return self.request.level or LEVEL

    @property
    def entrants(self) -> dict[str, Entrant]:
        return {label: e for contest in self.contests for label, e in contest.entrants.items()}


def _marked_default(registry: Registry) -> list[Method]:
    return [method for method in registry.all(Method) if method.default]


def make_plan(request: Request, defaults: Defaults = _marked_default) -> Plan:
    registry = Registry(request.plugins)
    notes, contests = list(registry.errors), dict[str, Contest]()
    formats = resolve_formats(request.formats, registry)
    blocks = expand_suite(request, registry)
    for block in blocks:
        methods = _methods(block, registry, defaults, notes)
        entered = list(entrants(registry, methods, block.tune, block.calibrate))
        met = list(_contests(block, registry, len(entered), contests, notes))
        _check_tasks(block, entered, met)
        for contest in met:
            contest.entrants.update(
                {e.label: e for e in entered if contest.data.task in e.method.tasks}
            )
    held = [contest for contest in contests.values() if contest.entrants]
    check_rank_by(blocks[0].rank_by, registry, {contest.data.task for contest in held})
    return Plan(request, blocks[0], registry, held, formats, list(dict.fromkeys(notes)))


def check_rank_by(name: str | None, registry: Registry, tasks: set[Task]) -> None:
    if name and not tasks & set((metric := registry.get(Metric, name)).tasks):
        raise UsageError(f"cannot rank by {name}: it is a {metric.tasks[0]} metric")


def resolve_formats(asked: Sequence[str], registry: Registry) -> list[str]:
    known = {reporter.name: reporter for reporter in registry.all(Reporter)}
    for name in asked:
        if name != "csv" and name not in known:
            raise UsageError(f'there is no format "{name}"; {suggestion(name, ["csv", *known])}')
    names = asked or [name for name, reporter in known.items() if reporter.default]
    return [name for name in names if name != "csv"]


def _methods(
    block: Request, registry: Registry, defaults: Defaults, notes: list[str]
) -> list[str | Method]:
    """Those named, and of the defaults or of "*" those that are installed."""
    if _are_named(block.methods):
        return list(block.methods)
    wanted = registry.all(Method) if block.methods else defaults(registry)
    offered = {method: method.missing() for method in wanted}
    notes += [f"{m.name} was left out; it {lacks}" for m, lacks in offered.items() if lacks]
    return [
        *(m for m, lacks in offered.items() if not lacks),
        *(m for m in block.methods if m != "*"),
    ]


def _contests(
    block: Request, registry: Registry, methods: int, known: dict[str, Contest], notes: list[str]
) -> Iterator[Contest]:
    """The block's contests, which are added to `known` unless an earlier block had them."""
    wanted = [problem for problem in block.problems if problem != "*"]
    if "*" in block.problems or (not wanted and block.data is None):
        wanted += [p for p in registry.all(Problem) if p.default or block.problems]
    chosen, seed = choices(registry, Problem, wanted), block.seed or 0
    repeats = block.repeats or REPEATS
    if (cells := methods * max(len(chosen), 1) * repeats) > MOST_CELLS:
        raise UsageError(f"this run has {cells:,} cells; the limit is {MOST_CELLS:,}")
    for choice in chosen:
        if choice.label not in known:
            source, own = build(choice), derive_seed(seed, choice.record.name)
            with blaming(choice.label):
                data = ProblemData.draw(choice.label, source, repeats, own)
            known[choice.label] = Contest(data, source, own, choice.record.name, choice.given)
        yield known[choice.label]
    for reading in read_data(block) if block.data is not None else ():
        notes.append(reading.summary())
        source = _table_source(block, reading, notes)
        repeats = block.repeats or (UCI_SPLITS if block.split == "uci" else TABLE_REPEATS)
        own, label = derive_seed(seed, "data"), reading.target.name  # names change no result
        data = ProblemData.draw(label, source, repeats, own)
        while label in known and known[label].data.trials.digests != data.trials.digests:
            label += f" ({reading.source})"
        yield known.setdefault(
            label, Contest(replace(data, label=label), source, own, label, reading=reading)
        )


def _table_source(block: Request, reading: Reading, notes: list[str]) -> Source:
    data = reading.data
    if block.test_data is not None:
        test = read_test_data(block.test_data, block, reading)
        notes.append(test.summary())
        both = np.vstack([data.replicates.x, test.data.replicates.x])
        if shared := len(both) - len(Dataset(both, np.zeros(len(both))).replicates):
            notes.append(f"{shared:,} of the test inputs are training inputs too.")
        source = table_source(data, test.data)
    elif block.split == "uci":
        source = uci_source(data)
        if len(data.replicates) < len(data):
            notes.append("The UCI splits go by row, so equal inputs fall on both sides.")
    else:
        source = table_source(data)
    return replace(source, input_names=reading.schema.features, target_name=reading.target.name)


def _check_tasks(block: Request, entered: Sequence[Entrant], contests: Sequence[Contest]) -> None:
    """Defaults without a partner drop out; for anything that the user named, that is an error."""
    offered = {task for entrant in entered for task in entrant.method.tasks}
    posed = {contest.data.task for contest in contests}
    if block.suite is not None and offered & posed:
        return
    for entrant in entered:
        if _are_named(block.methods) and posed.isdisjoint(entrant.method.tasks):
            raise UsageError(
                f"{entrant.label} is a {entrant.method.tasks[0]} method, "
                f"and this run has only {' and '.join(posed)} problems"
            )
    for contest in contests:
        if (contest.reading or _are_named(block.problems)) and contest.data.task not in offered:
            raise UsageError(
                f"{contest.data.label} is a {contest.data.task} problem; no method here is"
            )


def _are_named(wanted: Sequence[object]) -> bool:
    return bool(wanted) and "*" not in wanted

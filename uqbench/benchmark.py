"""`uqbench.run`: request → cells → evaluate → scores → ranking → reporters."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from uqbench.data.seeds import derive_seed
from uqbench.errors import UsageError, suggestion
from uqbench.execution.evaluate import Evaluator
from uqbench.execution.job import Job
from uqbench.plugins.records import Cell, Metric, Reporter
from uqbench.request.plan import Plan, make_plan
from uqbench.request.request import Request
from uqbench.results.folder import RunFolder
from uqbench.results.manifest import describe_run
from uqbench.results.results import Results, tabulate
from uqbench.scoring.scores import Scorer


def run(**options: Any) -> Results:
    """Rank methods on problems or on your own data.

    >>> uqbench.run(methods=["gpr", "ensemble[members=10]"], problems=["cubic"]).ranking
    >>> uqbench.run(data=frame, target="strength", out="my-run")
    >>> uqbench.run(data=(x, y))

    The options are the fields of `uqbench.Request`. Files are written only if `out` is given.
    """
    for name in options.keys() - (known := Request.__dataclass_fields__):
        raise UsageError(f'run has no option "{name}"; {suggestion(name, known)}')
    plan = make_plan(Request(**options))
    request, metrics = plan.request, plan.registry.all(Metric)
    with Evaluator(
        jobs=request.jobs, timeout=request.timeout, cache=request.cache, progress=request.progress
    ) as evaluator:
        devices = {
            m.label: evaluator.device_for(m.method, request.device, m.plugin_file)
            for m in plan.methods
        }
        manifest, folder = describe_run(plan, devices), None
        if request.out:
            path = None if request.out is True else Path(request.out).expanduser()
            folder = RunFolder(path, manifest, plan.formats)
            evaluator.log_to(folder.log)
        scorers = {p.label: Scorer(p, metrics, request.level) for p in plan.problems}
        places, jobs = zip(*_cells(plan, devices), strict=True)
        cells: list[dict[str, Any]] = [{}] * len(jobs)
        for position, outcome in evaluator.evaluate(jobs, folder.predictions if folder else None):
            place = places[position]
            scorers[place.problem].add(place.method, place.repeat, outcome)
            facts = ("status", "message", "cached", "key")
            cells[position] = vars(place) | {name: getattr(outcome, name) for name in facts}

    labels = {
        problem.task: [m.label for m in plan.methods if problem.task in m.method.tasks]
        for problem in plan.problems
    }
    results = Results(
        **tabulate(list(scorers.values()), labels, metrics, request.rank_by),
        level=request.level,
        notes=plan.notes,
        manifest=manifest,
        reporters={reporter.name: reporter for reporter in plan.registry.all(Reporter)},
        folder=folder.path if folder else None,
    )
    if folder:
        folder.write(results, cells)
    return results


@dataclass(frozen=True)
class _Place:
    problem: str
    method: str
    repeat: int


def _cells(plan: Plan, devices: dict[str, str]) -> Iterator[tuple[_Place, Job]]:
    for problem in plan.problems:
        for entrant in (m for m in plan.methods if problem.task in m.method.tasks):
            for repeat, trial in enumerate(problem.trials):
                # A sweep's rows share their seeds, so that they differ by their settings alone.
                seed = derive_seed(plan.seeds[problem.label], entrant.method.name, repeat)
                cell = Cell(trial.train, entrant.params, seed, devices[entrant.label])
                job = Job(entrant.method, cell, trial.test.replicates.x, entrant.plugin_file)
                yield _Place(problem.label, entrant.label, repeat), job

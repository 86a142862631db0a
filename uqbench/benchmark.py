"""`uqbench.run`: request → cells → evaluate → scores → ranking → reporters."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from uqbench.data.seeds import derive_seed
from uqbench.execution.evaluate import Evaluator
from uqbench.execution.job import Outcome
from uqbench.plugins.records import Metric
from uqbench.procedures.drive import Procedure, drive
from uqbench.procedures.fitter import Fitter
from uqbench.request.plan import Plan, make_plan
from uqbench.request.request import Request
from uqbench.results.folder import RunFolder
from uqbench.results.manifest import describe_run
from uqbench.results.results import Results, assemble
from uqbench.scoring.scores import PICTURE, Scorer

Place = tuple[str, str, int]
"""Problem, method and repeat."""


def run(suite: str | PathLike[str] | None = None, **options: Any) -> Results:
    """Rank methods on problems or on your own data.

    >>> uqbench.run(methods=["gpr", "ensemble[members=10]"], problems=["cubic"]).ranking
    >>> uqbench.run(data=frame, target="strength", out="my-run")
    >>> uqbench.run(data=(x, y))

    The options are the fields of `uqbench.Request`. Files are written only if `out` is given.
    """
    plan = make_plan(Request.of(suite=suite, **options))
    with session(plan) as (evaluator, devices):
        return run_plan(plan, evaluator, devices)


@contextmanager
def session(plan: Plan) -> Iterator[tuple[Evaluator, dict[str, str]]]:
    """The workers for a plan, and the device that each entrant will really use."""
    request = plan.request
    with Evaluator(
        jobs=request.jobs, timeout=request.timeout, cache=request.cache, progress=request.progress
    ) as evaluator:
        yield (
            evaluator,
            {
                label: evaluator.device_for(entrant.method, request.device, entrant.plugin_file)
                for label, entrant in plan.entrants.items()
            },
        )


def claim_folder(plan: Plan, manifest: dict[str, Any], evaluator: Evaluator) -> RunFolder | None:
    if not (out := plan.request.out):
        return None
    folder = RunFolder.claim(
        None if out is True else Path(out).expanduser(), manifest, plan.formats
    )
    evaluator.attach(folder.log, folder.predictions)
    return folder


def run_plan(plan: Plan, evaluator: Evaluator, devices: dict[str, str]) -> Results:
    manifest = describe_run(plan, devices)
    folder = claim_folder(plan, manifest, evaluator)
    manifest = folder.manifest if folder else manifest
    scorers = {
        c.data.label: Scorer(c.data, list(c.entrants), plan.registry.all(Metric), plan.level)
        for c in plan.contests
    }
    places, procedures = zip(*_procedures(plan, devices), strict=True)
    for position, outcome in drive(evaluator, procedures):
        problem, method, repeat = places[position]
        if folder:
            folder.predictions.put(outcome)
        scorers[problem].add(method, repeat, outcome)
    results = assemble(
        list(scorers.values()), plan.registry, manifest, folder.path if folder else None
    )
    if folder:
        folder.write_run(list(scorers.values()))
        folder.write_reports(results)
    return results


def _procedures(plan: Plan, devices: dict[str, str]) -> Iterator[tuple[Place, Procedure[Outcome]]]:
    for contest in plan.contests:
        problem = contest.data
        for repeat, trial in enumerate(problem.trials):
            fit = Fitter(derive_seed(contest.seed, "fit", repeat), plan.level, devices)
            # Pictures show the first repeat. Repeats on the same data stay equal, to share a fit.
            drawn = (
                {PICTURE: problem.grid} if trial is problem.trials[0] and len(problem.grid) else {}
            )
            for label, entrant in contest.entrants.items():
                procedure = fit(entrant, trial.train, trial.test.replicates.x, drawn)
                yield (problem.label, label, repeat), procedure

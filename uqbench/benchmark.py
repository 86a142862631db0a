"""`uqbench.run`: request → cells → evaluate → scores → ranking → reporters."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from uqbench.data.seeds import derive_seed
from uqbench.data.trials import ProblemData, Trial
from uqbench.execution.evaluate import LARGEST_BATCH, Evaluator
from uqbench.execution.job import Outcome
from uqbench.plugins.records import Metric
from uqbench.procedures.drive import Procedure, drive_waves
from uqbench.procedures.fitter import Fitter
from uqbench.request.entrants import Entrant
from uqbench.request.plan import Plan, make_plan
from uqbench.request.request import Request
from uqbench.results.folder import RunFolder
from uqbench.results.manifest import describe_run
from uqbench.results.results import Results, assemble
from uqbench.scoring.scores import PICTURE, Scorer

WAVE_CELLS, WAVE_VALUES = 1000, 100_000_000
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
        jobs=request.jobs,
        scheduler=request.scheduler,
        timeout=request.timeout,
        cache=request.cache,
        progress=request.progress,
    ) as evaluator:
        yield evaluator, {label: _device(plan, label, evaluator) for label in plan.entrants}


def _device(plan: Plan, label: str, evaluator: Evaluator) -> str:
    """One for all of an entrant's fits, so that its times compare across problems."""
    entrant = plan.entrants[label]
    repeats = [contest.data.trials for contest in plan.contests if label in contest.entrants]
    fits = [each for trials in repeats for each in [trials[0].train] * len(trials)]
    return evaluator.device_for(
        entrant.method, plan.request.device, entrant.params, fits, entrant.plugin_file
    )


def claim_folder(plan: Plan, manifest: dict[str, Any], evaluator: Evaluator) -> RunFolder | None:
    if not (out := plan.request.out):
        return None
    folder = RunFolder.claim(
        None if out is True else Path(out).expanduser(), manifest, plan.formats
    )
    # Even with --no-cache, an interrupted run goes on from what it had finished.
    evaluator.attach(
        folder.log, folder.predictions if plan.request.cache or not folder.finished else None
    )
    return folder


def run_plan(plan: Plan, evaluator: Evaluator, devices: dict[str, str]) -> Results:
    manifest = describe_run(plan, devices)
    folder = claim_folder(plan, manifest, evaluator)
    manifest = folder.manifest if folder else manifest
    scorers = {
        c.data.label: Scorer(c.data, list(c.entrants), plan.registry.all(Metric), plan.level)
        for c in plan.contests
    }
    total = sum(len(contest.entrants) * len(contest.data.trials) for contest in plan.contests)
    for (problem, method, repeat), outcome in drive_waves(evaluator, _waves(plan, devices), total):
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


def _waves(plan: Plan, devices: dict[str, str]) -> Iterator[dict[Place, Procedure[Outcome]]]:
    """The cells, a bounded number and amount of data at a time, with batch-mates side by side."""
    wave: dict[Place, Procedure[Outcome]] = {}
    held = 0
    for contest in plan.contests:
        problem = contest.data
        size = max(problem.trials[0].train.x.size, WAVE_VALUES // 50)
        step = max(1, min(LARGEST_BATCH, WAVE_VALUES // size))
        for start in range(0, len(problem.trials), step):
            repeats = range(start, min(start + step, len(problem.trials)))
            fitters = [
                Fitter(derive_seed(contest.seed, "fit", r), plan.level, devices) for r in repeats
            ]
            trials = [problem.trials[repeat] for repeat in repeats]
            for label, entrant in contest.entrants.items():
                for repeat, fit, trial in zip(repeats, fitters, trials, strict=True):
                    wave[problem.label, label, repeat] = _cell(fit, entrant, problem, trial)
                if len(wave) >= WAVE_CELLS:
                    yield wave
                    wave, held = {}, 0
            if (held := held + size * len(trials)) >= WAVE_VALUES:
                yield wave
                wave, held = {}, 0
    yield wave


def _cell(fit: Fitter, entrant: Entrant, problem: ProblemData, trial: Trial) -> Procedure[Outcome]:
    # Pictures show the first repeat. Repeats on the same data stay equal, so that they share a fit.
    drawn = {PICTURE: problem.grid} if trial is problem.trials[0] and len(problem.grid) else {}
    return (yield from fit(entrant, trial.train, trial.test.replicates.x, drawn))

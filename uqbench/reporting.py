"""`uqbench.report`: a finished run scored, ranked and drawn again, with no refit."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from uqbench.errors import UsageError, describe
from uqbench.plugins.records import Metric
from uqbench.plugins.registry import Registry
from uqbench.request.plan import check_rank_by, resolve_formats
from uqbench.request.request import Request
from uqbench.results.folder import RunFolder
from uqbench.results.results import Results, assemble
from uqbench.results.stored import load_cells, load_problem
from uqbench.scoring.scores import Scorer


def report(
    folder: str | PathLike[str],
    *,
    rank_by: str | None = None,
    level: float | None = None,
    plugins: Sequence[str | PathLike[str]] = (),
    formats: Sequence[str] = (),
    write: bool = True,
) -> Results:
    """Needs no cache and no framework. Options that are not given are the run's own."""
    asked = Request(rank_by=rank_by, level=level, plugins=plugins, formats=formats)
    run, registry = RunFolder.open(Path(folder).expanduser()), Registry(asked.plugins)
    if "study" in run.manifest:
        raise UsageError(f"{run.path} holds a study; run its command again with --out to redraw it")
    if not run.finished:
        raise UsageError(f"the run in {run.path} did not finish; run its command again with --out")
    manifest = run.manifest
    check_rank_by(rank_by, registry, {problem["task"] for problem in manifest["problems"].values()})
    manifest["scoring"] = {
        key: getattr(asked, key) or manifest["request"][key] for key in ("rank_by", "level")
    }
    if write:
        run.add_formats(resolve_formats(asked.formats, registry))
    scorers, metrics = {}, registry.all(Metric)
    try:
        for number, (label, facts) in enumerate(manifest["problems"].items()):
            problem = load_problem(run.path, number, label, facts)
            scorers[label] = Scorer(
                problem, facts["methods"], metrics, manifest["scoring"]["level"]
            )
        for label, method, repeat, outcome in load_cells(run.path):
            if outcome.status == "ok":
                if not (stored := run.predictions.get(outcome.key)):
                    raise ValueError(f"the prediction of {method} on {label} is missing or damaged")
                outcome = replace(outcome, prediction=stored.prediction, extras=stored.extras)
            scorers[label].add(method, repeat, outcome)
    except Exception as error:
        raise UsageError(f"{run.path} cannot be read whole: {describe(error)}") from error
    results = assemble(list(scorers.values()), registry, manifest, run.path)
    if write:
        run.write_reports(results)
    return results

"""`uqbench.study`: any study, for any methods, through `evaluate`."""

import hashlib
import shlex
from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import cloudpickle
import pandas as pd

from uqbench.benchmark import claim_folder, session
from uqbench.data.seeds import derive_seed
from uqbench.errors import Skip, UsageError, suggestion
from uqbench.plugins.params import resolve_params
from uqbench.plugins.records import Method, Reporter
from uqbench.procedures.drive import Procedure, drive_in_order
from uqbench.procedures.fitter import Fitter
from uqbench.request.entrants import blaming
from uqbench.request.labels import parse_label, write_label
from uqbench.request.plan import Plan, make_plan
from uqbench.request.request import Request
from uqbench.results.manifest import describe_run
from uqbench.studies import _active, _budget, _fidelity, _ood, _propagate, _sensitivity
from uqbench.studies.record import Row, Setting, Study, Unfinished
from uqbench.studies.results import StudyResults, rank_entries

STUDIES = {
    m.STUDY.name: m.STUDY for m in (_ood, _active, _fidelity, _sensitivity, _propagate, _budget)
}
TABLES = ("low_data", "other", "at")  # options that may name a file
FLAGS = (*TABLES, "input_sd")  # options that the command takes as flags


def study(name: str, /, **options: Any) -> StudyResults:
    """Run a study: ood, active, fidelity, sensitivity, propagate or budget.

    It takes the options of `run` and its own, which may also be written as `name[key=value]`.
    """
    name, given = parse_label(name)
    if name not in STUDIES:
        raise UsageError(f'there is no study "{name}"; {suggestion(name, STUDIES)}')
    design = STUDIES[name]
    own = {
        key: options.pop(key) for key in list(options) if key not in Request.__dataclass_fields__
    }
    given |= {key: value for key, value in own.items() if value is not None}
    settings, plan = resolve_params(name, design.options, given), _plan(design, Request(**options))
    prepared = {}
    for contest in plan.contests:
        with blaming(contest.data.label):
            if contest.data.task not in design.tasks:
                raise UsageError(f"the {name} study is for regression")
            prepared[contest] = design.prepare(plan, contest, settings)

    with session(plan) as (evaluator, devices):
        manifest = describe_run(plan, devices)
        manifest["study"] = {"name": name, **_identity(settings)}
        manifest["command"] = _command(name, given, manifest["command"])
        folder = claim_folder(plan, manifest, evaluator)
        procedures = []
        for contest in plan.contests:
            for repeat in range(len(contest.data.trials)):
                fitter = Fitter(derive_seed(contest.seed, "fit", repeat), plan.level, devices)
                for entrant in contest.entrants.values():
                    setting = Setting(contest, entrant, repeat, settings, fitter, prepared[contest])
                    procedures.append(_rows(design, setting))
        rows = [row for part in drive_in_order(evaluator, procedures) for row in part]
    ranking = []
    for problem in (contest.data for contest in plan.contests):
        ranking += rank_entries(design, problem, [r for r in rows if r["problem"] == problem.label])
    results = StudyResults(
        manifest=folder.manifest if folder else manifest,
        reporters={r.name: r for r in plan.registry.all(Reporter) if r.studies},
        folder=folder.path if folder else None,
        study=pd.DataFrame(rows),
        ranking=pd.DataFrame(ranking, dtype=object).infer_objects().astype({"rank": "Int64"}),
        design=design,
    )
    if folder:
        folder.write_reports(results)
    return results


def _plan(design: Study, request: Request) -> Plan:
    if request.suite or request.rank_by:
        raise UsageError("a study takes no suite and no --rank-by; it has a score of its own")
    problems = request.problems or (design.problems if request.data is None else ())
    plan = make_plan(
        replace(request, problems=problems),
        defaults=lambda registry: [registry.get(Method, name) for name in design.methods],
    )
    formats = [name for name in plan.formats if plan.registry.get(Reporter, name).studies]
    for name in set(request.formats) & set(plan.formats) - set(formats):
        raise UsageError(f"the {name} format cannot show a study")
    return replace(plan, asked=request, formats=formats)


def _rows(design: Study, setting: Setting) -> Procedure[list[Row]]:
    status, message, found = "ok", "", list[Row]([{}])
    try:
        found = yield from design.conduct(setting)
    except Skip as reason:
        status, message = "skipped", str(reason)
    except Unfinished as stop:
        status, message = stop.outcome.status, stop.outcome.message
    facts = {
        "problem": setting.contest.data.label,
        "method": setting.entrant.label,
        "repeat": setting.repeat,
        "status": status,
        "message": message,
        "device": setting.fitter.devices[setting.entrant.label],
        "cached": all(outcome.cached for outcome in setting.outcomes),
    }
    return [facts | row for row in found]


def _identity(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The study's options as JSON, with a digest in place of any table."""

    def plain(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return list(map(plain, value))
        is_plain = isinstance(value, int | float | str | None)
        return value if is_plain else _digest(cloudpickle.dumps(value))

    identity = {}
    for key, value in settings.items():
        is_file = key in TABLES and isinstance(value, str | PathLike) and Path(value).is_file()
        identity[key] = _digest(Path(value).read_bytes()) if is_file else plain(value)
    return identity


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _command(name: str, given: Mapping[str, Any], run: str | None) -> str | None:
    if run is None or not all(
        isinstance(v, str | int | float | list | PathLike) for v in given.values()
    ):
        return None
    label = write_label(name, {key: value for key, value in given.items() if key not in FLAGS})
    flags = [
        word
        for key in FLAGS
        if key in given
        for word in (f"--{key.replace('_', '-')}", str(given[key]))
    ]
    return shlex.join(["uqbench", "study", label, *flags]) + run.removeprefix("uqbench run")

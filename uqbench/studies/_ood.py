"""Does uncertainty grow away from the training data, and is its split into parts right?"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import scipy

from uqbench.arrays import Floats
from uqbench.data.dataset import TASKS, Dataset
from uqbench.data.seeds import derive_rng
from uqbench.data.source import split_by_input
from uqbench.data.trials import Trial
from uqbench.errors import Skip, UsageError
from uqbench.plugins.params import Param
from uqbench.plugins.records import Problem
from uqbench.predictions.classification import ClassProbabilities
from uqbench.predictions.regression import Distribution, Normal
from uqbench.procedures.drive import Procedure, together
from uqbench.request.entrants import build, choices
from uqbench.request.plan import Contest, Plan
from uqbench.scoring import metrics
from uqbench.scoring.case import Case
from uqbench.studies.record import Chart, Row, Setting, Study, mean_of, needed
from uqbench.studies.variables import schema_of
from uqbench.tables.names import find
from uqbench.tables.reading import load_companion

GAP, EDGE = (0.3, 0.5), 0.8  # quantiles of the input that is cut
FEWEST_LEVELS, MOST_OTHER = 5, 500
STRANGE = ("gap", "edge", "other data")
SDS = {"sd": "var", "aleatoric_sd": "aleatoric_var", "epistemic_sd": "epistemic_var"}


def prepare(plan: Plan, contest: Contest, options: Mapping[str, Any]) -> tuple[int, Floats]:
    return _input_to_cut(contest, options["along"]), _other_inputs(plan, contest, options["other"])


def _input_to_cut(contest: Contest, named: str | None) -> int:
    """By default, the one with the most values."""
    data, names = contest.data, contest.data.input_names
    levels = [len(np.unique(column)) for column in data.trials[0].train.replicates.x.T]
    along = names.index(find(named, names, data.label)) if named else int(np.argmax(levels))
    if levels[along] < FEWEST_LEVELS:
        raise UsageError(
            f"{names[along]} has {levels[along]} values, too few to cut a gap and an edge from"
        )
    return along


def _other_inputs(plan: Plan, contest: Contest, other: Any) -> Floats:
    """From the table or the problem named; else the problem's own choice, or else iris."""
    names, rng = contest.data.input_names, derive_rng(contest.seed, "other")
    if other is None and contest.source.other_inputs:
        return contest.source.other_inputs(MOST_OTHER, rng)
    if other is not None and not _names_a_problem(other):
        return schema_of(contest).encode_all(load_companion(other, plan.request, names))
    label = other or ("shubert" if contest.name == "iris" else "iris")
    source = build(choices(plan.registry, Problem, [label])[0])
    theirs = rng.permutation(source.split(rng).train.replicates.x)[:MOST_OTHER]
    return theirs[:, np.arange(len(names)) % theirs.shape[1]]  # columns repeated or cut to fit


def _names_a_problem(other: object) -> bool:
    """A file's name ends in an extension."""
    return isinstance(other, str) and not Path(other).suffix[1:].isalpha()


def conduct(setting: Setting) -> Procedure[list[Row]]:
    along, other = setting.prepared
    train, tests = _cut(setting.trial, along)
    points = {name: test.replicates.x for name, test in tests.items()}
    points |= {"other data": other, "whole domain": setting.trial.test.replicates.x}
    quarter = split_by_input(train, 0.75, setting.rng("quarter")).train
    full, [early] = yield from together(
        setting.fit(train, *points.values()), setting.fit(quarter, points["ordinary"])
    )

    predictions, level = dict(zip(points, full, strict=True)), setting.fitter.level
    signal, ordinary = _uncertainty(predictions["ordinary"], level)
    rows = []
    for name, prediction in predictions.items():
        row: Row = {"region": name, "uncertainty": signal}
        if name in STRANGE:
            row["auroc"] = auroc(ordinary, _uncertainty(prediction, level)[1])
        if name in tests:
            row |= _against_test(setting, prediction, tests[name])
        rows.append(row | {sd: _rms(getattr(prediction, var, None)) for sd, var in SDS.items()})
    if (before := _rms(early.epistemic_var)) > 0:
        rows[0]["shrinkage"] = rows[0]["epistemic_sd"] / before
    return rows


def _cut(trial: Trial, along: int) -> tuple[Dataset, dict[str, Dataset]]:
    """The training data without its gap and edge, and the test data of each region."""
    train, test = trial.train, trial.test
    low, high, edge = np.quantile(np.unique(train.x[:, along]), [*GAP, EDGE])
    both = Dataset(np.r_[test.x, train.x], np.r_[test.y, train.y], train.classes)
    cut = both.x[:, along]
    region = np.select([cut > edge, (low <= cut) & (cut <= high)], ["edge", "gap"], "ordinary")
    # Rows of the training split that are cut away are as new to the model as the test rows.
    trained = (np.arange(len(both)) >= len(test)) & (region == "ordinary")
    if "ordinary" not in region[~trained]:
        raise Skip("no test input lies in the part of the domain that is trained on")
    tests = {name: both.take(~trained & (region == name)) for name in ("ordinary", "gap", "edge")}
    return train.take(trained[len(test) :]), tests


def auroc(ordinary: Floats, strange: Floats) -> float:
    """The chance that a strange point is the more uncertain of a pair; a tie counts half."""
    scale = max(np.abs(ordinary).max(), 1e-300)  # rounding must not rank equal uncertainties
    ordinary, strange = np.sort((ordinary / scale).round(10)), (strange / scale).round(10)
    below = np.searchsorted(ordinary, strange, "left") + np.searchsorted(ordinary, strange, "right")
    return float(below.mean() / (2 * len(ordinary)))


def _uncertainty(prediction: Any, level: float) -> tuple[str, Floats]:
    """The method's best sign of the unfamiliar, and its name."""
    if prediction.epistemic_var is not None:
        return "epistemic", prediction.epistemic_var
    if isinstance(prediction, ClassProbabilities):
        return "entropy", scipy.special.entr(prediction.probabilities).sum(axis=1)
    if prediction.var is not None:
        return "total", prediction.var
    return "interval width", np.ptp(needed(prediction.interval(level), "interval"), axis=0)


def _against_test(setting: Setting, prediction: Any, test: Dataset) -> Row:
    case = Case(prediction, test.y, test.replicates, level=setting.fitter.level)
    if test.classes:
        return {"accuracy": metrics.accuracy(case)}
    row: Row = {"coverage": metrics.coverage(case)}
    truth = setting.truth_at(test.replicates.x)
    return row if truth is None else row | _against_truth(prediction, truth, case.level)


def _against_truth(prediction: Distribution, truth: Any, level: float) -> Row:
    row = {}
    if prediction.aleatoric_var is not None and (noisy := truth.var > 0).any():
        with np.errstate(divide="ignore"):
            log_ratio = np.log(prediction.aleatoric_var[noisy] / truth.var[noisy])
        row["noise_error"] = np.abs(log_ratio).mean() / 2
    if prediction.epistemic_var is not None and prediction.mean is not None:
        upper = Normal(0 * prediction.mean, prediction.epistemic_var).quantile((1 + level) / 2)
        row["mean_coverage"] = np.mean(np.abs(truth.mean - prediction.mean) <= upper)
    return row


def _rms(var: Floats | None) -> float:
    return np.nan if var is None else float(np.sqrt(var.mean()))


def summarise(rows: Sequence[Row]) -> dict[str, float]:
    by = {row["region"]: [row] for row in rows}
    return {
        "auroc": mean_of(rows, "auroc"),
        **{f"auroc_{name.split()[0]}": mean_of(by[name], "auroc") for name in STRANGE},
        **{f"coverage_{name}": mean_of(by[name], "coverage") for name in ("gap", "edge")},
        **{
            name: mean_of(by["ordinary"], name)
            for name in ("noise_error", "mean_coverage", "shrinkage")
        },
        "domain_sd": mean_of(by["whole domain"], "sd"),
    }


STUDY = Study(
    name="ood",
    question="Does a method know when it is far from its training data?",
    conduct=conduct,
    prepare=prepare,
    summarise=summarise,
    tasks=TASKS,
    problems=("cubic", "ishigami", "herbie"),
    options={"along": Param(None, str), "other": Param(None, object)},
    columns={
        "auroc": (
            "higher",
            "How well uncertainty tells new points from ordinary ones: the mean of the next three",
        ),
        "auroc_gap": ("higher", "For a gap inside the domain; 0.5 is chance"),
        "auroc_edge": ("higher", "Beyond the edge of the training data"),
        "auroc_other": ("higher", "For another data set's inputs"),
        "coverage_gap": ("nearer the level", "Coverage of observations in the gap"),
        "coverage_edge": ("nearer the level", "Coverage of observations beyond the edge"),
        "noise_error": ("lower", "Mean |ln(aleatoric sd / true sd)| at ordinary points"),
        "mean_coverage": (
            "nearer the level",
            "How often the epistemic interval holds the true mean there",
        ),
        "shrinkage": ("lower", "Epistemic sd with all the data over that with a quarter"),
        "domain_sd": ("", "Root mean predicted variance across the whole domain"),
    },
    charts=(
        Chart(
            "region",
            "auroc",
            caption="0.5 is chance, and 1 tells every new point from the ordinary.",
        ),
        Chart("region", "coverage"),
        Chart("region", "epistemic_sd", log=True),
    ),
)

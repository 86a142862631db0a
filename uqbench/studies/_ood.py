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
MOST_OTHER = 500


def prepare(plan: Plan, contest: Contest, options: Mapping[str, Any]) -> tuple[int, Floats]:
    """The input to cut along, by default that with the most values; and another data
    set's inputs."""
    x, names, other = (
        contest.data.trials[0].train.replicates.x,
        contest.data.input_names,
        options["other"],
    )
    levels = [len(np.unique(column)) for column in x.T]
    along = (
        names.index(find(options["along"], names, contest.data.label))
        if options["along"]
        else int(np.argmax(levels))
    )
    if levels[along] < 5:
        raise UsageError(
            f"{names[along]} has {levels[along]} values, too few to cut a gap and an edge from"
        )
    rng = derive_rng(contest.seed, "other")
    if other is None and contest.source.other_inputs:
        return along, contest.source.other_inputs(MOST_OTHER, rng)
    if other is not None and not (isinstance(other, str) and not Path(other).suffix[1:].isalpha()):
        return along, schema_of(contest).encode_all(load_companion(other, plan.request, names))
    choice = choices(
        plan.registry, Problem, [other or ("shubert" if contest.name == "iris" else "iris")]
    )[0]
    theirs = rng.permutation(build(choice).split(rng).train.replicates.x)[:MOST_OTHER]
    return along, theirs[:, np.arange(len(names)) % theirs.shape[1]]


def conduct(setting: Setting) -> Procedure[list[Row]]:
    (along, other), trial = setting.prepared, setting.trial
    low, high, edge = np.quantile(np.unique(trial.train.x[:, along]), [*GAP, EDGE])

    def region_of(data: Dataset) -> Any:
        cut = data.x[:, along]
        return np.select([cut > edge, (low <= cut) & (cut <= high)], ["edge", "gap"], "ordinary")

    # Rows of the training split that were cut away are as new to the model as the test rows.
    train = trial.train.take(region_of(trial.train) == "ordinary")
    parts = (trial.test.x, trial.train.x), (trial.test.y, trial.train.y)
    everything = Dataset(np.concatenate(parts[0]), np.concatenate(parts[1]), train.classes)
    regions = np.r_[region_of(trial.test), np.char.replace(region_of(trial.train), "ordinary", "")]
    if "ordinary" not in regions:
        raise Skip("no test input lies in the part of the domain that is trained on")
    tests = {name: everything.take(regions == name) for name in ("ordinary", "gap", "edge")}
    points = {name: test.replicates.x for name, test in tests.items()}
    points |= {"other data": other, "whole domain": trial.test.replicates.x}
    quarter = split_by_input(train, 0.75, setting.rng("quarter")).train
    full, [early] = yield from together(
        setting.fit(train, *points.values()), setting.fit(quarter, points["ordinary"])
    )

    predictions, level = dict(zip(points, full, strict=True)), setting.fitter.level
    signal, ordinary = _uncertainty(predictions["ordinary"], level)
    rows = []
    for name, prediction in predictions.items():
        row: Row = {"region": name, "uncertainty": signal}
        if name in ("gap", "edge", "other data"):
            row["auroc"] = auroc(ordinary, _uncertainty(prediction, level)[1])
        if test := tests.get(name):
            case = Case(prediction, test.y, test.replicates, level=level)
            row |= (
                {"accuracy": metrics.accuracy(case)}
                if test.classes
                else {"coverage": metrics.coverage(case)}
            )
            if (source := setting.contest.source).truth and isinstance(prediction, Distribution):
                row |= _against_truth(prediction, source.truth(points[name]), level)
        for column, part in (
            ("sd", "var"),
            ("aleatoric_sd", "aleatoric_var"),
            ("epistemic_sd", "epistemic_var"),
        ):
            row[column] = _rms(getattr(prediction, part, None))
        rows.append(row)
    if (before := _rms(early.epistemic_var)) > 0:
        rows[0]["shrinkage"] = rows[0]["epistemic_sd"] / before
    return rows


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


def _against_truth(prediction: Distribution, truth: Any, level: float) -> Row:
    row = {}
    if prediction.aleatoric_var is not None and (noisy := truth.var > 0).any():
        with np.errstate(divide="ignore"):
            row["noise_error"] = (
                np.abs(np.log(prediction.aleatoric_var[noisy] / truth.var[noisy])).mean() / 2
            )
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
        **{
            f"auroc_{name.split()[0]}": mean_of(by[name], "auroc")
            for name in ("gap", "edge", "other data")
        },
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

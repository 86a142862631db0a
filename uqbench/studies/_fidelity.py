"""The slides' weighted fidelity learning: many weak samples and a few true ones."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from uqbench.arrays import Floats
from uqbench.data.dataset import Dataset
from uqbench.errors import UsageError
from uqbench.plugins.params import Param
from uqbench.procedures.drive import Procedure, together
from uqbench.request.plan import Contest, Plan
from uqbench.studies.record import Chart, Row, Setting, Study, needed
from uqbench.tables.reading import read_test_data

LOW_POINTS, HIGH_POINTS = 100, 10


def prepare(plan: Plan, contest: Contest, options: Mapping[str, Any]) -> Dataset | None:
    """The user's low-fidelity table, for their own data."""
    if contest.reading:
        if options["low_data"] is None:
            raise UsageError("--data holds the true runs; name the weak ones with --low-data")
        low = read_test_data(options["low_data"], plan.request, contest.reading)
        plan.notes.append(f"Low fidelity: {low.summary()}")
        return low.data
    if not (contest.source.observe and contest.source.observe_low):
        raise UsageError("it has no low-fidelity version; sine, forrester and borehole have")
    return None


def conduct(setting: Setting) -> Procedure[list[Row]]:
    (low, high), test = _data(setting), setting.trial.test.replicates.x
    everywhere = np.vstack([low.replicates.x, high.replicates.x])
    abilities = setting.entrant.method.abilities
    (weak, weak_at_high), (true, teacher) = yield from together(
        setting.fit(low, test, high.x), setting.fit(high, test, everywhere)
    )
    means = {"low-only": needed(weak.mean, "mean"), "high-only": true.mean}
    later = {}
    if "warm_start" in abilities:
        later["fine-tuned"] = setting.fit(high, test, pretrain=low)
    if {"warm_start", "weights"} <= set(abilities):
        labels = Dataset(
            everywhere, np.r_[teacher.mean[: len(low.replicates)], high.replicates.mean]
        )
        doubt = teacher.var if teacher.epistemic_var is None else teacher.epistemic_var
        weights = _confidence(needed(doubt, "variance"))
        weights[len(low.replicates) :] = 1
        later["weighted"] = setting.fit(labels, test, pretrain=low, weights=weights)
    else:  # true = slope × weak + a residual, which the method learns (Kennedy and O'Hagan, 2000)
        centred = weak_at_high.mean - weak_at_high.mean.mean()
        [slope] = np.linalg.lstsq(centred[:, None], high.y)[0]
        later["residual"] = setting.fit(Dataset(high.x, high.y - slope * weak_at_high.mean), test)
    for strategy, [prediction] in zip(later, (yield from together(*later.values())), strict=True):
        means[strategy] = prediction.mean + (slope * weak.mean if strategy == "residual" else 0)
    return [{"strategy": strategy, "rmse": setting.error(mean)} for strategy, mean in means.items()]


def _confidence(variance: Floats) -> Floats:
    """exp(−β × variance), as in Dehghani et al. (2018), with β set by the median variance."""
    return np.asarray(np.exp(-np.minimum(variance / max(np.median(variance), 1e-300), 30)))


def _data(setting: Setting) -> tuple[Dataset, Dataset]:
    source, options = setting.contest.source, setting.options
    if not (source.observe and source.observe_low):
        return setting.prepared, setting.trial.train
    rng = setting.rng("fidelity")
    many = source.new_inputs(options["low_points"], rng)
    few = source.new_inputs(options["high_points"], rng)
    return Dataset(many, source.observe_low(many, rng)), Dataset(few, source.observe(few, rng))


STUDY = Study(
    name="fidelity",
    question="Do many weak samples help a few true ones?",
    conduct=conduct,
    prepare=prepare,
    summarise=lambda rows: {"rmse": rows[0]["rmse"]},
    variant="strategy",
    problems=tuple(
        f"{name}[noise=none,design=lhs,test_points=500]"
        for name in ("sine", "forrester", "borehole")
    ),
    methods=("pnn", "ensemble", "hetgp", "gpr"),
    options={
        "low_points": Param(LOW_POINTS, at_least=2, at_most=10**6),
        "high_points": Param(HIGH_POINTS, at_least=2, at_most=10**6),
        "low_data": Param(None, object),
    },
    columns={"rmse": ("lower", "Error of the mean against the high-fidelity function")},
    charts=(Chart("strategy", "rmse", log=True),),
)

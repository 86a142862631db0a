import numpy as np
import pytest

import uqbench
from uqbench import Case, ClassProbabilities, Dataset, Normal, Quantiles
from uqbench.predictions.conformal import Conformal, rank_scores
from uqbench.procedures.calibration import calibrate
from uqbench.scoring import metrics


def tunable(linear):
    return linear(factor=0.25, params={"a": 1.0, "b": 1.0}, grid={"a": (0.1, 4, 100)})


def test_tuning_picks_the_best_setting_and_records_it(linear, runs):
    results = uqbench.run(
        data=runs, target="y", methods=[tunable(linear), linear("plain")], tune=True
    )
    scores = results.scores.set_index("method")
    assert set(scores.tuned["linear"]) == {"a=4"}
    assert scores.kl["linear"].tolist() == scores.kl["plain"].tolist()  # refitted on everything
    assert "tuned to a=4 (5×)" in results.render("md")


def test_a_parameter_that_the_user_set_is_not_tuned():
    scores = uqbench.run(
        methods=["knn", "knn[neighbours=2]"], problems="iris", tune=True, repeats=1
    ).scores
    assert [bool(text) for text in scores.tuned[:2]] == [True, False]


def test_test_targets_reach_neither_tuning_nor_calibration(linear, runs, rng):
    options = {"data": runs[:150], "target": "y", "methods": tunable(linear), "tune": True}
    first, second = (
        uqbench.run(**options, test_data=test, calibrate="scale", repeats=2).scores[:4]
        for test in (runs[150:], runs[150:].assign(y=rng.normal(0, 50, 50)))
    )
    assert second.cached.all()
    assert first[["tuned", "interval_width"]].equals(second[["tuned", "interval_width"]])


def test_no_held_out_group_is_trained_on(runs):
    def fit(cell):
        def predict(x):
            assert not set(cell.train.x[:, 0] // 1) & set(x[:, 0] // 1)
            return Normal(np.zeros(len(x)), 1)

        return predict

    runs = runs.assign(batch=runs.index // 10, a=runs.index // 10 + runs.a / 2)
    spy = uqbench.Method("spy", fit, params={"k": 0}, grid={"k": (0, 1)})
    assert uqbench.run(
        data=runs, target="y", group="batch", methods=spy, tune=True, calibrate="scale"
    ).ok


@pytest.mark.parametrize(("n", "threshold"), [(8, None), (9, 9), (19, 18)])
def test_conformal_thresholds(n, threshold):
    assert Conformal(*rank_scores(np.arange(n, 0, -1.0), np.arange(n))).threshold(0.9) == threshold


@pytest.mark.parametrize("noise", ["normal", "cauchy"])
@pytest.mark.parametrize("replicates", [1, 10, "unequal"])
def test_conformal_coverage_holds_with_replicates_and_heavy_tails(rng, noise, replicates):
    def draw(inputs, count):
        x = np.arange(inputs).repeat(count)
        errors = rng.normal(size=len(x)) if noise == "normal" else rng.standard_cauchy(len(x))
        return Dataset(
            x[:, None], 5 * rng.normal(size=inputs)[x] + errors
        )  # the model's bias is shared

    covered = []
    for _ in range(600):
        held, test = (
            draw(12, rng.integers(1, 20, 12) if replicates == "unequal" else replicates),
            draw(100, 1),
        )
        adjust = calibrate(Normal(np.zeros(12), 0.01), held, "conformal", 0.9)
        covered.append(
            metrics.coverage(Case(adjust(Normal(np.zeros(100), 0.01)), test.y, test.replicates))
        )
    assert 0.9 - 2 * np.std(covered) / 600**0.5 <= np.mean(covered) <= 0.9 + 1 / 13


def test_scaling_recovers_the_true_spread(rng):
    held, ones = Dataset(np.arange(5000)[:, None], rng.normal(0, 3, 5000)), np.ones(5000)
    for model in (Normal(0 * ones, 0.5, 0.5), Quantiles([0.05, 0.95], [-ones, ones])):
        assert calibrate(model, held, "scale", 0.9)(model).quantile(0.95) == pytest.approx(
            4.93, rel=0.04
        )


def test_temperature_scaling_and_prediction_sets(rng):
    true = rng.dirichlet(np.ones(4), 6000)
    y = (rng.random((6000, 1)) > true.cumsum(axis=1)).sum(axis=1)
    held, test = (Dataset(np.arange(3000)[:, None], part, tuple("abcd")) for part in np.split(y, 2))
    sharp = ClassProbabilities(true).tempered(0.3)
    tempered = calibrate(sharp[:3000], held, "scale", 0.9)(sharp[3000:])
    sets = Case(
        calibrate(sharp[:3000], held, "conformal", 0.9)(sharp[3000:]), test.y, test.replicates
    )
    assert tempered.probabilities == pytest.approx(true[3000:], abs=0.04)
    assert metrics.coverage(sets) == pytest.approx(0.9, abs=0.02)
    assert 1 < metrics.set_size(sets) < 3


def test_calibrated_rows_stand_beside_the_plain_one_and_can_be_rescored(linear):
    options = {
        "methods": linear(factor=0.1),
        "problems": "ishigami",
        "calibrate": ["scale", "conformal"],
    }
    results = uqbench.run(**options, out="out", formats="csv")
    coverage = results.ranking.set_index("method").coverage
    assert results.problems[0].ranked_by.name == "interval_score"
    assert coverage["linear"] < 0.6
    assert coverage[["linear+scale", "linear+conformal"]].tolist() == pytest.approx(
        [0.9, 0.9], abs=0.05
    )
    again = uqbench.report("out", level=0.5, write=False).ranking.set_index("method")
    assert again.coverage["linear+conformal"] == pytest.approx(0.5, abs=0.08)


def test_too_few_inputs_for_conformal_is_said(linear, runs):
    results = uqbench.run(data=runs[:75], target="y", methods=linear(), calibrate="conformal")
    row = results.ranking.set_index("method").loc["linear+conformal"]
    assert (results.ok, row.status) == (True, "skipped")
    assert "too few" in row.message

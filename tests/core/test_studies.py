from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import uqbench
from uqbench import Method, Normal, studies
from uqbench.studies._ood import auroc
from uqbench.studies.choosing import by_distance, by_variance


def oracle(cell):
    """The cubic problem's truth, with doubt that grows with the distance to the training data."""

    def predict(x):
        distance = np.abs(x - cell.train.x.T).min(axis=1)
        return Normal(x[:, 0] ** 3, (0.1 * (2 + x[:, 0])) ** 2, 1e-6 + distance**2)

    return predict


ORACLE = Method("oracle", oracle)


def test_auroc_agrees_with_scikit_learn(rng):
    ordinary, strange = rng.integers(5, size=40), rng.integers(2, 8, size=30)
    assert auroc(ordinary, strange) == pytest.approx(
        roc_auc_score([0] * 40 + [1] * 30, np.r_[ordinary, strange])
    )


def test_ood_rewards_a_method_that_knows_its_limits(linear):
    ranking = studies.ood(methods=[ORACLE, linear()], problems="cubic").ranking.set_index("method")
    knowing = ranking.loc["oracle"]
    assert ranking.auroc["linear"] == 0.5
    assert min(knowing.auroc_gap, knowing.auroc_edge, knowing.auroc_other) > 0.85
    assert (knowing["rank"], knowing.noise_error, knowing.mean_coverage) == (1, pytest.approx(0), 1)
    assert knowing.shrinkage < 0.6
    assert ranking.coverage_edge["linear"] < 0.85 < knowing.coverage_edge


def test_ood_on_classes_and_on_files(runs):
    assert studies.ood(methods="lda", problems="iris", repeats=1).study.uncertainty[0] == "entropy"
    found = studies.ood(
        methods="gpr", data=runs, target="y", other=runs.assign(a=runs.a + 50), along="a"
    )
    assert found.ranking.auroc_other[0] == 1


def test_active_strategies_share_their_start_and_adapting_pays(linear):
    problem = "forrester[noise=none,replicates=1,points=500]"
    results = studies.active(
        methods=["gpr", linear()], problems=problem, start=6, batch=2, rounds=3, repeats=5
    )
    rows = results.study[results.study.method == "gpr"]
    assert sorted(set(rows.budget)) == [6, 8, 10, 12]
    assert (rows[rows.budget == 6].groupby("repeat").rmse.nunique() == 1).all()
    last = rows[rows.budget == 12].groupby("strategy").rmse.median()
    assert last["adaptive"] < last["random"] / 2
    assert results.ok
    assert "needs the epistemic variance" in results.ranking.message.iloc[-1]


def test_batches_are_spread_out():
    line, known = np.linspace(0, 1, 101)[:, None], np.array([[0.0], [1.0]])
    assert sorted(by_distance(line, known, 3)) == [25, 50, 75]
    chosen = np.sort(by_variance(line, np.sin(np.pi * line[:, 0]), known, 3))
    assert chosen[1] == 50
    assert np.diff(chosen).min() > 15


def test_suggest_fills_the_gap_within_bounds(cli, rng):
    x = np.r_[rng.uniform(0, 3, 20), rng.uniform(7, 10, 20)].round(2)
    frame = pd.DataFrame(
        {"x": x, "passes": rng.integers(1, 4, 40), "tool": rng.choice(list("abc"), 40)}
    )
    frame.assign(y=np.sin(2 * x) + rng.normal(0, 0.05, 40)).to_csv("runs.csv", index=False)
    words = (
        "suggest",
        "--data",
        "runs.csv",
        "--target",
        "y",
        "-m",
        "gpr",
        "--points",
        4,
        "--out",
        "next.csv",
    )
    cli(*words)
    new = pd.read_csv("next.csv")
    assert new.x.between(3, 7).sum() >= 3  # a corner of the box can be as unknown
    assert (
        len(new.drop_duplicates()),
        set(new.passes) <= {1, 2, 3},
        set(new.tool) <= set("abc"),
    ) == (4, True, True)
    cli(*words, "--bounds", "x=20:30")
    assert pd.read_csv("next.csv").x.between(20, 30).all()


def test_fidelity_strategies_follow_the_abilities():
    def fit(cell):  # its prediction tells what it was given
        code = len(cell.train) + 1000 * len(cell.pretrain or ()) + 1e6 * (cell.weights is not None)
        return lambda x: Normal(np.full(len(x), 1000.0 * code), 1, 1)

    able = Method("able", fit, abilities=("weights", "warm_start"))
    rows = studies.fidelity(methods=[able, "gpr"], problems="sine[noise=none]", repeats=1).study
    rmse = rows.set_index(["method", "strategy"]).rmse
    assert (rmse["able"] / 1000).round().to_dict() == {
        "low-only": 100,
        "high-only": 10,
        "fine-tuned": 100_010,
        "weighted": 1_100_110,
    }
    assert list(rmse["gpr"].index) == ["low-only", "high-only", "residual"]
    x = np.linspace(-10, 10, 10_000)
    assert rmse["gpr", "low-only"] == pytest.approx(
        np.sqrt(np.mean((2 * np.sin(x) / x - np.sin(x)) ** 2)), rel=0.2
    )


def test_fidelity_on_two_files_recovers_a_shifted_function(rng):
    low, high = (pd.DataFrame({"x": rng.uniform(0, 10, n)}) for n in (200, 12))
    options = {"data": high.assign(y=2 * np.sin(3 * high.x) + 1), "target": "y", "methods": "gpr"}
    ranking = studies.fidelity(**options, low_data=low.assign(y=np.sin(3 * low.x))).ranking
    assert (ranking.strategy[0], ranking.rmse[0] < 0.01) == ("residual", True)
    with pytest.raises(uqbench.UsageError, match="--low-data"):
        studies.fidelity(**options)


def test_gprs_indices_on_ishigami_are_the_analytic_ones():
    rows = studies.sensitivity(methods="gpr", problems="ishigami", repeats=5).study
    mean = rows[rows.of == "mean"].groupby("input").mean(numeric_only=True)
    for name, analytic in (
        ("first_order", [0.3139, 0.4424, 0]),
        ("total_order", [0.5576, 0.4424, 0.2437]),
    ):
        assert mean[name].tolist() == pytest.approx(analytic, abs=0.04)
        assert mean[f"true_{name}"].tolist() == pytest.approx(analytic, abs=0.01)
        assert (mean[f"{name}_lower"] < mean[name]).all()
        assert (mean[f"{name}_upper"] > mean[name]).all()
    assert rows[rows.of == "noise"].first_order.isna().all()  # its noise is constant


def test_sensitivity_tells_the_means_inputs_from_the_noises(runs):
    method = Method("m", lambda cell: lambda x: Normal(x[:, 0] + x[:, 4], (1 + x[:, 1]) ** 2))
    rows = studies.sensitivity(methods=method, data=runs, target="y", repeats=1).study.set_index(
        ["of", "input"]
    )
    share = runs.a.var() / (runs.a.var() + (runs.alloy == "tin").var())
    assert rows.total_order["mean"].to_dict() == pytest.approx(
        {"a": share, "b": 0, "alloy": 1 - share}, abs=0.01
    )
    assert rows.first_order["noise"].to_dict() == pytest.approx(
        {"a": 0, "b": 1, "alloy": 0}, abs=0.01
    )


def test_propagation_matches_the_closed_form_and_plain_monte_carlo(rng):
    at = pd.DataFrame({"x1": [0.5]})
    results = studies.propagate(
        methods=[ORACLE, "gpr"],
        problems="cubic[points=1000]",
        input_sd="x1=0.1",
        at=at,
        draws=4096,
        repeats=1,
    )
    parts = results.study.set_index(["method", "part"]).variance
    x = rng.normal(0.5, 0.1, 10**6)
    assert parts["oracle", "input"] == pytest.approx(
        9 * 0.5**4 * 0.1**2 + 36 * 0.5**2 * 0.1**4 + 15 * 0.1**6, rel=0.01
    )
    assert parts["oracle", "total"] == pytest.approx(
        np.var(x**3 + 0.1 * (2 + x) * rng.normal(size=len(x))), rel=0.01
    )
    assert parts["gpr", "input"] == pytest.approx(parts["oracle", "input"], rel=0.3)
    assert parts["gpr"][["input", "aleatoric", "epistemic"]].sum() == pytest.approx(
        parts["gpr", "total"]
    )


def test_a_study_takes_no_long_option_for_a_file_name(linear, rng):
    names = [f"a rather long name for input {k}" for k in range(10)]
    frame = pd.DataFrame(rng.random((50, 11)), columns=[*names, "y"])
    noise = ",".join(f"{name}=0.1" for name in names)
    assert studies.propagate(methods=linear(), data=frame, target="y", input_sd=noise, repeats=1).ok


def test_suggest_refuses_one_number_as_bounds(runs):
    with pytest.raises(uqbench.UsageError, match="LOW:HIGH"):
        uqbench.suggest(data=runs, target="y", methods="gpr", bounds={"a": 2})


def test_budget_spends_the_same_runs_each_way(runs):
    def fit(cell):
        assert len(cell.train) == 30
        return lambda x: Normal(np.full(len(x), 1000.0 * len(cell.train.replicates)), 1)

    for options in ({"problems": "cubic"}, {"data": runs, "target": "y"}):
        rows = uqbench.study(
            "budget[runs=30,replicates=[1,3,5]]", methods=Method("m", fit), repeats=1, **options
        ).study
        assert (rows.rmse / 1000).round().tolist() == rows.inputs.tolist() == [30, 10, 6]


@pytest.mark.parametrize("name", studies.STUDIES)
def test_each_study_writes_its_folder_survives_a_failure_and_resumes(cli, write, name):
    write(
        "p.py",
        "import uqbench\n@uqbench.hookimpl\ndef uqbench_methods():\n    return "
        '[uqbench.Method("bad", "math:log")]',
    )
    words = (
        "study",
        name,
        "--plugin",
        "p.py",
        "-m",
        "gpr",
        "-m",
        "bad",
        "-p",
        "forrester",
        "--repeats",
        1,
        "--out",
        "o",
    )
    assert "gpr" in cli(*words, "--format", "csv", status=1).stdout
    assert max(map(len, cli(*words, status=1).stdout.splitlines())) <= 80
    rows = pd.read_csv("o/study.csv")
    assert list(rows)[:3] == ["problem", "method", "repeat"]
    assert rows[rows.method == "gpr"].cached.all()
    assert rows[rows.method == "bad"].status.tolist() == ["failed"]
    assert pd.read_csv("o/ranking.csv")["rank"][0] == 1
    assert "<img" in Path("o/report.html").read_text()

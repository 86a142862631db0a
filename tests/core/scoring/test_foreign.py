import json

import numpy as np
import pandas as pd
import pytest

import uqbench


def test_mean_and_sd_through_the_command(cli, write):
    done = cli("score", write("p.csv", "observed,mean,sd\n2,0,2\n"), "--json")
    assert json.loads(done.stdout)["nll"] == pytest.approx(2.112086, abs=1e-6)
    assert "1.204883" in cli("score", "p.csv").stdout


def test_the_scores_equal_those_of_a_run(runs):
    train, test = runs[:150], runs[150:]
    options = {"data": train, "target": "y", "methods": "gpr"}
    expected = uqbench.run(**options, test_data=test, repeats=1).ranking.iloc[0]
    scored = uqbench.score(uqbench.predict(**options, at=test)).iloc[0]
    for metric in ("kl", "r2", "nll", "crps", "coverage", "interval_score", "interval_corr"):
        assert scored[metric] == pytest.approx(expected[metric])


@pytest.mark.parametrize(
    "names",
    [("q05", "q95"), ("q0.05", "q0.95"), ("5%", "95%"), ("lower", "upper"), ("q050", "q950")],
)
def test_quantiles_however_named(names):
    frame = pd.DataFrame({"y": [3], names[1]: [1.6448536], names[0]: [-1.6448536]})
    assert uqbench.score(frame).interval_score[0] == pytest.approx(30.392635, abs=1e-5)


def test_samples_methods_and_classes():
    samples = pd.DataFrame({"method": list("aab"), "y": [0, 0, 5], "sample1": -1, "sample2": 1})
    assert uqbench.score(samples).crps.tolist() == [0.5, 4.5]
    classes = pd.DataFrame({"observed": ["no", "yes"], "p_no": [0.95, 1], "p_yes": [0.05, 0]})
    assert uqbench.score(classes).ece[0] == pytest.approx(0.475)


def test_equal_predictions_alone_do_not_make_replicates(rng):
    frame = pd.DataFrame({"y": rng.normal(size=20), "mean": 0, "sd": 1})
    assert np.isnan(uqbench.score(frame).kl[0])
    assert uqbench.score(frame.assign(x=np.arange(20) // 4)).distinct_inputs[0] == 5


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"y": [1, 2], "mean": 0, "sd": [1, -1]}, "row 2 is -1"),
        ({"y": [1], "mean": 0}, "holds no predictions"),
        ({"load": [1], "mean": 0, "sd": 1}, "--target"),
        ({"y": [1], "q1": 0, "q3": 1}, "as in q25"),
        ({"y": [1], "q05": 2, "q95": 1}, "cross"),
    ],
)
def test_unusable_tables(columns, message):
    with pytest.raises(uqbench.UsageError, match=message):
        uqbench.score(pd.DataFrame(columns))

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import uqbench

NEW = pd.DataFrame(
    {"ALLOY": ["tin", "steel", "tin"], "id": ["=1+1", "b", "c"], "b": 0.5, "a": [0.5, 0.2, 7]}
)


def test_from_file_to_predictions(cli, runs):
    runs.to_csv("runs.csv", index=False), NEW.to_csv("new.csv", index=False)
    words = (
        "predict",
        "--data",
        "runs.csv",
        "--target",
        "y",
        "-m",
        "gpr",
        "--at",
        "new.csv",
        "--out",
    )
    assert "200 rows at 40 distinct inputs" in cli(*words, "out.csv").stdout
    out = pd.read_csv("out.csv")
    assert out.id.tolist() == ["'=1+1", "b", "c"]
    assert out["mean"][:2].tolist() == pytest.approx([2.5, 0.6], abs=0.05)
    assert out.aleatoric_sd[0] == pytest.approx(0.1, rel=0.15)
    assert out.sd.to_numpy() == pytest.approx(np.hypot(out.aleatoric_sd, out.epistemic_sd))
    assert (out.upper - out.lower).to_numpy() == pytest.approx(2 * 1.644854 * out.sd)
    assert out.outside_range.tolist() == [False, False, True]
    Path("link.csv").symlink_to("runs.csv")
    for name in ("new.csv", "link.csv"):
        assert "would overwrite" in cli(*words, name, status=2).stderr
    assert pd.read_csv("runs.csv").equals(runs)


def test_without_one_method_the_winner_predicts(linear, runs):
    methods = [linear("narrow", 0.01), linear("right"), linear("wide", 100)]
    assert uqbench.predict(data=runs, target="y", at=NEW, methods=methods).attrs["methods"] == {
        "y": "right"
    }


def test_calibration_several_targets_and_classes(linear, runs):
    runs = runs.assign(z=-runs.y, kind=np.where(runs.a > 0.5, "high", "low"))
    options = {"data": runs, "at": NEW, "inputs": "a,alloy", "calibrate": "conformal"}
    both = uqbench.predict(**options, target=["y", "z"], methods=linear(factor=0.01))
    assert both.y_mean.to_numpy() == pytest.approx(-both.z_mean)
    assert 0.25 < both.y_upper[0] - both.y_lower[0] < 0.8
    classes = uqbench.predict(**options, target="kind", methods="lda")
    assert classes.predicted[1:].tolist() == classes.set[1:].tolist() == ["low", "high"]


@pytest.mark.parametrize(
    ("at", "message"),
    [
        (NEW.assign(ALLOY=["tin", "gold", "tin"]), 'row 2 has "gold"'),
        (NEW.drop(columns="b"), 'no column "b"'),
        (NEW.assign(a=[1, None, 2]), "row 2 has no value"),
        (NEW.assign(a=["1", "x", "2"]), 'row 2 has "x"'),
    ],
)
def test_unusable_new_inputs(runs, at, message):
    with pytest.raises(uqbench.UsageError, match=message):
        uqbench.predict(data=runs, target="y", methods="gpr", at=at)


def test_fit_takes_arrays_lists_and_frames(runs):
    by_name = uqbench.fit("gpr", runs[["a", "alloy"]], runs.y)
    assert by_name(NEW[:2]).mean == pytest.approx([2.5, 0.6], abs=0.05)
    line = uqbench.fit("gpr", list(range(10)), [2.0 * k for k in range(10)])
    assert line([2.5, 4.5]).mean == pytest.approx([5, 9], abs=0.01)
    assert uqbench.fit("lda", runs[["a"]], np.where(runs.a > 0.5, 10, 2)).classes == ("2", "10")
    with pytest.raises(uqbench.UsageError, match="x has 3 rows"):
        uqbench.fit("gpr", np.zeros((3, 2)), np.zeros(4))
    with pytest.raises(uqbench.UsageError, match="2 columns, and the model has 1 inputs"):
        line(np.zeros((3, 2)))

import itertools
import json
import shlex

import numpy as np
import pandas as pd
import pytest

import uqbench


def facts(frame, **options):
    return uqbench.inspect(frame, **{"target": "y"} | options)


def test_labels_constants_timestamps_and_remarks_are_left_out_and_named(runs, rng):
    extra = {
        "Run No.": runs.index,
        "Replicate": runs.index % 5,
        "random_seed": rng.integers(10**6, size=200),
        "SampleID": [f"s{k}" for k in runs.index],
        "rig": 7,
        "when": pd.date_range("2024-01-01", periods=200, freq="h").astype(str),
        "remark": [f"went well {k}" for k in runs.index],
        "humidity": np.where(runs.index < 20, 40 + runs.index, np.nan),
    }
    found = facts(runs.assign(**extra))
    assert (found["inputs"], found["distinct_inputs"], found["rows"]) == (
        ["a", "b", "alloy"],
        40,
        200,
    )
    assert list(found["left_out"]) == list(extra)


@pytest.mark.parametrize(
    "name", ["Reynolds number", "run time", "Time", "number of layers", "sample size"]
)
def test_real_inputs_that_sound_like_labels_stay(rng, name):
    assert facts(pd.DataFrame({name: range(50), "y": rng.normal(size=50)}))["inputs"] == [name]


@pytest.mark.parametrize("other", ["output", "counter"])
def test_other_outputs_stop_the_reading_and_the_printed_option_settles_it(runs, rng, other):
    runs["extra"] = runs.y + rng.normal(0, 0.01, 200) if other == "output" else rng.permutation(200)
    runs = runs.rename(columns={"a": "a, in $ (net)"})
    with pytest.raises(uqbench.UsageError, match="extra may be outputs") as stop:
        facts(runs)
    option, names = shlex.split(str(stop.value).splitlines()[1])
    assert (option, facts(runs, inputs=names)["distinct_inputs"]) == ("--inputs", 40)


def test_ordinary_designs_do_not_stop(rng):
    factorial = pd.DataFrame(itertools.product(range(5), range(6), range(25)), columns=list("abc"))
    mixed = pd.DataFrame(
        {"kind": rng.choice(list("pqrst"), 300), "u": rng.random(300), "v": rng.random(300)}
    )
    rounded = pd.DataFrame(
        rng.multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 500).round(1), columns=["p", "q"]
    )
    for frame in (factorial, mixed, rounded):
        assert facts(frame.assign(y=rng.normal(size=len(frame))))["inputs"] == list(frame)


def test_several_targets_are_each_a_problem_and_no_input(runs, linear):
    results = uqbench.run(
        data=runs.assign(z=runs.y**2), target=["y", "z"], methods=linear(), repeats=1
    )
    assert {p.data.label: len(p.data.input_names) for p in results.problems} == {"y": 5, "z": 5}


def test_missing_values_are_counted_and_too_many_stop(runs):
    runs.loc[:9, "a"] = runs.loc[5:14, "y"] = np.nan
    assert (facts(runs)["rows"], facts(runs)["dropped_rows"]) == (185, 15)
    runs.loc[100:139, "b"] = np.nan
    with pytest.raises(uqbench.UsageError, match=r"55 of 200 rows.*b lacks 40"):
        facts(runs)


def test_replicates_across_columns(write):
    file = write("wide.csv", "x,1,2,3\n0.5,1,2,3\n1.5,4,,6\n2.5,7,8,9\n")
    found = facts(file, replicate_columns="1,2,3")
    assert [found[k] for k in ("rows", "distinct_inputs", "target_mean", "dropped_rows")] == [
        8,
        3,
        5,
        0,
    ]


def test_a_text_target_means_classes_and_task_overrides(runs):
    assert facts(runs.drop(columns="y"), target="alloy")["classes"] == {
        "brass": 65,
        "steel": 70,
        "tin": 65,
    }
    assert list(facts(runs.assign(y=runs.index % 2), task="classification")["classes"]) == [
        "0",
        "1",
    ]
    with pytest.raises(uqbench.UsageError, match="holds text"):
        facts(runs.drop(columns="y"), target="alloy", task="regression")


def test_the_noise_test_holds_its_level_and_finds_varying_noise(rng):
    def varies(sd, draw):
        x = rng.random((60, 2)).repeat(rng.integers(2, 6, 60), axis=0)
        return uqbench.inspect((x, 5 * x[:, 1] + sd(x[:, 0]) * draw(len(x))))["noise_varies"]

    assert (
        np.mean([varies(np.ones_like, lambda n: rng.exponential(size=n)) for _ in range(100)])
        <= 0.08
    )
    assert np.mean([varies(lambda x: 0.2 + x, rng.standard_normal) for _ in range(20)]) >= 0.9


def test_the_inspect_command(cli, runs):
    runs.to_csv("runs.csv", index=False)
    found = json.loads(
        cli("inspect", "runs.csv", "--target", "y", "--ignore", "b", "--json").stdout
    )
    assert (found["inputs"], found["target_mean"]) == (["a", "alloy"], pytest.approx(runs.y.mean()))
    assert "KL floor         0.247" in cli("inspect", "runs.csv", "--target", "y").stdout
    assert "alloy  text, 3 distinct" in cli("inspect", "runs.csv").stdout


def test_replicates_do_not_leak(rng):
    x = rng.random((50, 2)).repeat(10, axis=0)
    y = rng.normal(size=50).repeat(10) + rng.normal(0, 0.01, 500)
    frame = pd.DataFrame({"run": range(500), "u": x[:, 0], "v": x[:, 1], "y": y})
    assert uqbench.run(data=frame, target="y", methods="gpr").ranking.r2[0] < 0.1

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import uqbench
from uqbench.plugins.registry import Registry
from uqbench.request.entrants import build, choices
from uqbench.scoring import metrics
from uqbench_problems import library, sources


def source(label):
    return build(choices(Registry(), uqbench.Problem, [label])[0])


def values(label, x):
    return source(label).truth(np.atleast_2d(x).astype(float)).mean


def spread_points(made, power=16):
    return stats.qmc.scale(
        stats.qmc.Sobol(len(made.bounds), rng=0).random_base2(power), *made.bounds.T
    )


@pytest.mark.parametrize(
    ("label", "x", "expected"),
    [
        ("herbie", [0, 0], -0.610493),
        ("herbie", [-1.0408259093] * 2, -1.1268717458),
        ("smooth-herbie", [-0.94443780198] * 2, -1.0410873623),
        ("shubert", [0, 0], 19.875836),
        ("shubert", [-0.80032110047, -1.4251284283], -186.73090883),
        ("gaussian-peak", [0.5, 0.7], np.exp(-1)),
        ("rosenbrock", [-1.2, 1], 24.2),
        ("forrester", [0.757249], -6.020740),
        ("gerstner", [0, 1], 10 + 10 / np.e),
        ("gerstner[variant=aniso2]", [1, 0], np.e + 20),
        ("gerstner[variant=aniso3]", [0, 1], np.exp(-5)),
        ("short-column", [5, 15, 500, 2000, 5], 1 - 8000 / 5625 - (500 / 375) ** 2),
        ("cantilever[response=stress]", [40_000, 2.9e7, 500, 1000, 2, 2], 112_500 / 40_000 - 1),
        ("cantilever", [40_000, 4e7, 300, 400, 2, 2], 3.125 / 2.2535 - 1),
    ],
)
def test_known_values(label, x, expected):
    assert values(label, x) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("label", "mean", "sd"),
    [
        ("ishigami", 3.5, 3.72083),
        ("sobol-g", 1, (np.prod([1 + 1 / (3 * (1 + k / 2) ** 2) for k in range(4)]) - 1) ** 0.5),
        ("borehole", 77.65, 45.6),
        ("friedman", 14.413, 4.881),
        ("genz-product-peak", (10 * np.arctan(2.5)) ** 2, None),
        ("genz-corner-peak", (1 - 2 / 6 + 1 / 11) / 50, None),
        ("genz-continuous", (0.4 * (1 - np.exp(-2.5))) ** 2, None),
        ("genz-discontinuous", (np.expm1(2.5) / 5) ** 2, None),
        ("genz-oscillatory", -np.cos(5) * (0.4 * np.sin(2.5)) ** 2, None),
    ],
)
def test_known_moments(label, mean, sd):
    f = values(label, spread_points(source(label)))
    assert f.mean() == pytest.approx(mean, rel=2e-3)
    assert sd is None or f.std() == pytest.approx(sd, rel=2e-3)


def test_against_dakotas_own_output(request):
    if not (folder := request.config.getoption("--reference-data")):
        pytest.skip("needs --reference-data")
    grid, beam, points = (
        pd.read_csv(Path(folder, "dakota", f"{name}.csv"))
        for name in ("surrogates_unit_2d", "cantilever_200", "regression_baseline_points")
    )
    for name, sign in (("herbie", -1), ("smooth-herbie", -1), ("shubert", 1), ("rosenbrock", 1)):
        stored = sign * grid[f"{name.replace('-', '_')}_as_stored"]
        assert values(name, grid[["x1", "x2"]]) == pytest.approx(
            stored.to_numpy(), rel=1e-6, abs=1e-6
        )
    for response, column in (("stress", "response_fn_1"), ("displacement", "response_fn_2")):
        assert values(f"cantilever[response={response}]", beam.iloc[:, :6]) == pytest.approx(
            beam[column].to_numpy()
        )
    for row in points.itertuples():
        label = f"{row.function.replace('_', '-')}[dim={row.dim}]"
        assert values(label, row[4 : 4 + row.dim]) == pytest.approx(row.y, rel=1e-9, abs=1e-9)


@pytest.mark.needs("uqtestfuns")
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("borehole", "Borehole"),
        ("otl-circuit", "OTLCircuit"),
        ("friedman", "Friedman10D"),
        ("genz-corner-peak[dim=3]", "GenzCornerPeak,dim=3"),
    ],
)
def test_uqtestfuns_functions_are_problems_and_agree_with_ours(rng, ours, theirs):
    test = source(f"uqtestfuns[name={theirs},noise=none]").split(rng).test
    assert values(ours, test.x) == pytest.approx(test.y)


@pytest.mark.parametrize("function", sources.FUNCTIONS + library.FUNCTIONS, ids=lambda f: f.name)
def test_every_function_is_cited_and_its_data_follows_its_truth(rng, function):
    made = source(f"{function.name}[points=2000{',dim=7' if function.dims else ''}]")
    train = made.split(rng).train
    truth = made.truth(train.x)
    assert function.description.endswith(")")
    assert ((made.bounds[:, 0] <= train.x) & (train.x <= made.bounds[:, 1])).all()
    assert stats.kstest((train.y - truth.mean) / truth.sd, "norm").pvalue > 1e-3


@pytest.mark.parametrize(
    ("name", "sizes", "expected"),
    [
        ("cubic", (1000, 100, 500), (0.110, 0.970, 0.735)),
        ("ishigami", (3000, 300, 1000), (0.110, 0.994, 0.834)),
    ],
)
def test_the_papers_problems_give_the_perfect_models_known_scores(rng, name, sizes, expected):
    made, scores = source(name), []
    for split in (made.split(rng) for _ in range(300)):
        case = uqbench.Case(
            made.truth(split.test.replicates.x), split.test.y, split.test.replicates
        )
        scores.append([metrics.kl(case), metrics.r2(case), metrics.interval_corr(case)])
    assert (len(split.train), len(split.train.replicates), len(split.test)) == sizes
    assert np.median(scores, axis=0) == pytest.approx(expected, abs=0.012)


def test_noise_levels():
    x, sd = np.array([[-1.0, 1], [1, 1]]), values("herbie", spread_points(source("herbie"))).std()
    assert source("herbie").truth(x).sd == pytest.approx([0.05 * sd, 0.2 * sd], rel=0.01)
    assert source("herbie[noise=constant,noise_scale=2]").truth(x).sd == pytest.approx(
        0.2 * sd, rel=0.01
    )
    assert source("herbie[noise=proportional]").truth(x).sd == pytest.approx(
        0.1 * abs(values("herbie", x))
    )
    peak = np.array([[0, np.pi / 2, 0]])
    assert [
        source(f"ishigami[noise={n}]").truth(peak).var for n in ("paper", "paper-sd")
    ] == pytest.approx([1.4, 1.96])


@pytest.mark.parametrize(
    "options", ["noise=heavy-tailed", "input_noise=0.05", "input_noise=0.1,noise=heavy-tailed"]
)
def test_the_truth_is_calibrated_under_other_noise(rng, options):
    made = source(f"herbie[{options},test_replicates=200]")
    test = made.split(rng).test
    assert (
        metrics.calibration_error(
            uqbench.Case(made.truth(test.replicates.x), test.y, test.replicates)
        )
        < 0.01
    )


def test_noise_free_problems_have_no_kl_and_their_truth_no_nll():
    results = uqbench.run(methods="gpr", problems="forrester[noise=none,points=20]", repeats=1)
    scores = results.scores.set_index("method")
    assert scores[["kl", "kl_true"]].isna().all(axis=None)
    assert scores.nll.isna().to_dict() == {"gpr": False, "truth": True, "constant": False}


@pytest.mark.parametrize("design", ["lhs", "sobol"])
def test_space_filling_designs_put_one_point_in_each_stratum(rng, design):
    x = source(f"gaussian-peak[design={design},points=64]").split(rng).train.replicates.x
    assert (np.arange(64) == np.sort((64 * x).astype(int), axis=0).T).all()


def test_labelling(rng):
    train = source("herbie[classes=3,noise=none,points=3000,replicates=1]").split(rng).train
    assert np.bincount(train.y) == pytest.approx(1000, rel=0.08)
    made, x = source("cubic[thresholds=0:0.2]"), np.zeros((20_000, 1))
    assert made.truth(x[:1]).probabilities[0] == pytest.approx([0.5, 0.3413, 0.1587], abs=1e-4)
    assert np.bincount(made.observe(x, rng)) / len(x) == pytest.approx(
        [0.5, 0.3413, 0.1587], abs=0.01
    )


def test_iris_is_scikit_learns_split_75_75(rng):
    from sklearn.datasets import load_iris

    split, iris = source("iris").split(rng), load_iris()
    rows = [
        (*x, y) for part in (split.train, split.test) for x, y in zip(part.x, part.y, strict=True)
    ]
    assert sorted(rows) == sorted((*x, y) for x, y in zip(iris.data, iris.target, strict=True))
    assert len(split.train) == len(split.test) == 75
    assert not set(map(tuple, split.train.x)) & set(map(tuple, split.test.x))


def test_the_sample_command(cli):
    cli("sample", "borehole", "--points", 7, "--replicates", 3, "--out", "s.csv")
    frame = pd.read_csv("s.csv")
    assert (frame.shape, list(frame)[-2:], frame.rw.nunique(), frame.y.nunique()) == (
        (21, 9),
        ["Kw", "y"],
        7,
        21,
    )
    assert "cannot be observed" in cli("sample", "iris", "--out", "i.csv", status=2).stderr

"""The mistakes that other software has shipped, tried on each of the five main methods."""

import numpy as np
import pytest

import uqbench
from uqbench.plugins.registry import Registry
from uqbench.scoring import metrics

NEEDS = {
    "pnn": "tensorflow",
    "ensemble": "torch",
    "mc-dropout": "torch",
    "hetgp": "gpytorch",
    "gpr": "sklearn",
}
QUICK = {name: {"epochs": 200} for name in ("pnn", "ensemble", "mc-dropout")}


def among(*names):
    return pytest.mark.parametrize(
        "method", [pytest.param(n, marks=pytest.mark.needs(NEEDS[n])) for n in names]
    )


every = among(*NEEDS)


def quick(method, x, y, **more):
    return uqbench.fit(method, x, y, **QUICK.get(method, {}), **more)


def cubic(rng, points=100, replicates=1):
    x = rng.uniform(-1, 1, points).repeat(replicates)[:, None]
    return x, x[:, 0] ** 3 + 0.1 * (2 + x[:, 0]) * rng.normal(size=len(x))


def scored(predict, x, y):
    test = uqbench.Dataset(x, y)
    return uqbench.Case(predict(test.replicates.x), test.y, test.replicates)


@every
def test_units_change_nothing(method, rng):
    (x, y), (at, seen) = cubic(rng, replicates=3), cubic(rng, 50, 5)
    plain = scored(quick(method, x, y), at, seen)
    for stretch, scale, shift in ((1, 1000, 5), (1e6, 1, 0), (1, 1e-9, 0), (1, 1, 1e9)):
        other = scored(
            quick(method, stretch * x, scale * y + shift), stretch * at, scale * seen + shift
        )
        assert other.prediction.var / scale**2 == pytest.approx(plain.prediction.var, rel=0.01)
        assert metrics.nll(other) == pytest.approx(metrics.nll(plain) + np.log(scale), abs=2e-3)
        for metric in (metrics.kl, metrics.r2, metrics.coverage):
            assert metric(other) == pytest.approx(metric(plain), abs=5e-3)


@every
def test_the_noise_is_in_the_prediction(method, rng):
    x = rng.uniform(-2, 2, (2500, 1))
    y = x[:, 0] + rng.normal(0, 0.5, 2500)
    case = scored(uqbench.fit(method, x[:500], y[:500]), x[500:], y[500:])
    assert np.median(case.prediction.sd) == pytest.approx(0.5, rel=0.1)
    assert metrics.coverage(case) == pytest.approx(0.9, abs=0.04)
    if method == "pnn":
        assert case.prediction.epistemic_var is None
    else:
        assert 0 < np.median(case.prediction.epistemic_var) ** 0.5 < 0.15


@every
def test_a_prediction_depends_on_its_own_row_alone(method, rng):
    predict, at = quick(method, *cubic(rng)), rng.uniform(-1, 1, (100, 1))
    together, backwards, alone = predict(at), predict(at[::-1]), predict(at[:1])
    for part in ("mean", "var"):
        assert getattr(backwards, part)[::-1] == pytest.approx(getattr(together, part), abs=1e-5)
        assert getattr(alone, part) == pytest.approx(getattr(together, part)[:1], abs=1e-5)


@among("pnn", "ensemble", "mc-dropout", "hetgp")
def test_noise_that_varies_is_learned(method, rng):
    prediction = uqbench.fit(method, *cubic(rng, replicates=50))([-0.8, 0.8])
    assert prediction.aleatoric_var**0.5 == pytest.approx([0.12, 0.28], rel=0.15)


@every
@pytest.mark.parametrize(
    "data", ["noise-free", "constant y", "constant input", "8 rows", "one input"]
)
def test_degenerate_data_gives_finite_positive_variances(method, rng, data):
    x, y = cubic(rng, 8 if data == "8 rows" else 100)
    x = np.column_stack([x, np.ones(len(x))]) if data == "constant input" else x
    x = np.zeros_like(x) if data == "one input" else x
    y = {"noise-free": x[:, 0] ** 3, "constant y": np.full(len(x), 7.0)}.get(data, y)
    case = scored(quick(method, x, y), x, y)
    assert ((case.prediction.var > 0) & (case.prediction.var < 10)).all()
    assert metrics.rmse(case) < (0.05 if data in ("noise-free", "constant y") else 1.2 * y.std())
    assert (metrics.r2(case) is None) == (data in ("constant y", "one input"))


@among("pnn", "ensemble", "mc-dropout")
def test_a_cell_depends_on_its_seed_and_not_on_its_batch(method, rng):
    record = Registry().get(uqbench.Method, method)
    params = {name: param.default for name, param in record.params.items()} | {"epochs": 50}
    data = [uqbench.Dataset(*cubic(rng)) for _ in range(2)]
    cells = [uqbench.Cell(data[k], params, seed) for k, seed in ((1, 5), (0, 0), (0, 1))]
    jobs = [uqbench.Job(record, cell, data[0].x) for cell in cells]
    _, zero, one = uqbench.evaluate(jobs, jobs=1, cache=False)
    alone = uqbench.fit(method, data[0].x, data[0].y, seed=0, epochs=50)(data[0].x)
    assert zero.fitted_together == 3
    assert zero.prediction.mean == pytest.approx(alone.mean, abs=1e-3)
    assert zero.prediction.var == pytest.approx(alone.var, rel=1e-2)
    assert one.prediction.mean != pytest.approx(alone.mean, abs=1e-3)


@pytest.mark.parametrize(
    "method",
    [
        *(pytest.param(n, marks=pytest.mark.needs(m)) for n, m in NEEDS.items()),
        "naive-bayes",
        "decision-tree",
        "knn",
        "svm",
        "lda",
    ],
)
def test_classifiers_give_useful_probabilities_in_any_units(method, rng):
    y = np.resize([0, 1, 3], 360)  # class 2 is never seen in training
    x = (np.column_stack([y, y % 2]) + rng.normal(0, 0.3, (360, 2))) * [1e-6, 1e6]
    train, test = (
        uqbench.Dataset(x[part], y[part], tuple("abcd")) for part in (slice(120), slice(120, None))
    )
    record = Registry().get(uqbench.Method, method)
    params = {name: param.default for name, param in record.params.items()} | QUICK.get(method, {})
    predict = uqbench.plugins.loading.load(record.fit)(uqbench.Cell(train, params))
    case = uqbench.Case(predict(test.replicates.x), test.y, test.replicates)
    assert metrics.accuracy(case) > 0.93
    assert metrics.nll(case) < 0.45


@among("pnn", "ensemble", "mc-dropout")
def test_weights_and_warm_starts_are_honoured(method, rng):
    record, x = Registry().get(uqbench.Method, method), rng.uniform(-1, 1, (200, 1))
    params = {name: param.default for name, param in record.params.items()} | QUICK[method]
    mixed, wave = uqbench.Dataset(x, np.arange(200) % 2), uqbench.Dataset(x, np.sin(3 * x[:, 0]))
    cells = [
        uqbench.Cell(mixed, params, weights=np.where(mixed.y, 9.0, 1.0)),
        uqbench.Cell(wave.take(x[:, 0] > 0), params, pretrain=wave),
    ]
    weighted, warm = uqbench.evaluate(
        [uqbench.Job(record, cell, np.array([[-0.5], [0.5]])) for cell in cells], jobs=1
    )
    assert weighted.prediction.mean == pytest.approx([0.9, 0.9], abs=0.1)
    assert warm.prediction.mean == pytest.approx(np.sin([-1.5, 1.5]), abs=0.3)

import numpy as np
import pytest
import scoringrules
import uncertainty_toolbox
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sklearn

from uqbench import Case, ClassProbabilities, Dataset, Mixture, Normal, Quantiles, Samples
from uqbench.scoring import metrics
from uqbench.scoring.case import resamples


def case(prediction, y, x=None, classes=(), **more):
    test = Dataset(np.reshape(np.arange(len(y)) if x is None else x, (-1, 1)), y, classes)
    return Case(prediction, test.y, test.replicates, **more)


def test_reference_values():
    wide = case(Normal([0], 4), [2])
    assert metrics.nll(wide) == pytest.approx(2.112086, abs=1e-6)
    assert metrics.crps(wide) == pytest.approx(1.204883, abs=1e-6)
    assert metrics.interval_score(case(Normal([0], 1), [3])) == pytest.approx(30.392635, abs=1e-6)
    assert metrics.nll(case(Mixture([[-3], [3]], 1), [0])) == pytest.approx(5.418939, abs=1e-6)
    sure = case(ClassProbabilities([[0.95, 0.05], [1, 0]]), [0, 1], classes=("a", "b"))
    assert metrics.ece(sure) == pytest.approx(0.475)


def test_kl_runs_from_the_replicates_with_ddof_0_to_the_prediction():
    both = case(Normal([1], 4), [-1, 1], x=[0, 0], truth=Normal([0], 1))
    assert metrics.kl(both) == pytest.approx(0.443147, abs=1e-6)
    assert metrics.kl_true(both) == pytest.approx(0.443147, abs=1e-6)


def test_kl_leaves_out_inputs_without_spread():
    some = case(Normal([1, 9, 9], 4), [-1, 1, 5, 0.1, 0.1, 0.1], x=[0, 0, 1, 2, 2, 2])
    assert metrics.kl(some) == pytest.approx(0.443147, abs=1e-6)
    assert metrics.kl(case(Normal([1], 4), [0])) is None


def test_a_column_of_y_is_never_broadcast():
    with pytest.raises(ValueError, match="must be"):
        case(Normal(np.arange(3), 1), np.arange(3).reshape(3, 1))


@pytest.mark.parametrize(("replicates", "floor"), [(2, 0.982), (10, 0.110), (50, 0.020)])
def test_the_truth_scores_the_kl_floor(rng, replicates, floor):
    x = np.arange(20_000).repeat(replicates)
    assert metrics.kl_floor(np.array([1, replicates])) == pytest.approx(floor, abs=6e-4)
    scored = metrics.kl(case(Normal(np.zeros(20_000), 1), rng.normal(size=len(x)), x))
    assert scored == pytest.approx(floor, rel=0.04)


def test_regression_metrics_agree_with_other_libraries(rng):
    mean, sd, y = rng.normal(size=500), rng.uniform(0.5, 2, 500), rng.normal(size=500)
    ours, z = case(Normal(mean, sd**2), y, level=0.8), 1.2815515655446004
    interval = scoringrules.interval_score(y, mean - z * sd, mean + z * sd, 0.2).mean()
    assert metrics.r2(ours) == pytest.approx(sklearn.r2_score(y, mean))
    assert metrics.rmse(ours) == pytest.approx(sklearn.root_mean_squared_error(y, mean))
    assert metrics.crps(ours) == pytest.approx(scoringrules.crps_normal(y, mean, sd).mean())
    assert metrics.interval_score(ours) == pytest.approx(interval)
    assert metrics.coverage(ours) == np.mean(abs(y - mean) <= z * sd)
    assert metrics.nll(ours) == pytest.approx(uncertainty_toolbox.nll_gaussian(mean, sd, y))
    expected = uncertainty_toolbox.mean_absolute_calibration_error(mean, sd, y)
    assert metrics.calibration_error(ours) == pytest.approx(expected)


def test_classification_metrics_agree_with_scikit_learn(rng):
    p, y = rng.dirichlet(np.ones(3), 200), rng.integers(3, size=200)
    ours = case(ClassProbabilities(p), y, classes=tuple("abc"))
    assert metrics.accuracy(ours) == sklearn.accuracy_score(y, p.argmax(axis=1))
    assert metrics.nll(ours) == pytest.approx(sklearn.log_loss(y, p))
    assert metrics.brier(ours) == pytest.approx(3 * sklearn.mean_squared_error(np.eye(3)[y], p))


def test_r2_is_over_inputs_and_rmse_over_rows():
    exact = case(Normal([0, 10], 1), [-1, 1, -1, 1, 10], x=[0, 0, 0, 0, 1])
    assert metrics.r2(exact) == 1
    assert metrics.rmse(exact) == pytest.approx(0.8**0.5)
    assert metrics.r2(case(Normal([0, 1], 1), [3, 3])) is None


def test_interval_corr_corrects_for_unequal_counts(rng):
    counts = np.resize([2, 30], 4000)
    x = np.arange(4000).repeat(counts)
    y = rng.normal(size=len(x))
    assert abs(metrics.interval_corr(case(Normal(np.zeros(4000), counts), y, x))) < 0.05
    assert metrics.interval_corr(case(Normal(1e9 + rng.normal(size=4000), 1), y, x)) is None


def test_samples_and_quantiles_get_only_what_they_define():
    samples = case(Samples([[-1], [3]]), [-1, 1], x=[0, 0])
    quantiles = case(Quantiles([0.05, 0.95], [[-1], [1]]), [0, 3], x=[0, 0])
    assert metrics.kl(samples) == pytest.approx(0.443147, abs=1e-6)
    assert metrics.interval_score(quantiles) == pytest.approx(22)
    assert [metrics.nll(samples), metrics.nll(quantiles), metrics.kl(quantiles)] == [None] * 3


@given(st.integers(0, 10**6), st.sampled_from([(1000, 5), (1e-9, 0), (1e-3, 1e6)]))
def test_scores_follow_a_change_of_units(seed, change):
    rng, (scale, shift) = np.random.default_rng(seed), change
    x, y = np.arange(8).repeat(3), rng.normal(size=24)
    prediction = Mixture(rng.normal(size=(3, 8)), rng.uniform(0.5, 2, (3, 8)))
    before, after = (
        case(prediction, y, x),
        case(prediction.rescaled(shift, scale), shift + scale * y, x),
    )
    for metric in (metrics.kl, metrics.r2, metrics.coverage, metrics.interval_corr):
        assert metric(after) == pytest.approx(metric(before), abs=1e-4)
    assert metrics.nll(after) == pytest.approx(metrics.nll(before) + np.log(scale), abs=1e-4)
    assert metrics.crps(after) == pytest.approx(metrics.crps(before) * scale, rel=1e-4)


def test_a_bootstrap_draw_scores_as_the_same_data_built_by_hand(rng):
    x = rng.permutation(np.arange(9).repeat(rng.integers(2, 5, 9)))
    test = Dataset(x[:, None], rng.normal(size=len(x)))
    whole = Case(Normal(rng.normal(size=9), rng.uniform(1, 2, 9)), test.y, test.replicates)
    [draw] = resamples(test, 9, 1, rng)
    rows = [test.y[x == k] for k in draw.inputs]
    by_hand = case(
        whole.prediction[draw.inputs],
        np.concatenate(rows),
        np.repeat(range(9), list(map(len, rows))),
    )
    for metric in (metrics.kl, metrics.nll, metrics.crps, metrics.interval_score, metrics.r2):
        assert metric(whole) != metric(by_hand) == pytest.approx(metric(whole.resampled(draw)))

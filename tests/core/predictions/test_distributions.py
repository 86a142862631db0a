import numpy as np
import pytest
import scoringrules
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from uqbench import ClassProbabilities, Mixture, Normal, Quantiles, Samples, StudentT
from uqbench.predictions.storage import from_arrays, to_arrays

AT = np.arange(6)


def test_members_split_into_aleatoric_and_epistemic():
    mixture = Mixture([[0], [2]], [[1], [9]])
    assert (mixture.mean, mixture.aleatoric_var, mixture.epistemic_var) == (1, 5, 1)


def test_epistemic_variance_survives_float32_means_near_10000():
    means = np.float32(10000) + np.array([[-0.1], [0], [0.1]], dtype=np.float32)
    assert Mixture(means, 1).epistemic_var == pytest.approx(0.0067, abs=1e-4)


def test_a_part_that_is_not_modelled_is_none():
    assert Normal([0], aleatoric_var=1).epistemic_var is None
    assert ClassProbabilities([[0.5, 0.5]]).epistemic_var is None


def test_mixture_crps_agrees_with_scoringrules(rng):
    means, sds, y = rng.normal(size=(4, 6)), rng.uniform(0.1, 2, (4, 6)), rng.normal(size=6)
    assert Mixture(means, sds**2).crps(y, AT) == pytest.approx(
        scoringrules.crps_mixnorm(y, means.T, sds.T)
    )


def test_sample_crps_agrees_with_scoringrules(rng):
    draws, y = rng.normal(size=(30, 6)), rng.normal(size=6)
    expected = scoringrules.crps_ensemble(y, draws.T, estimator="nrg")
    assert Samples(draws).crps(y, AT) == pytest.approx(expected)


def test_student_t_agrees_with_scipy():
    ours, theirs = StudentT([1], 12, df=3), stats.t(3, loc=1, scale=2)
    y, at = np.array([4.0]), AT[:1]
    crps = integrate.quad(lambda z: theirs.cdf(z) ** 2, -np.inf, 4)[0]
    crps += integrate.quad(lambda z: theirs.sf(z) ** 2, 4, np.inf)[0]
    assert ours.var == theirs.var()
    assert ours.log_density(y, at) == pytest.approx(theirs.logpdf(4))
    assert ours.quantile(0.95) == pytest.approx(theirs.ppf(0.95))
    assert ours.crps(y, at) == pytest.approx(crps)


@given(st.integers(0, 10**6), st.floats(0.001, 0.999), st.sampled_from([1e-9, 1, 1e9]))
def test_a_mixture_quantile_inverts_its_cdf(seed, p, unit):
    rng = np.random.default_rng(seed)
    means, sds = rng.normal(0, 5, (3, 6)) * unit, np.exp(rng.normal(0, 2, (3, 6))) * unit
    q = Mixture(means, sds**2).quantile(p)
    assert stats.norm.cdf(q, means, sds).mean(axis=0) == pytest.approx(p, abs=1e-9)


def test_quantiles_interpolate_but_never_extrapolate():
    quantiles = Quantiles([0.05, 0.5, 0.95], [[-2], [0], [4]])
    assert np.ravel(quantiles.interval(0.9)).tolist() == [-2, 4]
    assert quantiles.quantile(0.725) == pytest.approx(2)
    assert quantiles.interval(0.95) is None


@pytest.mark.parametrize(
    "prediction",
    [
        Normal([1, 2], [1, 2], 3),
        Mixture([[0, 1], [2, 5]], [[1, 2], [3, 4]]),
        StudentT([1, 2], [1, 2], df=4),
        Samples([[1, 2], [3, 5], [4, 9]]),
        Quantiles([0.05, 0.5, 0.95], [[0, 1], [1, 3], [5, 4]]),
    ],
    ids=repr,
)
def test_storing_slicing_and_stretching(prediction):
    lower, upper = prediction.interval(0.9)
    assert np.array_equal(from_arrays(to_arrays(prediction)).interval(0.9), (lower, upper))
    assert np.ravel(prediction[AT[1:2]].interval(0.9)) == pytest.approx([lower[1], upper[1]])
    assert np.ptp(prediction.stretched(3).interval(0.9), axis=0) == pytest.approx(
        3 * (upper - lower)
    )


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Normal(np.zeros((3, 1)), 1), "shape"),
        (lambda: Normal(np.zeros(3), np.ones((3, 1))), "shape"),
        (lambda: Normal([0, np.nan], 1), "NaN"),
        (lambda: Normal([0, 0], [1, -1]), "negative"),
        (lambda: Normal([0]), "needs aleatoric_var"),
        (lambda: Quantiles([0.1, 0.9], [[1], [0]]), "cross"),
        (lambda: ClassProbabilities([[0.5, 0.6]]), "sum to 1"),
    ],
)
def test_malformed_predictions_are_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()

from dataclasses import replace

import numpy as np
import pytest

import uqbench
from uqbench import Method, Mixture, Normal


def least_squares(train):
    def design(x):
        return np.column_stack([np.ones(len(x)), x])

    weights = np.linalg.lstsq(design(train.x), train.y)[0]
    return (lambda x: design(x) @ weights), np.mean((train.y - design(train.x) @ weights) ** 2)


def like_least_squares(answer):
    def fit(cell):
        mean, var = least_squares(cell.train)
        return lambda x: answer(mean(x), var, cell)

    return fit


def ensemble(seeds):
    def answer(mean, var, cell):
        return Mixture(
            [mean + var**0.5 * np.random.default_rng(s).normal(0, 0.1) for s in seeds(cell.seed)],
            var,
        )

    def fit(cell):
        np.random.default_rng(0)
        return like_least_squares(answer)(cell)

    return fit


def in_place(cell):
    cell.train.y[:] -= 1


def by_stealth(cell):
    predict = like_least_squares(lambda m, v, c: Normal(m, v))(cell)
    cell.train.y.flags.writeable = True
    cell.train.y[0] = 0
    return predict


def unscaled(cell):
    return like_least_squares(lambda m, v, c: Normal(m, v / c.train.y.var() * 1.58))(cell)


def pooled(cells):
    return [CORRECT.fit(cells[0])] * len(cells)


CORRECT = Method("correct", like_least_squares(lambda m, v, c: Normal(m, v)))
BROKEN = [
    ("noise", "sd given as variance", like_least_squares(lambda m, v, c: Normal(m, v**0.5))),
    ("noise", "variance given as sd", like_least_squares(lambda m, v, c: Normal(m, v**2))),
    (
        "noise",
        "noise left out",
        like_least_squares(lambda m, v, c: Normal(m, epistemic_var=v / 500)),
    ),
    ("units", "scaling not undone in the variance", unscaled),
    (
        "units",
        "scaling not undone in the mean",
        like_least_squares(lambda m, v, c: Normal(m / c.train.y.std(), v)),
    ),
    ("mean", "misses y = x", like_least_squares(lambda m, v, c: Normal(0 * m, v))),
    ("shapes", "wrong shapes", like_least_squares(lambda m, v, c: Normal(m[:, None], v))),
    ("shapes", "wrong shapes", like_least_squares(lambda m, v, c: Normal(np.squeeze(m), v))),
    ("row-order", "row order", like_least_squares(lambda m, v, c: Normal(m - m.mean() / 10, v))),
    (
        "seed",
        "two fits with one seed",
        like_least_squares(lambda m, v, c: Normal(m + np.random.default_rng().normal(0, 0.01), v)),
    ),
    ("seed", "seeds 0 and 1 give the same", ensemble(lambda seed: range(5))),
    ("members", "identical members", ensemble(lambda seed: [seed] * 5)),
    ("members", "share members", ensemble(lambda seed: range(seed, seed + 5))),
    ("inputs", "inputs changed", in_place),
    ("inputs", "inputs changed", by_stealth),
    (
        "varying-noise",
        "logarithm",
        like_least_squares(lambda m, v, c: Normal(m, np.log(v * (2 + np.tanh(m / v**0.5))) ** 2)),
    ),
    ("extreme-units", "the sd grew", like_least_squares(lambda m, v, c: Normal(m, v + 1e-6))),
    (
        "degenerate-data",
        "8 rows",
        like_least_squares(
            lambda m, v, c: Normal(m, (v + 1e-30) * (len(c.train) - 9) / len(c.train))
        ),
    ),
]


def mistakes(method):
    return {
        f.check: f.message
        for f in uqbench.check(method, jobs=1).findings
        if f.verdict in ("failed", "warning")
    }


@pytest.mark.parametrize(("check", "cause", "fit"), BROKEN, ids=[f"{c}: {t}" for c, t, _ in BROKEN])
def test_each_check_catches_its_mistake_and_names_the_cause(check, cause, fit):
    assert cause in mistakes(Method("broken", fit))[check]


def test_batched_fits_are_compared_with_single_ones():
    assert "disagree" in mistakes(replace(CORRECT, fit_many=pooled))["batch"]
    assert uqbench.check(replace(CORRECT, fit_many=lambda cells: list(map(CORRECT.fit, cells))))


def test_correct_simple_methods_pass():
    from sklearn.ensemble import RandomForestRegressor
    from sklearn.linear_model import BayesianRidge, LogisticRegression

    uqbench.check(CORRECT).raise_for_failures()
    assert uqbench.check(
        Method("right", ensemble(lambda seed: [uqbench.derive_seed(seed, k) for k in range(5)]))
    )
    for estimator in (
        BayesianRidge(),
        LogisticRegression(),
        RandomForestRegressor(10, min_samples_leaf=10),
    ):
        assert not mistakes(uqbench.from_estimator("estimator", estimator))


@pytest.mark.parametrize(
    "method",
    [
        pytest.param("pnn[epochs=100]", marks=pytest.mark.needs("tensorflow")),
        *(
            pytest.param(f"{name}[epochs=100]", marks=pytest.mark.needs("torch"))
            for name in ("ensemble", "mc-dropout")
        ),
        pytest.param("hetgp", marks=pytest.mark.needs("gpytorch")),
        *("gpr", "naive-bayes", "decision-tree", "knn", "svm", "lda"),
    ],
)
def test_the_main_methods_pass_without_a_warning(method):
    assert not mistakes(method)


@pytest.mark.parametrize(
    ("method", "known"),
    [
        ("gpr-paper", {"noise", "units", "extreme-units"}),
        pytest.param(
            "pnn-paper", {"units", "extreme-units"}, marks=pytest.mark.needs("tensorflow")
        ),
        pytest.param("mc-dropout-slides[epochs=5]", {"noise"}, marks=pytest.mark.needs("torch")),
    ],
)
def test_the_sources_presets_fail_just_what_they_declare(method, known):
    checked = uqbench.check(method)
    assert checked
    assert {finding.check for finding in checked.findings if finding.verdict == "known"} == known


def test_the_command(cli, write):
    plugin = """
        import numpy as np, uqbench
        @uqbench.hookimpl
        def uqbench_methods():
            return [uqbench.Method("mine", lambda cell: lambda x: uqbench.Normal(x[:, 0], 0.5))]
    """
    assert (
        "sd given as variance"
        in cli("check", "mine", "--plugin", write("p.py", plugin), status=1).stdout
    )
    assert "failed" not in cli("check", "lda").stdout

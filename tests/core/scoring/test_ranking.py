from dataclasses import replace

import numpy as np
import pytest

import uqbench
from uqbench import Normal, Outcome, Quantiles
from uqbench.data.trials import ProblemData
from uqbench.scoring import metrics
from uqbench.scoring.estimates import Estimate, critical_difference, tied_with_best
from uqbench.scoring.ranking import overall, rank_problem
from uqbench.scoring.scores import Scorer

METRICS = metrics.uqbench_metrics()


def noise(rng, inputs=60, replicates=3, d=6):
    x = rng.normal(size=(inputs, d)).repeat(replicates, axis=0)
    return uqbench.Dataset(x, x.sum(axis=1) + rng.normal(size=len(x)))


def ranked(source, methods, repeats=3, rank_by=None, seed=0, measured=METRICS):
    """`methods` map a trial and the repeat to a prediction, or to `None` for a failure."""
    problem = ProblemData.draw(f"p{seed}", source, repeats, seed)
    scorer = Scorer(problem, list(methods), measured, 0.9)
    for name, method in methods.items():
        for repeat, trial in enumerate(problem.trials):
            prediction = method(trial, repeat)
            status, key = ("failed", "") if prediction is None else ("ok", name)
            scorer.add(name, repeat, Outcome(status, prediction, key=key))
    return rank_problem(scorer, rank_by)


def off_by(bias, var=1.0):
    return lambda trial, repeat: Normal(trial.test.replicates.x.sum(axis=1) + bias, var)


def fresh(**options):
    return uqbench.Source(lambda rng: uqbench.Split(noise(rng), noise(rng, **options)))


def ranks(problem):
    return {row["method"]: row["rank"] for row in problem.rows}


def test_the_default_metric_depends_on_the_replicates():
    assert ranked(fresh(), {"a": off_by(0)}).ranked_by.name == "kl"
    assert ranked(fresh(replicates=1), {"a": off_by(0)}).ranked_by.name == "nll"
    mixed = ranked(fresh(replicates=[1, 2] * 30), {"a": off_by(0)})
    assert mixed.ranked_by.name == "nll"
    assert "leaves out 90 of 180 test inputs" in mixed.notes[0]


def test_a_row_without_a_density_moves_the_table_to_the_interval_score():
    def bounds(trial, repeat):
        return Quantiles([0.05, 0.95], off_by(0)(trial, repeat).interval(0.9))

    problem = ranked(fresh(), {"normal": off_by(2), "bounds": bounds})
    assert problem.ranked_by.name == "interval_score"
    assert "undefined for bounds" in problem.notes[0]
    assert ranks(problem) == {"bounds": 1, "normal": 2, "constant": None}


def test_each_direction_ranks_the_right_way():
    methods = {"wide": off_by(0, 100), "right": off_by(0.1), "narrow": off_by(0.2, 0.1)}
    for metric, best in (("r2", "wide"), ("coverage", "right"), ("interval_width", "narrow")):
        assert ranks(ranked(fresh(), methods, rank_by=metric))[best] == 1
    narrow = {row["method"] for row in ranked(fresh(), methods).rows if row["too_narrow"]}
    assert narrow == {"narrow"}


def test_failing_gains_nothing():
    def flaky(trial, repeat):
        return None if repeat == 1 else off_by(0)(trial, repeat)

    easy = ranked(fresh(), {"flaky": off_by(0), "a": off_by(1), "b": off_by(2)})
    hard = ranked(fresh(), {"flaky": flaky, "a": off_by(1), "b": off_by(2)}, seed=1)
    assert ranks(hard) == {"a": 1, "b": 2, "flaky": 3, "constant": None}
    assert {r["method"]: r["mean_rank"] for r in overall([easy, hard])} == {
        "a": 1.5,
        "flaky": 2,
        "b": 2.5,
    }


def test_equal_scores_share_a_rank():
    problem = ranked(fresh(), {"a": off_by(0), "b": off_by(0), "c": off_by(3)})
    assert ranks(problem) == {"a": 1, "b": 1, "c": 3, "constant": None}
    assert [row["mean_rank"] for row in overall([problem])] == [1.5, 1.5, 3]


def test_critical_differences_match_demsars_table():
    for methods, q in ((2, 1.960), (5, 2.728), (10, 3.164)):
        expected = q * (methods * (methods + 1) / (6 * 7)) ** 0.5
        assert critical_difference(methods, 7) == pytest.approx(expected, rel=1e-3)


def without(*columns):
    """Least squares without some inputs. By symmetry, any one input is as good as another."""

    def method(trial, repeat):
        x, at = (np.delete(a, columns, axis=1) for a in (trial.train.x, trial.test.replicates.x))
        return Normal(at @ np.linalg.lstsq(x, trial.train.y)[0], 2.5)

    return method


def design(sampling, rng):
    if sampling == "fresh":
        return fresh()
    return uqbench.table_source(noise(rng, 150), noise(rng) if sampling == "fixed" else None)


@pytest.mark.parametrize(
    ("sampling", "repeats", "methods"),
    [
        ("fresh", 3, 5),
        ("fresh", 10, 2),
        ("resplit", 5, 5),
        ("resplit", 20, 2),
        ("fixed", 5, 2),
        ("fixed", 1, 4),
    ],
)
def test_equally_good_methods_are_rarely_called_different(sampling, repeats, methods):
    nll, trials, wrong = [m for m in METRICS if m.name == "nll"], 200, 0
    for seed in range(trials):
        source = design(sampling, np.random.default_rng(seed))
        field = {f"m{k}": without(k) for k in range(methods)}
        rows = ranked(source, field, repeats, "nll", seed, nll).entrants
        wrong += not all(row["tied_with_best"] for row in rows)
    assert wrong / trials <= 0.05 + 2 * (0.05 * 0.95 / trials) ** 0.5


@pytest.mark.parametrize("sampling", ["fresh", "resplit", "fixed"])
def test_a_clearly_worse_method_is_found(sampling):
    nll, found = [m for m in METRICS if m.name == "nll"], 0
    for seed in range(30):
        field = {"a": without(0), "b": without(1), "worse": without(0, 1, 2, 3, 4)}
        rows = ranked(
            design(sampling, np.random.default_rng(seed)), field, 10, "nll", seed, nll
        ).rows
        found += not next(row for row in rows if row["method"] == "worse")["tied_with_best"]
    assert found >= 27


def test_with_a_fixed_test_set_the_error_comes_from_its_inputs(rng):
    source = uqbench.table_source(noise(rng), test := noise(rng, 400, replicates=1))
    [row] = ranked(source, {"a": off_by(0)}).entrants
    per_input = (test.y - test.x.sum(axis=1)) ** 2 / 2
    assert row["nll_se"] == pytest.approx(per_input.std() / 20, rel=0.2)


def test_a_broken_metric_costs_only_its_column():
    broken = replace(METRICS[0], name="broken", score=lambda case: 1 / 0)
    problem = ranked(fresh(), {"a": off_by(0)}, measured=[*METRICS, broken])
    assert "broken failed: ZeroDivisionError" in problem.notes[0]
    assert problem.rows[0]["kl"] > 0


@pytest.mark.parametrize("repeats", [3, 5])
@pytest.mark.parametrize(
    "spreads", [[1] * 3, [1] * 5, [1] * 12, [1, 1, 1, 1, 8], [1, 2, 4, 8, 16], [1] * 8 + [6] * 3]
)
def test_ties_hold_their_level_when_methods_differ_in_their_spread(rng, repeats, spreads):
    problem, wrong = ProblemData.draw("p", fresh(), repeats, 0), 0
    for _ in range(2000):
        scores = (
            rng.normal(size=repeats) * 5 + rng.normal(size=(len(spreads), repeats)) * np.c_[spreads]
        )
        field = {str(k): Estimate(values) for k, values in enumerate(scores)}
        wrong += len(tied_with_best(field, problem)) < len(field)
    assert wrong / 2000 <= 0.06

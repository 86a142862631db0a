"""The quality of the default settings, against fixed targets and against hetGPy."""

from pathlib import Path

import pytest

import uqbench

MAIN = ["pnn", "ensemble", "mc-dropout", "hetgp", "gpr"]
pytestmark = pytest.mark.needs("tensorflow", "gpytorch")


@pytest.mark.parametrize(
    ("problem", "targets"),
    [
        ("ishigami", {"hetgp": 0.125, "ensemble": 0.25, "pnn": 0.35}),
        ("cubic", {"hetgp": 0.01, "ensemble": 0.01, "pnn": 0.01}),
    ],
)
def test_the_papers_problems(say, problem, targets):
    scores = uqbench.run(methods=list(targets), problems=problem, repeats=10).scores
    medians = scores.groupby("method").kl_true.median()[list(targets)]
    say(f"median kl_true {medians.round(4).to_dict()}")
    assert medians.le(list(targets.values())).all()


@pytest.mark.parametrize(
    ("name", "target"),
    [("concrete", 2.93), ("energy", 1.21), ("yacht", 1.18), ("wine-quality-red", 0.93)],
)
def test_uci(say, option, name, target):
    data = Path(option("--reference-data"), "uci", f"{name}.txt")
    run = uqbench.run(methods="ensemble", data=data, target="-1", task="regression", split="uci")
    scores = run.scores[run.scores.method == "ensemble"]
    say(
        f"nll {scores.nll.mean():.3f} ± {scores.nll.sem():.3f}, coverage "
        f"{scores.coverage.mean():.3f}"
    )
    assert scores.nll.mean() <= target


@pytest.mark.needs("numba")
def test_coverage_in_the_default_run(say):
    scores = uqbench.run(methods=MAIN).scores.dropna(subset="coverage")
    means = scores[scores.method.isin(MAIN)].groupby(["problem", "method"]).coverage.mean()
    say(f"{means.min():.3f} {means.idxmin()} to {means.max():.3f} {means.idxmax()}")
    assert len(means) == 25
    assert means.between(0.85, 0.95).all()


@pytest.mark.needs("hetgpy")
@pytest.mark.parametrize("problem", ["ringing", "bump", "cliff", "needles", "scarce", "valley"])
def test_unseen(race, problem):
    """`kl_true` is the excess NLL over the true distribution."""
    plugin = Path(__file__).with_name("unseen.py")
    ours = race("kl_true", "-m", "hetgp", "--plugin", plugin, "-p", problem, "--repeats", 5)
    _, excess, peers = ours.against("het_gpy", [(None, k, {}) for k in range(5)])
    assert excess < peers / 2

"""Speed beside each peer. Times are reported, never asserted; quality must be no worse."""

import runpy
from itertools import product
from pathlib import Path
from timeit import timeit

import numpy as np
import pytest

import uqbench
from uqbench_methods.networks.recipe import Recipe


def from_our_start(depth, width, repeat):
    """Settings that give Keras the weights that `pnn-paper` starts from on Ishigami. From weights
    of its own, the median `kl` of the grid can differ by a quarter, by chance alone."""
    seed = uqbench.derive_seed(uqbench.derive_seed(0, "ishigami"), "fit", repeat)
    rng = uqbench.derive_rng(uqbench.derive_seed(seed, "pnn-paper"), "member", 0)
    start = Recipe((3, *[width] * depth, 2), "normal").initial_weights(rng)
    return {"depth": depth, "width": width, "start": start.tolist()}


@pytest.mark.needs("tensorflow")
def test_pnn_paper(race):
    depths, widths = [2, 4, 6], [4, 8, 12, 16, 20]
    ours = race(
        "kl", "-m", f"pnn-paper[depth={depths},width={widths}]", "-p", "ishigami", "--repeats", 10
    )
    grid = [
        (f"pnn-paper[depth={d},width={w}]", k % 10, from_our_start(d, w, k % 10))
        for k, (d, w) in enumerate(product(depths, widths))
    ]
    _, kl, peers = ours.against("keras_fit", grid)
    xla = {"jit_compile": True, "steps_per_execution": 94}
    ours.against(
        "keras_fit", [(*fit[:2], fit[2] | xla) for fit in grid[2::5]], name="keras_fit with XLA"
    )
    assert kl < 1.15 * peers  # the same recipe, with other shuffles


@pytest.mark.needs("torch")
def test_ensemble(race, option):
    data, python = Path(option("--reference-data"), "uci", "concrete.txt"), option("--peer-python")
    method = "ensemble[members=5,depth=1,width=50,epochs=40,batch_size=100]"
    ours = race("nll", "-m", method, "--data", data, "--target", -1, "--repeats", 100)
    _, nll, peers = ours.against("uq_box", [(None, k, {}) for k in range(10)], python=python)
    assert nll <= peers


def test_gpr(race):
    _, kl, peers = race("kl", "-m", "gpr", "-p", "ishigami", "--repeats", 10).against(
        "sklearn_gpr", [(None, 0, {})]
    )
    assert kl == pytest.approx(peers, abs=0.005)


@pytest.mark.needs("gpytorch", "hetgpy", "ngboost")
def test_hetgp(race):
    ours = race("kl_true", "-m", "hetgp", "-p", "ishigami", "--repeats", 50)
    fits = [(None, k, {}) for k in range(10)]
    _, kl, peers = ours.against("het_gpy", fits)
    assert kl <= min(peers, ours.against("ng_boost", fits[:5])[2])


@pytest.mark.needs("gpytorch", "hetgpy")
def test_hetgp_on_ato(race, option):
    train, test = (
        Path(option("--reference-data"), "ato", f"ato_{n}.csv") for n in ("train", "test")
    )
    data = "--data", train, "--test-data", test, "--target", "profit"
    _, nll, peers = race("nll", "-m", "hetgp", *data, "--repeats", 1).against(
        "het_gpy", [(None, 0, {})]
    )
    assert nll < min(peers, 2.78)


@pytest.mark.gpu
def test_a_hundred_networks_on_a_gpu(benchmark, say, rng):
    train = runpy.run_path(Path(__file__).with_name("peers") / "eager_torch.py")["train"]
    x = rng.uniform(-np.pi, np.pi, (3000, 3))
    y = (
        np.sin(x[:, 0]) * (1 + 0.1 * x[:, 2] ** 4)
        + 7 * np.sin(x[:, 1]) ** 2
        + rng.normal(size=3000)
    )
    settings = {"depth": 6, "width": 16, "epochs": 100, "batch_size": 32}

    def ours(device, **changes):
        return uqbench.fit("ensemble", x, y, members=100, device=device, **settings | changes)

    ours("cuda", epochs=1)  # starts CUDA
    benchmark.pedantic(ours, ["cuda"], rounds=1)
    seconds = benchmark.stats.stats.mean
    cpu = timeit(lambda: ours("cpu"), number=1)
    # A member trains on 85% of the rows, so the peer takes as many steps on as many.
    eager = timeit(lambda: train(x[:2550], y[:2550], **settings, device="cuda"), number=1)
    say(
        f"100 networks in {seconds:.1f} s; eager Torch {eager:.1f} s each, "
        f"{100 * eager / seconds:.0f}x; our CPU path {cpu / seconds:.1f}x"
    )
    assert np.std(ours("cuda")(x).mean - y) < 1.2

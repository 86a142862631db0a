"""Speed beside each peer. Times are reported, never asserted; quality must be no worse."""

from itertools import product
from pathlib import Path

import pytest


@pytest.mark.needs("tensorflow")
def test_pnn_paper(race):
    depths, widths = [2, 4, 6], [4, 8, 12, 16, 20]
    ours = race(
        "kl", "-m", f"pnn-paper[depth={depths},width={widths}]", "-p", "ishigami", "--repeats", 10
    )
    grid = [
        (f"pnn-paper[depth={d},width={w}]", k % 10, {"depth": d, "width": w})
        for k, (d, w) in enumerate(product(depths, widths))
    ]
    _, kl, peers = ours.against("keras_fit", grid)
    xla = {"jit_compile": True, "steps_per_execution": 94}
    ours.against(
        "keras_fit", [(*fit[:2], fit[2] | xla) for fit in grid[2::5]], name="keras_fit with XLA"
    )
    assert kl < 1.15 * peers  # the same recipe from other random weights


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

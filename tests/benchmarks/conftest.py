"""Each benchmark times our whole command and a peer's fits on the same single core."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import uqbench
from uqbench.results.stored import load_problem
from uqbench.scoring import metrics

LINES = []
THREADS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "TF_NUM_INTRAOP_THREADS",
    "TF_NUM_INTEROP_THREADS",
)


def on_one_core(*command):
    def pin():
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

    done = subprocess.run(
        list(map(str, command)),
        env=os.environ | dict.fromkeys(THREADS, "1"),
        preexec_fn=pin,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-3000:]


@pytest.fixture
def option(request):
    def get(name):
        return request.config.getoption(name) or pytest.skip(f"needs {name}")

    return get


@pytest.fixture
def say(request):
    return lambda text: LINES.append(f"{request.node.name}: {text}")


class Race:
    """Our run first; then peers on some of its repeats, scaled up to all of them."""

    def __init__(self, benchmark, metric, *words):
        self.benchmark, self.metric = benchmark, metric
        command = (
            sys.executable,
            "-m",
            "uqbench",
            "run",
            *words,
            "--jobs",
            1,
            "--no-cache",
            "--format",
            "csv",
            "--out",
            "ours",
        )
        benchmark.pedantic(on_one_core, command, rounds=1)
        self.seconds = benchmark.stats.stats.mean
        scores = pd.read_csv("ours/scores.csv")
        self.scores = scores[~scores.method.isin(["truth", "constant"])]
        [(label, facts)] = json.loads(Path("ours/manifest.json").read_text())["problems"].items()
        self.trials = load_problem(Path("ours"), 0, label, facts).trials

    def against(self, peer, fits, python=sys.executable, name=None):
        """`fits` hold our label (`None` for the only one), the repeat and the peer's settings.
        Gives the speed ratio, and our and the peer's median score on those fits."""
        theirs, rows = [], self.scores.set_index(["method", "repeat"])[self.metric]
        ours = np.median(
            [
                rows.iloc[repeat] if label is None else rows[label, repeat]
                for label, repeat, _ in fits
            ]
        )
        fits = [(self.trials[repeat], settings) for _, repeat, settings in fits]
        arrays = {
            f"{k}{part}": a
            for k, (t, _) in enumerate(fits)
            for part, a in zip("xyq", (t.train.x, t.train.y, t.test.replicates.x), strict=True)
        }
        np.savez("in.npz", settings=json.dumps([each for _, each in fits]), **arrays)
        on_one_core(python, Path(__file__).with_name("peers") / "timing.py", peer)
        with np.load("out.npz") as out:
            for k, (trial, _) in enumerate(fits):
                case = uqbench.Case(
                    uqbench.Normal(*out[str(k)]), trial.test.y, trial.test.replicates, trial.truth
                )
                theirs.append(getattr(metrics, self.metric)(case))
            seconds = out["seconds"]
        ratio = seconds.mean() * len(self.scores) / self.seconds
        theirs = np.median(theirs)
        self.benchmark.extra_info[name or peer] = {"ratio": ratio, "ours": ours, "theirs": theirs}
        LINES.append(
            f"{self.benchmark.name}: {len(self.scores)} fits in {self.seconds:.1f} s; "
            f"{name or peer} "
            f"{seconds.mean():.2f} s a fit; {ratio:.1f}x; {self.metric} {ours:.3f} against "
            f"{theirs:.3f}"
        )
        return ratio, ours, theirs


@pytest.fixture
def race(benchmark):
    return lambda *words: Race(benchmark, *words)


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("measured")
    for line in LINES:
        terminalreporter.write_line(line)

import os
import subprocess
import sys
import textwrap
from importlib.util import find_spec

for library in ("OMP", "OPENBLAS", "MKL"):  # before NumPy loads: tests run side by side
    os.environ.setdefault(f"{library}_NUM_THREADS", "1")

import numpy as np  # noqa: E402
import pandas as pd  # noqa: E402
import pytest  # noqa: E402
from hypothesis import settings  # noqa: E402

import uqbench  # noqa: E402
from uqbench.execution.devices import gpus  # noqa: E402
from uqbench_methods.devices import torch_sees  # noqa: E402

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--reference-data", help="a folder with the uci/, ato/ and dakota/ data sets")
    parser.addoption("--peer-python", help="a Python that has lightning-uq-box")


def pytest_runtest_setup(item):
    for marker in item.iter_markers("needs"):
        for module in marker.args:
            if find_spec(module) is None:
                pytest.skip(f"needs {module}")
    if item.get_closest_marker("gpu") and not (
        gpus() and find_spec("torch") and torch_sees("cuda")
    ):
        pytest.skip("needs a CUDA device")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    monkeypatch.setenv("UQBENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def cli():
    def call(*words, status=0):
        done = subprocess.run(
            [sys.executable, "-m", "uqbench", *map(str, words)], capture_output=True, text=True
        )
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return call


@pytest.fixture
def write(tmp_path):
    def make(name, text):
        (tmp_path / name).write_text(textwrap.dedent(text), encoding="utf-8")
        return tmp_path / name

    return make


@pytest.fixture
def runs(rng):
    """40 settings of two inputs and a category, five replicates each."""
    frame = pd.DataFrame({"a": rng.random(40).round(3), "b": rng.random(40).round(3)})
    frame["alloy"] = np.resize(["steel", "brass", "tin"], 40)
    frame = frame.loc[frame.index.repeat(5)].reset_index(drop=True)
    noise = rng.normal(0, 0.1, len(frame))
    return frame.assign(y=(3 * frame.a + (frame.alloy == "tin") + noise).round(4))


@pytest.fixture
def linear():
    """Makes least-squares methods, whose variance is off by `factor`."""

    def make(name="linear", factor=1.0, **fields):
        def fit(cell):
            def design(x):
                return np.column_stack([np.ones(len(x)), x])

            weights = np.linalg.lstsq(design(cell.train.x), cell.train.y)[0]
            var = np.mean((cell.train.y - design(cell.train.x) @ weights) ** 2)
            var *= factor * cell.params.get("a", 1) * cell.params.get("b", 1)
            return lambda x: uqbench.Normal(design(x) @ weights, aleatoric_var=var)

        return uqbench.Method(name, fit, **fields)

    return make

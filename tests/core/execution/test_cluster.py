import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

import uqbench
from uqbench.execution import cluster

distributed = pytest.importorskip("distributed")

# Dask's command line, kept to loopback whatever its defaults would look up.
DASK = """
import sys
def guard(event, args):
    if event == "socket.connect" and isinstance(args[1], tuple) and args[1][0] != "127.0.0.1":
        raise OSError("only loopback")
sys.addaudithook(guard)
from dask.cli import run_cli
run_cli()
"""
LOCAL = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
PLUGIN = """
    import os, signal, numpy as np, uqbench
    def fit(cell):
        from parts import helper
        assert "client" not in helper.__file__ or not os.path.exists("remote")
        print("hello from the fit")
        if os.path.exists("doomed"):
            os.remove("doomed")
            os.kill(os.getppid(), signal.SIGKILL)
        mean = helper.MEAN + np.random.default_rng(cell.seed).random()
        return lambda x: uqbench.Normal(np.full(len(x), mean), aleatoric_var=1.0)
    @uqbench.hookimpl
    def uqbench_methods():
        return [uqbench.Method("mine", fit), uqbench.Method("crash", lambda cell: os.abort())]
"""


@pytest.fixture
def running(tmp_path):
    """A scheduler's address and two worker processes, each in a folder of its own."""
    processes = []

    def dask(folder, *words):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "remote").touch()
        command = [sys.executable, "-c", DASK, *words, *LOCAL]
        processes.append(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))

    try:
        dask("scheduler", "scheduler", "--port", "0", "--scheduler-file", "address.json")
        file, deadline = Path("scheduler/address.json"), time.monotonic() + 60
        while not (file.exists() and file.read_text().strip().endswith("}")):
            assert time.monotonic() < deadline
            time.sleep(0.1)
        address = json.loads(file.read_text())["address"]
        assert address.startswith("tcp://127.0.0.1:")
        dask("one", "worker", address, "--nthreads", "1", "--no-nanny")
        dask("two", "worker", address, "--nthreads", "1")
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
            yield address, client, processes[1]
    finally:
        for process in reversed(processes):
            process.terminate()
            process.wait()


def test_a_cluster_gives_the_same_scores_and_cache_though_a_worker_is_killed(running, cli, write):
    address, client, doomed = running
    Path("client/parts").mkdir(parents=True)
    (
        write("client/p.py", PLUGIN),
        write("client/parts/__init__.py", ""),
        write("client/parts/helper.py", "MEAN = 0.1"),
    )
    write("one/doomed", "")
    words = (
        "run",
        "--plugin",
        "client/p.py",
        "-m",
        "mine",
        "-m",
        "gpr",
        "-p",
        "cubic",
        "--repeats",
        8,
        "--format",
        "csv",
    )
    cli(*words, "--scheduler", address, "--out", "there")
    assert doomed.wait(10) == -9
    cli(*words, "--out", "again")
    shutil.rmtree("cache")
    cli(*words, "--out", "here")
    there, again, here = (pd.read_csv(f"{name}/scores.csv") for name in ("there", "again", "here"))
    assert there.kl.equals(here.kl)
    assert (there.cached.sum(), again.cached.sum()) == (0, 16)
    assert "hello from the fit" in Path("there/run.log").read_text()

    results = uqbench.run(
        plugins="client/p.py",
        methods=["crash", "mine"],
        problems="ishigami",
        repeats=1,
        scheduler=client,
    )
    assert results.scores.status[:2].tolist() == ["failed", "ok"]
    assert "SIGABRT" in results.scores.message[0]
    assert client.status == "running"


def test_other_versions_or_a_missing_framework_are_refused(running, monkeypatch, linear, write):
    write("only_here.py", ""), monkeypatch.syspath_prepend(".")
    with pytest.raises(
        uqbench.UsageError, match=r"cannot run on the worker tcp://.*lacks only_here"
    ):
        uqbench.run(methods=linear(requires=("only_here",)), problems="cubic", scheduler=running[0])
    with pytest.raises(uqbench.UsageError, match="no mps device"):
        uqbench.run(methods="gpr", problems="cubic", scheduler=running[0], device="mps")
    monkeypatch.setattr(cluster, "__version__", "99")
    with pytest.raises(uqbench.UsageError, match=r"has uqbench 0\..*this machine has 99"):
        uqbench.run(methods="gpr", problems="cubic", scheduler=running[0])

import errno
import os
import signal
import subprocess
import sys
import time
import tracemalloc
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

import uqbench
from uqbench.execution import devices

PLUGIN = """
    import ctypes, os, pathlib, time, numpy as np, uqbench
    def good(cell):
        with open("fits.txt", "a") as fits:
            print(cell.seed, file=fits)
        if os.path.exists("stall") and len(open("fits.txt").readlines()) > 3:
            pathlib.Path("stalled").touch()
            ctypes.PyDLL(None).sleep(600)  # holding the GIL
        return lambda x: uqbench.Normal(np.zeros(len(x)), aleatoric_var=1.0)
    def hog(cell):
        hoard = [(np.ones(10**7), time.sleep(0.02)) for _ in range(40)]
    def flood(cell):
        while True:
            print("x" * 10**5)
    FAULTS = dict(
        good=good, hog=hog, flood=flood, huge=lambda cell: np.ones(10**15),
        segfault=lambda cell: ctypes.string_at(0), hang=lambda cell: time.sleep(600),
        killed=lambda cell: os.kill(os.getpid(), 9), raises=lambda cell: 1 / 0,
        nan=lambda cell: lambda x: uqbench.Normal(x[:, 0] * np.nan, 1),
    )
    @uqbench.hookimpl
    def uqbench_methods():
        return [uqbench.Method(name, fit) for name, fit in FAULTS.items()]
"""
RUN = "run", "--plugin", "p.py", "-p", "cubic", "--format", "csv"


def start(*words):
    command = [sys.executable, "-m", "uqbench", *RUN, "-m", "good", *words]
    return subprocess.Popen(
        command,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # CI may ignore it
    )


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_each_fault_is_named_and_costs_only_its_own_cells(cli, write, monkeypatch):
    expected = {
        "good": "",
        "raises": "ZeroDivisionError",
        "segfault": "SIGSEGV",
        "hang": "timed out",
        "hog": "out of memory",
        "huge": "out of memory",
        "killed": "out of memory",
        "flood": "flooded its output",
        "nan": "NaN",
    }
    write("p.py", PLUGIN), monkeypatch.setenv("UQBENCH_MEMORY_GB", "0.6")
    cli(
        *RUN,
        *(f"-m{name}" for name in expected),
        "--repeats",
        1,
        "--timeout",
        8,
        "--out",
        "o",
        status=1,
    )
    scores = pd.read_csv("o/scores.csv", keep_default_na=False).set_index("method")
    assert {
        name: text for name, text in expected.items() if text in scores.message[name]
    } == expected
    assert (scores.status["good"], scores.status["hang"], scores.status["flood"]) == (
        "ok",
        "timeout",
        "failed",
    )
    assert Path("o/run.log").stat().st_size < 10**6


@pytest.mark.parametrize(
    ("stop", "options"),
    [(signal.SIGINT, ()), (signal.SIGKILL, ()), (signal.SIGKILL, ("--no-cache", "--out", "o"))],
)
def test_a_stopped_run_leaves_no_worker_and_resumes(write, stop, options):
    write("p.py", PLUGIN), write("stall", "")
    words = "--repeats", "6", "--jobs", "1", *options
    with start(*words) as run, ExitStack() as cleanup:
        cleanup.callback(run.kill)
        wait_until(
            lambda: Path("stalled").exists() and len(list(Path().glob("**/predictions/*.npz"))) == 3
        )
        family = psutil.Process(run.pid).children(recursive=True)
        with_sockets = {socket.pid for socket in psutil.net_connections()}
        assert not with_sockets & {run.pid, *(process.pid for process in family)}
        (os.killpg if stop == signal.SIGINT else os.kill)(run.pid, stop)
        assert "Traceback" not in run.communicate(timeout=60)[1]
    assert run.returncode == (130 if stop == signal.SIGINT else -9)
    wait_until(
        lambda: all(p.status() == psutil.STATUS_ZOMBIE for p in psutil.wait_procs(family, 0.1)[1])
    )
    Path("stall").unlink()
    with start(*words) as again:
        assert again.wait() == 0
    assert len(Path("fits.txt").read_text().split()) == 4 + 3


def test_two_runs_share_a_cache_at_once(write, cli):
    write("p.py", PLUGIN)
    with start("--repeats", "40", "--out", "a") as a, start("--repeats", "40", "--out", "b") as b:
        assert (a.wait(), b.wait()) == (0, 0)
    assert pd.read_csv("a/scores.csv").kl.equals(pd.read_csv("b/scores.csv").kl)
    write("cache/mine.npz", "not ours")
    assert cli("cache").stdout.startswith("40 predictions")
    cli("cache", "--clear")
    assert [path.name for path in Path("cache").iterdir()] == ["mine.npz"]


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_full_or_read_only_disk_gives_a_clear_error_and_harms_nothing(linear, monkeypatch, code):
    def contents():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    def fail(file, **arrays):
        file.write(b"half")
        raise OSError(code, os.strerror(code))

    options = {"problems": "cubic", "out": "o", "formats": "md"}
    uqbench.run(methods=linear(), **options)
    before = contents()
    with monkeypatch.context() as patch:
        patch.setattr(np, "savez", fail)
        with pytest.raises(uqbench.UsageError, match=f"cannot write to .*: {os.strerror(code)}"):
            uqbench.run(methods=linear(factor=2), **options)
    assert contents() == before


def test_an_out_folder_that_cannot_be_made_is_a_clear_error(cli, write):
    write("file", "")
    assert "cannot write to file/o" in cli("run", "-m", "gpr", "--out", "file/o", status=2).stderr


def test_memory_grows_by_little_more_than_the_rows_of_the_table(linear):
    def peak(repeats):
        tracemalloc.start()
        uqbench.run(methods=linear(), problems="ishigami", repeats=repeats, cache=False)
        return tracemalloc.get_traced_memory()[1], tracemalloc.stop()

    peak(1)  # imports
    assert (peak(350)[0] - peak(150)[0]) / 200 < 15_000  # a repeat's data alone takes 180,000 bytes


def test_workers_are_spread_over_the_gpus(monkeypatch):
    def fit(cell):
        return lambda x: uqbench.Normal(np.full(len(x), int(os.environ["CUDA_VISIBLE_DEVICES"])), 1)

    monkeypatch.setattr(devices, "gpus", lambda: ("3", "5"))
    method, data = uqbench.Method("m", fit, devices=("cpu", "cuda")), uqbench.Dataset([[0]], [0])
    jobs = [
        uqbench.Job(method, uqbench.Cell(data, {}, k, d), data.x)
        for k, d in enumerate(["cuda"] * 4 + ["cpu"])
    ]
    assert sorted(o.prediction.mean[0] for o in uqbench.evaluate(jobs, jobs=5)) == [-1, 3, 3, 5, 5]

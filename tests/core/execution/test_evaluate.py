import os
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import uqbench
from uqbench import Cell, Dataset, Job, Method, Normal
from uqbench.execution import devices

TRAIN, QUERIES = Dataset([[0], [1], [2]], [1, 2, 4]), np.array([[0.5], [3.0]])


def job(method, **cell):
    return Job(method, Cell(**{"train": TRAIN} | cell), QUERIES)


def flat(mean):
    return lambda x: Normal(np.full(len(x), mean), 1)


FAULTS = {
    "ZeroDivisionError": lambda cell: 1 / 0,
    "SystemExit": lambda cell: sys.exit(3),
    "crashed: SIGSEGV": lambda cell: os.kill(os.getpid(), 11),
    "NaN": lambda cell: flat(np.nan),
    "negative": lambda cell: lambda x: Normal(x[:, 0], -1),
    "variance is 0": lambda cell: lambda x: Normal(x[:, 0], 0),
    "1 predictions for 2 inputs": lambda cell: lambda x: Normal([0], 1),
    "must return uqbench.Normal": lambda cell: lambda x: (x, x),
    "must return a function": lambda cell: None,
    "read-only": lambda cell: cell.train.y.fill(0),
    "No module named": "no_such_module:fit",
}


def test_each_fault_costs_its_own_cell_and_is_not_cached(linear):
    jobs = [job(Method(f"m{k}", fit, requires=("numpy",))) for k, fit in enumerate(FAULTS.values())]
    *failed, good = uqbench.evaluate([*jobs, job(linear())])
    assert good.prediction.mean == pytest.approx([19 / 12, 16 / 3])
    for outcome, message in zip(failed, FAULTS, strict=True):
        assert (outcome.status, outcome.prediction) == ("failed", None)
        assert message in outcome.message
    assert len(list(Path("cache").glob("*.npz"))) == 1


def test_a_hang_times_out_and_a_skip_gives_its_reason(linear):
    def decline(cell):
        raise uqbench.Skip("too big")

    jobs = [
        job(Method("hang", lambda cell: time.sleep(600))),
        job(Method("no", decline)),
        job(linear()),
    ]
    outcomes = uqbench.evaluate(jobs, jobs=1, timeout=2)
    assert [o.status for o in outcomes] == ["timeout", "skipped", "ok"]
    assert outcomes[1].message == "too big"


def test_a_failed_batch_is_retried_singly():
    def fit(cell):
        return flat(1 / cell.seed)

    method = Method("m", fit, fit_many=lambda cells: [fit(cell) for cell in cells])
    together = uqbench.evaluate([job(method, seed=s) for s in (4, 5)], jobs=1)
    singly = uqbench.evaluate([job(method, seed=s) for s in (1, 0, 2)], jobs=1)
    assert [(o.prediction.mean[0], o.fitted_together) for o in together] == [(0.25, 2), (0.2, 2)]
    assert [(o.status, o.fitted_together) for o in singly] == [("ok", 1), ("failed", 1), ("ok", 1)]


def test_workers_are_warm_single_threaded_and_keep_to_one_framework():
    def fit(cell):
        assert os.environ["MKL_NUM_THREADS"] == os.environ["TF_NUM_INTRAOP_THREADS"] == "1"
        return flat(os.getpid())

    methods = [Method(name, fit, requires=(name,)) for name in ("numpy", "scipy")]
    outcomes = uqbench.evaluate([job(m, seed=s) for s in (0, 1) for m in methods], jobs=1)
    a, b, a_again, b_again = (outcome.prediction.mean[0] for outcome in outcomes)
    assert a == a_again != b == b_again != os.getpid()


def test_the_cache_misses_on_any_change(linear):
    first = job(linear())
    [fitted] = uqbench.evaluate([first])
    changed = [
        job(first.method, seed=1),
        job(first.method, params={"a": 2}),
        job(first.method, train=Dataset(TRAIN.x, [1, 2, 4.000001])),
        replace(first, queries=np.array([[0.5], [3.000001]])),
        job(linear(factor=2)),
    ]
    again, *others = uqbench.evaluate([job(linear()), *changed])
    assert (fitted.cached, again.cached, again.fit_seconds) == (False, True, fitted.fit_seconds)
    assert not any(outcome.cached for outcome in others)


def test_a_truncated_entry_is_a_miss_and_no_cache_writes_nothing(linear):
    uqbench.evaluate([job(linear())], cache=False)
    assert not Path("cache").exists()
    uqbench.evaluate([job(linear())])
    [entry] = Path("cache").glob("*.npz")
    entry.write_bytes(entry.read_bytes()[:200])
    assert [uqbench.evaluate([job(linear())])[0].cached for _ in range(2)] == [False, True]


def test_editing_a_plugin_its_helper_or_its_data_misses_the_cache(cli, write):
    plugin = """
        import numpy as np, uqbench
        VAR = float(open("var.txt").read())
        def fit(cell):
            import helper
            return lambda x: uqbench.Normal(np.full(len(x), helper.MEAN), VAR)
        @uqbench.hookimpl
        def uqbench_methods():
            return [uqbench.Method("mine", fit)]
    """

    def cached():
        return (
            "from the cache"
            in cli(
                "run", "--plugin", "mine.py", "-m", "mine", "-p", "cubic", "--format", "csv"
            ).stdout
        )

    write("mine.py", plugin), write("helper.py", "MEAN = 0"), write("var.txt", "1")
    assert [cached(), cached()] == [False, True]
    for name, text in (
        ("mine.py", plugin.replace("VAR)", "VAR + 1)")),
        ("helper.py", "MEAN = 0.5"),
        ("var.txt", "2"),
    ):
        write(name, text)
        assert not cached()


def test_order_and_workers_change_no_score(linear):
    a, b = linear("a"), linear("b", factor=2)
    tables = [
        uqbench.run(methods=methods, problems="cubic", jobs=jobs, cache=cache).scores.set_index(
            ["method", "repeat"]
        )
        for methods, jobs, cache in (
            ([a, b], 1, True),
            ([b, a], 1, True),
            ([a, b], 2, True),
            ([b, a], 2, False),
        )
    ]
    assert all(table.kl.sort_index().equals(tables[0].kl.sort_index()) for table in tables)
    assert [table.cached.sum() for table in tables] == [0, 6, 6, 0]


def test_devices(monkeypatch, linear):
    able, blind = (
        linear(devices=("cpu", "cuda"), sees_device=lambda d, s=s: s) for s in (True, False)
    )
    monkeypatch.setattr(devices, "gpus", lambda: ("0",))

    def used(method, device):
        return uqbench.run(
            methods=method, problems="cubic", repeats=1, device=device
        ).scores.device[0]

    assert [used(able, "cuda"), used(able, "cpu"), used(linear(), "cuda"), used(blind, "auto")] == [
        "cuda",
        "cpu",
        "cpu",
        "cpu",
    ]
    with pytest.raises(uqbench.UsageError, match="framework does not see"):
        used(blind, "cuda")
    with pytest.raises(uqbench.UsageError, match="no mps device"):
        used(able, "mps")


def test_a_worker_that_grows_as_a_framework_makes_it_stays_warm():
    def fit(cell):
        vars(sys).setdefault("ballast", np.ones(50_000_000))
        time.sleep(0.7)
        return flat(os.getpid())

    method = Method("m", fit)
    outcomes = uqbench.evaluate([job(method, seed=seed) for seed in range(4)], jobs=1)
    assert [outcome.status for outcome in outcomes] == ["ok"] * 4
    assert len({outcome.prediction.mean[0] for outcome in outcomes}) == 1


def test_auto_takes_the_gpu_only_for_a_job_that_gains_from_it(monkeypatch, linear):
    method = linear(devices=("cpu", "cuda"), gains_from_gpu=lambda params, fits: len(fits) > 2)
    monkeypatch.setattr(devices, "gpus", lambda: ("0",))
    used = [
        uqbench.run(methods=method, problems="cubic", repeats=n, device=device).scores.device[0]
        for n, device in ((2, "auto"), (3, "auto"), (2, "cuda"))
    ]
    assert used == ["cpu", "cuda", "cuda"]

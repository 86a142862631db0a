"""Times every command, entry point, method and study, and the main methods on large data.

    python tests/benchmarks/width.py FOLDER [commands|studies|methods|large]...

It prints a line for each. Data files are made in FOLDER, unless they are there already.
"""

import os
import shlex
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

import uqbench

MAIN = "pnn", "ensemble", "mc-dropout", "hetgp", "gpr"
STUDIES = "ood", "active", "fidelity", "sensitivity", "propagate", "budget"
SAMPLES = {
    "small": ("cubic", 30, 5),
    "usual": ("ishigami", 300, 10),
    "tenfold": ("ishigami", 3000, 10),
    "distinct": ("ishigami", 100_000, 1),
    "million": ("composite", 23_465, 50),
}


def timed(words):
    """Seconds, and the peak memory of all the command's processes together."""
    command = [sys.executable, "-m", "uqbench", *shlex.split(words)]
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            family = process, *process.children(recursive=True)
            peak = max(peak, sum(each.memory_info().rss for each in family))
            process.wait(0.25)
    seconds = time.perf_counter() - start
    print(f"{seconds:6.1f} s {peak / 1e9:4.1f} GB  exit {process.returncode}  {words}", flush=True)


def run(words, out):
    shutil.rmtree(out, ignore_errors=True)
    timed(f"{words} --out {out}")


def table(name):
    """The file's name and its target."""
    path = Path(f"{name}.csv")
    if not path.exists() and name == "wide":  # Friedman's function of 5 inputs, among 50
        x = (rng := np.random.default_rng(0)).random((3000, 50))
        y = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + x[:, 3:5] @ [10, 5]
        frame = pd.DataFrame(x).add_prefix("x").assign(y=rng.normal(y, 0.3 + 2 * x[:, 0]))
        frame.to_csv(path, index=False)
    elif not path.exists():
        problem, points, replicates = SAMPLES[name]
        uqbench.sample(problem, points=points, replicates=replicates, out=path)
    return path.name, pd.read_csv(path, nrows=0).columns[-1]


def called(function, *args, **options):
    start = time.perf_counter()
    function(*args, **options)
    print(f"{time.perf_counter() - start:6.2f} s  uqbench.{function.__name__}", flush=True)


def commands():
    for words in ("--help", "list", "cache", "check gpr", "check hetgp"):
        timed(words)
    called(uqbench.check, "gpr")
    run("run -m gpr -p cubic --format csv", "quick")
    run("run", "default")
    run("run --format csv", "cached")
    for folder in ("quick", "default"):
        timed(f"report {folder}")
        called(uqbench.report, folder)
    for name in ("small", "usual"):
        (file, target), (problem, points, replicates) = table(name), SAMPLES[name]
        data, options = f"--data {file} --target {target}", {"data": file, "target": target}
        pd.read_csv(file).assign(mean=0, sd=1).to_csv("made.csv", index=False)
        timed(f"sample {problem} --points {points} --replicates {replicates} --out drawn.csv")
        timed(f"inspect {file} --target {target}")
        timed(f"score made.csv --target {target}")
        timed(f"predict {data} -m hetgp --at {file} --out at.csv --no-cache")
        timed(f"suggest {data} -m hetgp --points 8 --no-cache")
        run(f"run {data} -m hetgp --format csv --no-cache", "one")
        called(uqbench.sample, problem, points=points, replicates=replicates)
        called(uqbench.inspect, file, target=target)
        called(uqbench.score, "made.csv", target=target)
        options |= {"methods": "hetgp", "cache": False}
        called(uqbench.predict, at=file, **options)
        called(uqbench.suggest, points=8, **options)
        called(uqbench.run, **options)
        frame = pd.read_csv(file)
        called(uqbench.fit, "hetgp", frame.drop(columns=target), frame[target])


def studies():
    for name in STUDIES:
        run(f"study {name} -m gpr --repeats 1 --format csv --no-cache", "one")
        called(uqbench.study, name, methods="gpr", repeats=1, cache=False)
        run(f"study {name}", name)


def methods():
    problems = ["cubic[points=30,replicates=5]", "ishigami", "iris"]
    scores = uqbench.run(methods="*", problems=problems, repeats=1, cache=False).scores
    print(scores.pivot_table("fit_seconds", "method", "problem").round(3).to_string(), flush=True)


def large():
    for name in ("tenfold", "wide", "distinct", "million"):
        file, target = table(name)
        data = f"--data {file} --target {target} --no-cache"
        run(f"run {data} --repeats 1 --format csv", name)
        scores = pd.read_csv(f"{name}/scores.csv")
        print(scores[["method", "status", "fit_seconds", "nll", "coverage"]].round(3).to_string())
        pd.read_csv(file).sample(20_000, replace=True).to_csv("new.csv", index=False)
        with ThreadPoolExecutor(2) as pool:  # each takes one core
            each = (f"predict {data} -m {m} --at new.csv --out at-{m}.csv" for m in MAIN[::-1])
            list(pool.map(timed, each))


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(exist_ok=True)
    os.chdir(sys.argv[1])
    os.environ["UQBENCH_CACHE"] = str(Path("cache").absolute())
    shutil.rmtree("cache", ignore_errors=True)
    parts = {part.__name__: part for part in (commands, studies, methods, large)}
    for name in sys.argv[2:] or parts:
        parts[name]()

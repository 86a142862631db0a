"""A run's data and cells on disk: what rescoring needs besides the predictions themselves."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from uqbench.data.dataset import Dataset
from uqbench.data.trials import ProblemData, Trial, Trials
from uqbench.execution.job import Outcome
from uqbench.files import replacing
from uqbench.predictions.regression import Normal
from uqbench.predictions.storage import from_arrays, to_arrays
from uqbench.scoring.scores import Scorer

CELLS = "cells.jsonl"
_FACTS = (
    *("status", "message", "device", "cached", "key", "tuned", "diagnostics"),
    *("fit_seconds", "predict_seconds", "fitted_together"),
)


def save_problem(folder: Path, number: int, problem: ProblemData) -> None:
    """Data sets go by their digest, with each input once."""

    def save(name: str, **arrays: Any) -> None:
        with replacing(folder / "data" / f"{name}.npz") as file:
            np.savez(file, **{key: array for key, array in arrays.items() if array is not None})

    saved = set()
    for repeat, trial in enumerate(problem.trials):
        for data in (data for data in (trial.train, trial.test) if data.digest not in saved):
            saved.add(data.digest)
            index = data.replicates.index.astype(np.uint32)
            save(data.digest[:40], x=data.replicates.x, index=index, y=data.y, groups=data.groups)
        if trial.truth is not None:
            save(f"truth-{number}-{repeat}", **to_arrays(trial.truth))
    truth = problem.grid_truth
    save(f"grid-{number}", x=problem.grid, mean=truth and truth.mean, var=truth and truth.var)


def load_problem(folder: Path, number: int, label: str, facts: Mapping[str, Any]) -> ProblemData:
    def load(name: str) -> dict[str, Any]:
        with (folder / "data" / f"{name}.npz").open("rb") as file:
            return dict(np.load(file))

    def dataset(digest: str) -> Dataset:
        arrays = load(digest[:40])
        x = arrays["x"][arrays["index"]]
        return Dataset(x, arrays["y"], tuple(facts["classes"]), arrays.get("groups"))

    def trial(repeat: int) -> Trial:
        truth = from_arrays(load(f"truth-{number}-{repeat}")) if facts["has_truth"] else None
        return Trial(
            dataset(facts["digests"][repeat]["train"]),
            dataset(facts["digests"][repeat]["test"]),
            truth,
        )

    trials = Trials(trial, len(facts["digests"]), same=facts["sampling"] == "fixed")
    grid = load(f"grid-{number}")
    moments = Normal(grid["mean"], grid["var"]) if "mean" in grid else None
    names = tuple(facts["inputs"]), facts["target"]
    return ProblemData(label, trials, facts["sampling"], *names, facts["note"], grid["x"], moments)


def save_cells(folder: Path, scorers: Sequence[Scorer]) -> set[str]:
    """Gives the keys of their predictions."""
    keys = set()
    with replacing(folder / CELLS) as file:
        for scorer, method in ((s, method) for s in scorers for method in s.methods):
            for repeat, score in sorted(scorer.scores[method].items()):
                cell = {"problem": scorer.problem.label, "method": method, "repeat": repeat}
                cell |= {name: getattr(score.outcome, name) for name in _FACTS}
                file.write(f"{json.dumps(cell)}\n".encode())
                keys.add(score.outcome.key)
    return keys


def load_cells(folder: Path) -> Iterator[tuple[str, str, int, Outcome]]:
    """Problem, method, repeat, and the outcome without its prediction."""
    for line in (folder / CELLS).read_text().splitlines():
        cell = json.loads(line)
        yield cell.pop("problem"), cell.pop("method"), cell.pop("repeat"), Outcome(**cell)

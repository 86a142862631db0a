"""The work done inside a worker: fit a batch of cells, predict, and check what comes back."""

import pickle
import traceback
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np

from uqbench.arrays import Floats, frozen
from uqbench.data.dataset import Dataset
from uqbench.errors import Skip, UsageError, describe
from uqbench.execution.fingerprint import pickled
from uqbench.execution.job import Outcome
from uqbench.files import replacing
from uqbench.plugins.loading import load, load_file, module_name
from uqbench.plugins.records import Cell, Method, Predict
from uqbench.predictions.base import Prediction
from uqbench.predictions.classification import ClassProbabilities
from uqbench.predictions.conformal import Conformal
from uqbench.predictions.regression import Distribution, Normal
from uqbench.predictions.storage import KINDS


@dataclass(frozen=True)
class Parcel:
    """A method, packed so that a worker unpacks it inside a task, where a fault can be reported."""

    pickled: bytes
    plugin_file: Path | None
    sources: tuple[tuple[str, bytes], ...] = ()
    """For a cluster: the plugin file and its local modules, by path within its folder."""
    folder: Path | None = None
    """Where those have been written on this machine."""

    @classmethod
    def of(cls, method: Method, plugin_file: Path | None, files: Iterable[Path] = ()) -> "Parcel":
        home = plugin_file.parent if plugin_file else None
        sources = [
            (f.relative_to(home).as_posix(), f.read_bytes())
            for f in files
            if home and f.is_relative_to(home)
        ]
        try:
            return cls(
                pickled(method, module_name(plugin_file) if plugin_file else ""),
                plugin_file,
                tuple(sorted(sources)),
            )
        except (TypeError, pickle.PicklingError) as error:
            raise UsageError(
                f"{method.name} cannot be sent to a worker process ({error}); create such objects "
                "inside fit, or move the method to a plugin file"
            ) from error

    def landed(self) -> "Parcel":
        """On a cluster's worker, with its files written out."""
        return (
            replace(self, sources=(), folder=Path(_written(self.sources).name))
            if self.sources
            else self
        )


@dataclass(frozen=True, eq=False)
class Item:
    """A job without its method."""

    cell: Cell
    queries: Floats
    extra_queries: Mapping[str, Floats]


@cache
def _written(sources: tuple[tuple[str, bytes], ...]) -> TemporaryDirectory[str]:
    folder = TemporaryDirectory(prefix="uqbench-")
    for relative, content in sources:
        with replacing(Path(folder.name, relative)) as file:
            file.write(content)
    return folder


_load_file_once = cache(load_file)


@cache
def _unpack(parcel: Parcel) -> Method:
    if parcel.plugin_file:
        _load_file_once(parcel.plugin_file, parcel.folder)
    method: Method = pickle.loads(parcel.pickled)
    return replace(method, fit=load(method.fit), fit_many=method.fit_many and load(method.fit_many))


def import_method(parcel: Parcel) -> None:
    """A step of its own, so that imports count neither as fit time nor against a time-out."""
    _unpack(parcel)


def sees_device(parcel: Parcel, device: str) -> bool:
    probe = _unpack(parcel).sees_device
    return probe is None or bool(load(probe)(device))


def fit_and_predict(parcel: Parcel, items: Sequence[Item]) -> list[Outcome]:
    method, cells = _unpack(parcel), [item.cell for item in items]
    start = perf_counter()
    try:
        if len(cells) > 1 and method.fit_many:
            fitted = list(load(method.fit_many)(cells))
        else:
            fitted = [load(method.fit)(cell) for cell in cells]
        if len(fitted) != len(cells) or not all(map(callable, fitted)):
            raise TypeError("fit must return a function predict(x), one for each cell")
    except (Exception, SystemExit) as error:
        return [_failure(method, error)] * len(cells)
    share = (perf_counter() - start) / len(cells)
    outcomes = []
    for predict, cell, item in zip(fitted, cells, items, strict=True):
        outcome = _predict(method, predict, cell, item.queries)
        tried = {
            name: _predict(method, predict, cell, at).prediction
            for name, at in item.extra_queries.items()
        }
        extras = {name: prediction for name, prediction in tried.items() if prediction is not None}
        outcomes.append(
            replace(outcome, fit_seconds=share, fitted_together=len(cells), extras=extras)
        )
    return outcomes


def _predict(method: Method, predict: Predict, cell: Cell, x: Floats) -> Outcome:
    try:
        start = perf_counter()
        prediction = predict(frozen(x))
        seconds = perf_counter() - start
        prediction = checked_prediction(prediction, cell.train, len(x))
        diagnostics = {str(k): float(v) for k, v in getattr(predict, "diagnostics", {}).items()}
    except (Exception, SystemExit) as error:
        return _failure(method, error)
    return Outcome("ok", prediction, predict_seconds=seconds, diagnostics=diagnostics)


def checked_prediction(prediction: object, train: Dataset, inputs: int) -> Prediction:
    """A method's prediction, if it answers the question that was asked."""
    wanted = ClassProbabilities if train.classes else Distribution
    kinds = [
        kind
        for kind in KINDS.values()
        if issubclass(kind, wanted) and not issubclass(kind, Conformal)
    ]
    if not isinstance(prediction, Prediction) or type(prediction) not in kinds:
        names = " or ".join(f"uqbench.{kind.__name__}" for kind in kinds)
        raise TypeError(f"predict must return {names}, not {type(prediction).__name__}")
    if len(prediction) != inputs:
        raise ValueError(f"predict returned {len(prediction)} predictions for {inputs} inputs")
    if isinstance(prediction, ClassProbabilities):
        if (classes := prediction.probabilities.shape[1]) != len(train.classes):
            raise ValueError(f"predict returned {classes} of {len(train.classes)} classes")
    elif isinstance(prediction, Normal) and (zeros := np.count_nonzero(prediction.var == 0)):
        raise ValueError(f"the predicted variance is 0 at {zeros} of {inputs} inputs")
    return prediction


def _failure(method: Method, error: BaseException) -> Outcome:
    if isinstance(error, Skip):
        return Outcome("skipped", message=str(error))
    print(f"{method.name} failed:", flush=True)
    traceback.print_exception(error)
    cause = "it ran out of memory: " * ("MemoryError" in type(error).__name__)
    return Outcome("failed", message=cause + describe(error))

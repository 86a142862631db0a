"""`uqbench.from_estimator`: a scikit-learn-style estimator as a method, in one line."""

import inspect
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np

from uqbench.arrays import Floats, Ints
from uqbench.data.dataset import Dataset
from uqbench.data.scaling import Scaling
from uqbench.data.seeds import derive_rng
from uqbench.plugins.params import Param
from uqbench.plugins.records import Cell, Method, Predict
from uqbench.predictions.classification import ClassProbabilities
from uqbench.predictions.regression import Normal

FOLDS = 5


def from_estimator(name: str, estimator: Any, **fields: Any) -> Method:
    """The estimator sees standardised data and the cell's seed, and its parameters can be set.

    With `predict_proba` it is a classifier. If `predict` takes `return_std`, that is its whole
    uncertainty. Otherwise it gets a constant variance, from cross-validation by distinct input.
    """
    settings = estimator.get_params() if hasattr(estimator, "get_params") else {}
    plain = {
        key: Param(value, object)
        for key, value in settings.items()
        if isinstance(value, int | float | str | None) and not key.endswith("random_state")
    }
    package = type(estimator).__module__.partition(".")[0]
    defaults: dict[str, Any] = {
        "description": type(estimator).__name__,
        "tasks": ("classification" if hasattr(estimator, "predict_proba") else "regression",),
        "params": plain,
        "requires": (package,) if package == "sklearn" else (),
    }
    return Method(name, partial(_fit, estimator), **defaults | fields)


def fit_classifier(model: Any, train: Dataset, scaling: Scaling) -> Predict:
    """On standardised inputs. A class that the training data lacks gets probability 0."""
    seen = np.unique(train.y)
    if len(seen) > 1:
        model.fit(scaling.inputs(train.x), np.searchsorted(seen, train.y))

    def predict(x: Floats) -> ClassProbabilities:
        probabilities = np.zeros((len(x), len(train.classes)))
        probabilities[:, seen] = model.predict_proba(scaling.inputs(x)) if len(seen) > 1 else 1
        return ClassProbabilities(probabilities)

    return predict


def _fit(estimator: Any, cell: Cell) -> Predict:
    train, scaling, model = cell.train, Scaling.of(cell.train), deepcopy(estimator)
    if hasattr(model, "get_params"):
        seeds = {key: cell.seed for key in model.get_params() if key.endswith("random_state")}
        model.set_params(**cell.params, **seeds)
    if train.classes:
        return fit_classifier(model, train, scaling)
    x, y, var = scaling.inputs(train.x), scaling.targets(train.y), None
    last = model.steps[-1][1] if hasattr(model, "steps") else model  # a pipeline passes options on
    if "return_std" not in inspect.signature(last.predict).parameters:
        var = _cross_validated_variance(model, x, y, _folds(train, cell.seed))
    model.fit(x, y)

    def predict(x: Floats) -> Normal:
        if var is None:
            mean, sd = model.predict(scaling.inputs(x), return_std=True)
            standard = Normal(np.ravel(mean), total_var=np.ravel(sd) ** 2)
        else:
            standard = Normal(np.ravel(model.predict(scaling.inputs(x))), total_var=var)
        return standard.rescaled(*scaling.y)

    return predict


def _folds(train: Dataset, seed: int) -> Ints:
    """Each row's fold. The rows of a unit share one."""
    return np.argsort(train.shuffled_units(derive_rng(seed, "folds")))[train.units] % FOLDS


def _cross_validated_variance(model: Any, x: Floats, y: Floats, folds: Ints) -> float:
    errors = []
    for held in (folds == k for k in np.unique(folds)):
        copy = deepcopy(model)
        copy.fit(x[~held], y[~held])
        errors.append(y[held] - np.ravel(copy.predict(x[held])))
    return max(float(np.mean(np.concatenate(errors) ** 2)), 1e-16)

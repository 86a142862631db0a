"""A scikit-learn classifier as a method."""

from collections.abc import Callable
from typing import Any

import numpy as np

from uqbench import Cell, ClassProbabilities, Floats, Predict, Scaling


def fit_classifier(cell: Cell, model: Any, votes: Callable[[Floats], Any] | None = None) -> Predict:
    """Fit on standardised inputs. A class that the training data lacks gets probability 0.

    Where probabilities are shares of a few `votes`, one more vote is spread over the classes, so
    that none is ruled out (Perks, 1947).
    """
    train, scaling = cell.train, Scaling.of(cell.train)
    seen = np.unique(train.y)
    if len(seen) > 1:
        model.fit(scaling.inputs(train.x), train.y)

    def predict(x: Floats) -> ClassProbabilities:
        x, probabilities = scaling.inputs(x), np.zeros((len(x), len(train.classes)))
        probabilities[:, seen] = model.predict_proba(x) if len(seen) > 1 else 1
        if votes and len(seen) > 1:
            n = votes(x)[:, None]
            probabilities = (n * probabilities + 1 / len(train.classes)) / (n + 1)
        return ClassProbabilities(probabilities)

    return predict

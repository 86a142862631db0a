"""The slides' five classifiers, from scikit-learn, on standardised inputs."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from uqbench import (
    Cell,
    ClassProbabilities,
    Floats,
    Predict,
    Scaling,
    Skip,
    derive_rng,
    fit_classifier,
)

SVM_ROWS = 20_000


def naive_bayes(cell: Cell) -> Predict:
    return _fit(cell, GaussianNB())


def lda(cell: Cell) -> Predict:
    return _fit(cell, LinearDiscriminantAnalysis())


def decision_tree(cell: Cell) -> Predict:
    tree = DecisionTreeClassifier(max_depth=cell.params["depth"], random_state=cell.seed)
    return _fit(cell, tree, votes=lambda x: tree.tree_.n_node_samples[tree.apply(x)])


def knn(cell: Cell) -> Predict:
    k = min(cell.params["neighbours"], len(cell.train))
    return _fit(cell, KNeighborsClassifier(k), votes=lambda x: np.full(len(x), k))


def svm(cell: Cell) -> Predict:
    train = cell.train
    if len(train) > SVM_ROWS:
        raise Skip(f"{len(train):,} rows are more than its limit of {SVM_ROWS:,}")
    # Platt's sigmoid is fitted on held-out scores. Replicates share a fold, and the folds are
    # dealt class by class. A class seen at one input only stays in every training fold.
    fold = (np.argsort(train.shuffled_units(derive_rng(cell.seed, "folds"))) % 5)[train.units]
    rare = np.isin(train.y, [c for c in set(train.y) if np.ptp(fold[train.y == c]) == 0])
    folds = [(np.flatnonzero((fold != k) | rare), np.flatnonzero(fold == k)) for k in set(fold)]
    svc = SVC(C=cell.params["c"])
    return _fit(cell, CalibratedClassifierCV(svc, cv=folds, ensemble=False))


def _fit(cell: Cell, model: Any, votes: Callable[[Floats], Any] | None = None) -> Predict:
    """Where probabilities are shares of a few `votes`, one more vote is spread over the classes,
    so that none is ruled out (Perks, 1947)."""
    scaling = Scaling.of(cell.train)
    plain: Any = fit_classifier(model, cell.train, scaling)

    def smoothed(x: Floats) -> ClassProbabilities:
        n = votes(scaling.inputs(x))[:, None] if votes else 1
        return ClassProbabilities(
            (n * plain(x).probabilities + 1 / len(cell.train.classes)) / (n + 1)
        )

    return smoothed if votes and np.ptp(cell.train.y) else plain

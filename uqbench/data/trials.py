"""A problem's data for one run: all that scoring needs, with no code of the problem's."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from weakref import WeakValueDictionary

import numpy as np

from uqbench.arrays import Floats
from uqbench.data.dataset import Dataset, Task
from uqbench.data.seeds import derive_rng
from uqbench.data.source import Sampling, Source
from uqbench.errors import UsageError
from uqbench.predictions.base import Prediction
from uqbench.predictions.regression import Distribution, Normal

KEPT_TRIALS = 20
GRID_POINTS = {1: 200, 2: 40}  # along each input


@dataclass(frozen=True, eq=False)
class Trial:
    """One repeat. `truth` stands at the distinct test inputs."""

    train: Dataset
    test: Dataset
    truth: Prediction | None = None


class Trials:
    """A problem's repeats. Past the first few, each is made when needed and then let go, so that
    memory does not grow with their number."""

    def __init__(self, make: Callable[[int], Trial], repeats: int, same: bool) -> None:
        self._make, self._repeats, self._same = make, repeats, same
        self._kept = [make(repeat) for repeat in range(1 if same else min(repeats, KEPT_TRIALS))]
        self._in_use: WeakValueDictionary[int, Trial] = WeakValueDictionary()
        self.digests: list[dict[str, str]] = []
        self.test_inputs: list[tuple[int, int]] = []
        """For each repeat, how many have no spread, and how many there are."""
        for trial in self:
            self.digests.append(_digests(trial))
            self.test_inputs.append(
                (int(np.sum(trial.test.replicates.var == 0)), len(trial.test.replicates))
            )

    def __len__(self) -> int:
        return self._repeats

    def __iter__(self) -> Iterator[Trial]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, repeat: int) -> Trial:
        if self._same or repeat < len(self._kept):
            return self._kept[0 if self._same else repeat]
        if (trial := self._in_use.get(repeat)) is None:
            trial = self._in_use[repeat] = self._make(repeat)
            if repeat < len(self.digests) and _digests(trial) != self.digests[repeat]:
                raise UsageError("a problem's split must draw from its generator alone")
        return trial


def _digests(trial: Trial) -> dict[str, str]:
    return {"train": trial.train.digest, "test": trial.test.digest}


@dataclass(frozen=True, eq=False)
class ProblemData:
    label: str
    trials: Trials
    sampling: Sampling
    input_names: tuple[str, ...]
    target_name: str
    note: str
    grid: Floats
    """Points at which pictures show a model: a line for one input, a square for two, else none."""
    grid_truth: Normal | None = None

    @property
    def task(self) -> Task:
        return self.trials[0].train.task

    @classmethod
    def draw(cls, label: str, source: Source, repeats: int, seed: int) -> "ProblemData":
        """The data depends on `seed` and the repeat alone, so all methods see the same."""

        def make(repeat: int) -> Trial:
            split = source.split(derive_rng(seed, "data", repeat))
            train, test = split.train, split.test
            if train.x.shape[1] != test.x.shape[1] or train.classes != test.classes:
                raise ValueError("its training and test data differ in their inputs or classes")
            truth = source.truth(test.replicates.x) if source.truth else None
            if truth is not None and len(truth) != len(test.replicates):
                raise ValueError("its truth must give one distribution for each row of x")
            return Trial(train, test, truth)

        trials = Trials(make, repeats, same=source.sampling == "fixed")
        names = source.input_names or tuple(f"x{k + 1}" for k in range(trials[0].train.x.shape[1]))
        grid = _grid(trials[0])
        truth = source.truth(grid) if source.truth and len(grid) else None
        moments = None
        if isinstance(truth, Distribution) and truth.mean is not None and truth.var is not None:
            moments = Normal(truth.mean, truth.var)
        return cls(
            label, trials, source.sampling, names, source.target_name, source.note, grid, moments
        )


def _grid(trial: Trial) -> Floats:
    d = trial.train.x.shape[1]
    if d > 2 or trial.train.classes:
        return np.empty((0, d))
    axes = []
    for column in np.vstack([trial.train.replicates.x, trial.test.replicates.x]).T:
        levels = np.unique(column)  # two levels may be a category, which has nothing in between
        axes.append(
            levels if len(levels) <= 2 else np.linspace(levels[0], levels[-1], GRID_POINTS[d])
        )
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, d)

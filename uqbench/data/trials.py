"""A problem's data for one run: all that scoring needs, with no code of the problem's."""

from collections.abc import Sequence
from dataclasses import dataclass

from uqbench.data.dataset import Dataset, Task
from uqbench.data.seeds import derive_rng
from uqbench.data.source import Sampling, Source
from uqbench.predictions.base import Prediction


@dataclass(frozen=True, eq=False)
class Trial:
    """One repeat. `truth` stands at the distinct test inputs."""

    train: Dataset
    test: Dataset
    truth: Prediction | None = None


@dataclass(frozen=True, eq=False)
class ProblemData:
    label: str
    trials: Sequence[Trial]
    sampling: Sampling
    input_names: tuple[str, ...]
    target_name: str

    @property
    def task(self) -> Task:
        return self.trials[0].train.task

    @classmethod
    def draw(cls, label: str, source: Source, repeats: int, seed: int) -> "ProblemData":
        """The data depends on `seed` and the repeat alone, so all methods see the same."""
        trials = []
        for repeat in range(1 if source.sampling == "fixed" else repeats):
            split = source.split(derive_rng(seed, "data", repeat))
            train, test = split.train, split.test
            if train.x.shape[1] != test.x.shape[1] or train.classes != test.classes:
                raise ValueError("its training and test data differ in their inputs or classes")
            truth = source.truth(test.replicates.x) if source.truth else None
            if truth is not None and len(truth) != len(test.replicates):
                raise ValueError("its truth must give one distribution for each row of x")
            trials.append(Trial(train, test, truth))
        names = source.input_names or tuple(f"x{k + 1}" for k in range(train.x.shape[1]))
        trials *= repeats // len(trials)
        return cls(label, trials, source.sampling, names, source.target_name)

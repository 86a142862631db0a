"""The records that plugins register."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from uqbench.arrays import Floats
from uqbench.data.dataset import TASKS, Dataset, Task
from uqbench.data.source import Source
from uqbench.plugins.params import resolve_params
from uqbench.predictions.base import Prediction

if TYPE_CHECKING:
    from uqbench.scoring.case import Case

Predict = Callable[[Floats], Prediction]
DEVICES = ("cpu", "cuda", "mps")


@dataclass(frozen=True, eq=False)
class Cell:
    """One fit."""

    train: Dataset
    params: Mapping[str, Any] = field(default_factory=dict)
    seed: int = 0
    device: str = "cpu"
    weights: Floats | None = None
    """(n,) how much each row counts. Only for a method with the ability "weights"."""
    pretrain: Dataset | None = None
    """Data to fit first, and go on from. Only for a method with the ability "warm_start"."""


@dataclass(frozen=True, eq=False)
class Record:
    name: str

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not re.fullmatch(r"[^\[\]\s][^\[\]]*", self.name):
            raise ValueError(f"a name must be text without square brackets, not {self.name!r}")

    def _check_among(self, field_name: str, allowed: Sequence[str]) -> None:
        values = getattr(self, field_name)
        if isinstance(values, str) or not values or not set(values) <= set(allowed):
            raise ValueError(f"{self.name}: {field_name} must be a tuple drawn from {allowed}")


@dataclass(frozen=True, eq=False)
class Method(Record):
    """A way to fit data. Each function may be a "module:attribute" string, loaded on first use."""

    fit: Callable[[Cell], Predict] | str
    _: KW_ONLY
    description: str = ""
    tasks: Sequence[Task] = ("regression",)
    params: Mapping[str, Any] = field(default_factory=dict)
    """Defaults, each a plain value or a `Param`."""
    grid: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    """The values that `--tune` tries, in every combination."""
    requires: Sequence[str] = ()
    """Modules that must be installed. The first is the framework, which gets its own workers."""
    install: str = ""
    """What to `pip install` when they are missing."""
    devices: Sequence[str] = ("cpu",)
    sees_device: Callable[[str], bool] | str | None = None
    """Whether the installed framework can use a device that the machine has."""
    gains_from_gpu: Callable[[Mapping[str, Any], Sequence[Dataset]], bool] | None = None
    """Whether fits with these parameters, one to each training set, are faster on a GPU. It guides
    `--device auto`, which without it takes any GPU that the method can use."""
    fit_many: Callable[[Sequence[Cell]], Sequence[Predict]] | str | None = None
    """Fits cells at once. They share parameters, device, classes and the shape of
    `train.replicates.x`; each result must not depend on the other cells."""
    abilities: Sequence[Literal["weights", "warm_start"]] = ()
    """Which of `Cell.weights` and `Cell.pretrain` it honours."""
    seeded: bool = True
    """False if the seed has no effect, so that repeats on the same data need only one fit."""
    known_failures: Mapping[str, str] = field(default_factory=dict)
    """Checks of `uqbench check` that it fails by design, and why."""
    default: bool = True
    """Whether it takes part when no method is named."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_among("tasks", TASKS)
        self._check_among("devices", DEVICES)
        if self.abilities:
            self._check_among("abilities", ("weights", "warm_start"))
        for name, values in self.grid.items():
            for value in values:
                resolve_params(f"the grid of {self.name}", self.params, {name: value})
        if isinstance(self.requires, str):
            raise ValueError(f'{self.name}: requires must be a tuple, as in ("{self.requires}",)')

    def missing(self) -> str | None:
        """What it needs that is not installed, and how to get it. Imports nothing."""
        absent = [name for name in self.requires if find_spec(name.partition(".")[0]) is None]
        advice = f': pip install "{self.install}"' if self.install else ""
        return f"needs {' and '.join(absent)}{advice}" if absent else None


@dataclass(frozen=True, eq=False)
class Problem(Record):
    """Data to compare methods on. `build` takes the parameters as keywords."""

    build: Callable[..., Source] | str
    _: KW_ONLY
    description: str = ""
    params: Mapping[str, Any] = field(default_factory=dict)
    default: bool = True
    """Whether it takes part when no problem is named."""


@dataclass(frozen=True, eq=False)
class Metric(Record):
    """A score. `score` returns `None` where it is undefined."""

    score: Callable[["Case[Any]"], float | None]
    _: KW_ONLY
    description: str = ""
    tasks: Sequence[Task] = ("regression",)
    better: Literal["lower", "higher", "nearer the level"] = "lower"
    ratios: bool = False
    """Whether it is positive and compared by ratio, as an error is."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_among("tasks", TASKS)
        if self.better not in ("lower", "higher", "nearer the level"):
            raise ValueError(f'{self.name}: better must be "lower", "higher" or "nearer the level"')


@dataclass(frozen=True, eq=False)
class Reporter(Record):
    """An output format. `render` returns the text of `report.<name>`, or files by relative path."""

    render: Callable[[Any], str | Mapping[str, bytes]] | str
    _: KW_ONLY
    description: str = ""
    default: bool = False
    """Whether it is written when no format is named."""
    studies: bool = False
    """Whether `render` takes a study's `StudyResults` as well as a run's `Results`."""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"\w[\w.-]*", self.name):
            raise ValueError(f"a reporter's name is a file extension, not {self.name!r}")


@dataclass(frozen=True, eq=False)
class Suite(Record):
    """A run that is written down in a TOML file."""

    file: Path
    _: KW_ONLY
    description: str = ""

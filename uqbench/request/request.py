"""A run as the user asked for it."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any

from uqbench.errors import UsageError, suggestion
from uqbench.plugins.params import Param
from uqbench.plugins.records import Method, Problem
from uqbench.tables.options import DataOptions

UCI_SPLITS = 20
CALIBRATIONS = ("scale", "conformal")
LIMITS = {
    "repeats": Param(None, int, at_least=1, at_most=10_000),
    "seed": Param(None, int),
    "level": Param(None, float, above=0, below=1),
    "rank_by": Param(None, str),
    "tune": Param(False),
    "split": Param(None, str, choices=("inputs", "uci")),
    "jobs": Param(None, int, at_least=1, at_most=1024),
    "timeout": Param(None, float, above=0),
}


@dataclass(frozen=True, eq=False, kw_only=True)
class Request(DataOptions):
    """The options of `uqbench.run`, which are those of the command. `None` is the default."""

    suite: str | PathLike[str] | None = None
    methods: Sequence[str | Method] = ()
    problems: Sequence[str | Problem] = ()
    test_data: Any = None
    split: str | None = None
    repeats: int | None = None
    seed: int | None = None
    rank_by: str | None = None
    level: float | None = None
    tune: bool = False
    calibrate: Sequence[str] = ()
    device: str = "cpu"
    jobs: int | None = None
    scheduler: Any = None
    """The address of a Dask scheduler, or a `Client`."""
    timeout: float | None = None
    plugins: Sequence[str | PathLike[str]] = ()
    cache: bool = True
    formats: Sequence[str] = ()
    out: str | PathLike[str] | bool | None = None
    """The run folder: a path, `True` for a new one under `uqbench-runs/`, or `None` for none."""
    progress: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self._as_tuples("methods", "problems", "calibrate", "plugins", "formats")
        self._check(LIMITS)
        for kind in self.calibrate:
            if kind not in CALIBRATIONS:
                raise UsageError(
                    f'there is no calibration "{kind}"; {suggestion(kind, CALIBRATIONS)}'
                )
        if self.data is None:
            self._needs_data("test_data", "split")
        if self.split == "uci" and (self.repeats or 0) > UCI_SPLITS:
            raise UsageError(f"--split uci has {UCI_SPLITS} splits, so it allows no more repeats")
        if self.split and self.test_data is not None:
            raise UsageError("give --split or --test-data, not both")
        if self.split == "uci" and self.group:
            raise UsageError("--split uci splits by row, so it cannot keep a --group together")

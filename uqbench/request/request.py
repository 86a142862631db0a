"""A run as the user asked for it."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any

from uqbench.data.dataset import TASKS
from uqbench.errors import UsageError
from uqbench.execution.devices import check_device
from uqbench.plugins.params import Param, resolve_params
from uqbench.plugins.records import Method, Problem

_LIMITS = {
    "repeats": Param(None, int, at_least=1, at_most=10_000),
    "seed": Param(0),
    "level": Param(0.9, above=0, below=1),
    "jobs": Param(None, int, at_least=1, at_most=1024),
    "timeout": Param(None, float, above=0),
    "task": Param(None, str, choices=TASKS),
}


@dataclass(frozen=True, eq=False, kw_only=True)
class Request:
    """The options of `uqbench.run`, which are those of the command."""

    methods: Sequence[str | Method] = ()
    problems: Sequence[str | Problem] = ()
    data: Any = None
    """A file, a data frame, an (n, d) array, or the pair `(x, y)`."""
    target: Any = None
    """The name of a column of `data`, or the n values themselves."""
    test_data: Any = None
    inputs: Sequence[str] = ()
    ignore: Sequence[str] = ()
    task: str | None = None
    repeats: int | None = None
    seed: int = 0
    rank_by: str | None = None
    level: float = 0.9
    device: str = "cpu"
    jobs: int | None = None
    timeout: float | None = None
    plugins: Sequence[str | PathLike[str]] = ()
    cache: bool = True
    formats: Sequence[str] = ()
    out: str | PathLike[str] | bool | None = None
    """The run folder: a path, `True` for a new one under `uqbench-runs/`, or `None` for none."""
    progress: bool = True

    def __post_init__(self) -> None:
        for name in ("methods", "problems", "inputs", "ignore", "plugins", "formats"):
            value = getattr(self, name)
            single = isinstance(value, str | PathLike | Method | Problem)
            vars(self)[name] = (value,) if single else () if value is None else tuple(value)
        given = {name: getattr(self, name) for name in _LIMITS}
        vars(self).update(resolve_params("run", _LIMITS, given))
        check_device(self.device)
        if self.data is None:
            for name in ("target", "test_data", "inputs", "ignore", "task"):
                if (value := getattr(self, name)) is not None and not (
                    isinstance(value, tuple) and not value
                ):
                    raise UsageError(f"--{name.replace('_', '-')} needs --data")

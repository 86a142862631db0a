"""What `evaluate` takes and gives."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from uqbench.arrays import Floats
from uqbench.plugins.records import Cell, Method
from uqbench.predictions.base import Prediction

Status = Literal["ok", "failed", "timeout", "skipped"]


@dataclass(frozen=True, eq=False)
class Job:
    """A cell, the method that fits it, and the (n, d) points to predict at."""

    method: Method
    cell: Cell
    queries: Floats
    plugin_file: Path | None = None
    """The local file that defines the method, which a worker must run first."""
    extra_queries: Mapping[str, Floats] = field(default_factory=dict)
    """Further named sets of points, which are not timed. One that fails is just left out."""


@dataclass(frozen=True, eq=False, slots=True)
class Outcome:
    """A prediction, or the reason that there is none."""

    status: Status
    prediction: Prediction | None = None
    message: str = ""
    fit_seconds: float | None = None
    predict_seconds: float | None = None
    fitted_together: int = 1
    """How many cells shared the fit; `fit_seconds` is this cell's equal share."""
    cached: bool = False
    device: str = ""
    key: str = ""
    extras: Mapping[str, Prediction] = field(default_factory=dict)
    """The predictions at `Job.extra_queries`."""
    tuned: str = ""
    """The settings that tuning chose."""
    diagnostics: Mapping[str, float] = field(default_factory=dict)
    """What the method reported about its fit, in `predict.diagnostics`."""


def derived_key(*parts: str) -> str:
    """The key of an outcome that was computed from another."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:40]

"""Which uncertainty model should I trust on this problem?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from uqbench.arrays import Floats, Ints
from uqbench.data.dataset import Dataset, Replicates
from uqbench.data.scaling import Scaling
from uqbench.data.seeds import derive_rng, derive_seed
from uqbench.data.source import Source, Split, split_by_input, table_source
from uqbench.errors import FitFailed, Skip, UsageError
from uqbench.estimators import fit_classifier, from_estimator
from uqbench.execution.job import Job, Outcome
from uqbench.plugins.hookspecs import hookimpl
from uqbench.plugins.params import Param
from uqbench.plugins.records import Cell, Method, Metric, Predict, Problem, Reporter, Suite
from uqbench.predictions.base import Prediction
from uqbench.predictions.classification import ClassProbabilities
from uqbench.predictions.empirical import Quantiles, Samples
from uqbench.predictions.regression import Distribution, Mixture, Normal
from uqbench.predictions.student import StudentT
from uqbench.scoring.case import Case
from uqbench.scoring.sketch import Sketch
from uqbench.text import printable
from uqbench.version import __version__

if TYPE_CHECKING:
    from uqbench.benchmark import run
    from uqbench.checking.running import check
    from uqbench.execution.evaluate import evaluate
    from uqbench.fitting import fit
    from uqbench.inspecting import inspect
    from uqbench.predicting import predict
    from uqbench.reporting import report
    from uqbench.request.request import Request
    from uqbench.results.results import Results
    from uqbench.sampling import sample
    from uqbench.scoring.foreign import score
    from uqbench.scoring.ranking import Ranked
    from uqbench.studies import study
    from uqbench.studies.record import Chart
    from uqbench.studies.results import StudyResults
    from uqbench.suggesting import suggest

# These bring in pandas or the worker pool, which neither a worker nor `uqbench list` needs.
_LAZY = {
    "run": "benchmark",
    "evaluate": "execution.evaluate",
    "fit": "fitting",
    "inspect": "inspecting",
    "predict": "predicting",
    "report": "reporting",
    "sample": "sampling",
    "score": "scoring.foreign",
    "study": "studies",
    "suggest": "suggesting",
    "Chart": "studies.record",
    "StudyResults": "studies.results",
    "check": "checking.running",
    "Request": "request.request",
    "Results": "results.results",
    "Ranked": "scoring.ranking",
}

__all__ = [
    "Case",
    "Cell",
    "Chart",
    "ClassProbabilities",
    "Dataset",
    "Distribution",
    "FitFailed",
    "Floats",
    "Ints",
    "Job",
    "Method",
    "Metric",
    "Mixture",
    "Normal",
    "Outcome",
    "Param",
    "Predict",
    "Prediction",
    "Problem",
    "Quantiles",
    "Ranked",
    "Replicates",
    "Reporter",
    "Request",
    "Results",
    "Samples",
    "Scaling",
    "Sketch",
    "Skip",
    "Source",
    "Split",
    "StudentT",
    "StudyResults",
    "Suite",
    "UsageError",
    "__version__",
    "check",
    "derive_rng",
    "derive_seed",
    "evaluate",
    "fit",
    "fit_classifier",
    "from_estimator",
    "hookimpl",
    "inspect",
    "predict",
    "printable",
    "report",
    "run",
    "sample",
    "score",
    "split_by_input",
    "study",
    "suggest",
    "table_source",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name == "studies":
            return import_module("uqbench.studies")
        if name not in _LAZY:
            raise AttributeError(f"module 'uqbench' has no attribute {name!r}")
        return getattr(import_module(f"uqbench.{_LAZY[name]}"), name)

    def __dir__() -> list[str]:
        return __all__

"""The built-in problems and suites."""

from importlib.util import find_spec
from pathlib import Path

from uqbench import Problem, Suite, hookimpl
from uqbench_problems import borrowed, iris, library, sources
from uqbench_problems.composite import problem as composite
from uqbench_problems.experiment import as_problem

SUITES = {
    "paper": "The paper's four grids",
    "slides": "The slides' regression and classification experiments",
    "full": "Every method on every problem",
}


@hookimpl
def uqbench_problems() -> list[Problem]:
    return [
        *(as_problem(function, default=True) for function in sources.FUNCTIONS),
        composite.PROBLEM,
        Problem(
            "iris", iris.build, description="Three species of iris, split 75/75 (Fisher, 1936)"
        ),
        *map(as_problem, library.FUNCTIONS),
        *([borrowed.PROBLEM] if find_spec("uqtestfuns") else []),
    ]


@hookimpl
def uqbench_suites() -> list[Suite]:
    folder = Path(__file__).with_name("suites")
    return [Suite(name, folder / f"{name}.toml", description=text) for name, text in SUITES.items()]

"""The built-in problems."""

from uqbench import Problem, hookimpl
from uqbench_problems import iris, sources
from uqbench_problems.experiment import as_problem


@hookimpl
def uqbench_problems() -> list[Problem]:
    return [
        *(as_problem(function, default=True) for function in sources.FUNCTIONS),
        Problem("iris", iris.build, description="Three species of iris, split 75/75 (Fisher, 1936)"),
    ]

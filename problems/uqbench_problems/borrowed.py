"""The functions of UQTestFuns (Wicaksono and Hecht, 2023), with their own input distributions."""

from difflib import get_close_matches
from typing import Any

import numpy as np

from uqbench import Floats, Param, Problem, Source, UsageError
from uqbench_problems.experiment import OPTIONS, build_source
from uqbench_problems.function import Function

TAIL = 0.00135  # an unbounded input's box holds what ±3 sd holds of a normal


def build(name: str, dim: int | None, **options: Any) -> Source:
    import uqtestfuns  # here, because it takes a second

    known = {each.lower(): each for each in uqtestfuns.list_functions(tabulate=False)}
    if name.lower() not in known:
        close = get_close_matches(name.lower(), known, n=3) or known
        raise UsageError(f'there is no function "{name}"; try {", ".join(known[k] for k in close)}')
    name = known[name.lower()]
    free = name in uqtestfuns.list_functions(input_dimension="M", tabulate=False)
    borrowed = getattr(uqtestfuns, name)(dim or 2) if free else getattr(uqtestfuns, name)()
    if dim not in (None, borrowed.input_dimension):
        raise UsageError(f"{name} has {borrowed.input_dimension} inputs, so dim cannot be {dim}")
    if borrowed.output_dimension != 1:
        raise UsageError(f"{name} has several outputs, and a problem has one")
    marginals = borrowed.prob_input.marginals

    def from_unit(u: Floats) -> Floats:
        return np.column_stack([m.icdf(column) for m, column in zip(marginals, u.T, strict=True)])

    ends = np.array(
        [[0, 1] if m.distribution == "uniform" else [TAIL, 1 - TAIL] for m in marginals]
    )
    bounds = from_unit(ends.T.astype(float)).T.tolist()
    names = tuple(m.name or f"x{k + 1}" for k, m in enumerate(marginals))
    function = Function(
        name, borrowed, bounds, borrowed.description, inputs=names, from_unit=from_unit
    )
    return build_source(function, **options)


PROBLEM = Problem(
    "uqtestfuns",
    build,
    description="Any function of UQTestFuns, as in uqtestfuns[name=Piston]",
    params={"name": "Piston", "dim": Param(None, int, at_least=1, at_most=1000), **OPTIONS},
    default=False,
)

"""The hooks. Each takes no arguments and returns a list of records."""

from collections.abc import Sequence

import pluggy

from uqbench.plugins.records import Method, Metric, Problem, Reporter, Suite

hookspec = pluggy.HookspecMarker("uqbench")
hookimpl = pluggy.HookimplMarker("uqbench")


@hookspec
def uqbench_methods() -> Sequence[Method]:
    """Ways to fit data."""
    return ()


@hookspec
def uqbench_problems() -> Sequence[Problem]:
    """Data to compare methods on."""
    return ()


@hookspec
def uqbench_metrics() -> Sequence[Metric]:
    """Scores, each a column of every table."""
    return ()


@hookspec
def uqbench_reporters() -> Sequence[Reporter]:
    """Output formats."""
    return ()


@hookspec
def uqbench_suites() -> Sequence[Suite]:
    """Runs that can be asked for by name."""
    return ()

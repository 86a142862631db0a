"""A problem's inputs as the user knows them: a category is one variable, not its 0/1 features."""

from dataclasses import dataclass

import numpy as np

from uqbench.arrays import Floats
from uqbench.data.seeds import derive_rng
from uqbench.request.plan import Contest
from uqbench.tables.schema import Schema, Variable

POPULATION = 100_000


def schema_of(contest: Contest) -> Schema:
    if contest.reading:
        return contest.reading.schema
    return Schema(tuple(map(Variable, contest.data.input_names)))


@dataclass(frozen=True, eq=False)
class Marginals:
    """Each variable's own distribution: the problem's, or that of a table's distinct inputs."""

    schema: Schema
    ordered: Floats
    """(n, variables), each column sorted."""

    @classmethod
    def of(cls, contest: Contest) -> "Marginals":
        source, schema = contest.source, schema_of(contest)
        if source.draw_inputs or source.bounds is not None:
            x = source.new_inputs(POPULATION, derive_rng(contest.seed, "marginals"))
        else:
            table = contest.reading.data if contest.reading else contest.data.trials[0].train
            x = table.replicates.x
        return cls(schema, np.sort(schema.to_values(x), axis=0))

    def at(self, unit: Floats) -> Floats:
        """The features for points of the unit cube, taking the variables as independent."""
        rows = (unit * len(self.ordered)).astype(int)
        return self.schema.to_features(np.take_along_axis(self.ordered, rows, axis=0))

"""From trained networks' outputs to a prediction in the data's own units."""

from dataclasses import dataclass, field

import numpy as np

import uqbench
from uqbench import Floats, Scaling
from uqbench_methods.networks.holdout import Widening
from uqbench_methods.networks.network import Network
from uqbench_methods.networks.recipe import log_probabilities, mean_and_variance


@dataclass(frozen=True, eq=False)
class Predictor:
    network: Network
    scaling: Scaling
    widening: Widening | None = None
    temperature: float = 1
    diagnostics: dict[str, float] = field(default_factory=dict)

    def __call__(self, x: Floats) -> uqbench.Prediction:
        outputs = self.network(self.scaling.inputs(x))
        if self.network.recipe.loss == "classes":
            return uqbench.ClassProbabilities(np.exp(log_probabilities(outputs / self.temperature)))
        means, variances = mean_and_variance(outputs)
        if self.widening:
            means, variances = self.widening.apply(means, variances)
        if len(means) == 1:
            return uqbench.Normal(means[0], aleatoric_var=variances[0]).rescaled(*self.scaling.y)
        return uqbench.Mixture(means, variances).rescaled(*self.scaling.y)

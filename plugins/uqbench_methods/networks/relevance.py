"""How much of a network's attention each input gets.

A network treats all inputs alike, so it fits noise along those that do not matter and is slow to
learn those along which the response changes fast. Scaling each by its relevance mends both.
"""

from dataclasses import replace

import numpy as np

from uqbench import Dataset, Scaling
from uqbench_methods.gps.collapsed import most_likely, sample_of

LEAST_GAIN, MOST_GAIN = 0.1, 8


def scaling_by_relevance(train: Dataset, sample: int) -> Scaling:
    """Standardised, and then times a gain from the lengths of a rough GP on `sample` inputs."""
    scaling = Scaling.of(train)
    if train.classes:
        return scaling
    data = scaling.replicates(train.replicates)
    # Copies of a row would pass for a lack of noise.
    some = sample_of(replace(data, count=np.where(data.var > 0, data.count, 1)), sample)
    signal, noise, lengths = np.split(np.exp(most_likely(some, rough=True)), [1, 2])
    # An input with a long length still matters if its slight effect stands out of the noise.
    clarity = signal / noise / lengths**2
    gain = np.maximum(len(lengths) ** 0.5 / 2 / lengths, 0.7 * clarity / (clarity + 0.3))
    gain *= max(1, 0.4 / gain.max())  # where the GP finds nothing, the network still may
    least = min(1, LEAST_GAIN * (len(data) / len(some)) ** 0.5)  # a sample misses weak effects
    return replace(scaling, x_scale=scaling.x_scale / gain.clip(least, MOST_GAIN))

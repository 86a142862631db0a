"""Problems that were kept aside while the defaults were tuned. Do not tune on them."""

import numpy as np

import uqbench


def problem(name, mean, sd, inputs, points, replicates):
    """On the unit cube. `replicates` are the counts to draw from."""

    def draw(rng, points, counts):
        x = rng.random((points, inputs)).repeat(rng.choice(counts, points), axis=0)
        return uqbench.Dataset(x, rng.normal(mean(x.T), sd(x.T)))

    return uqbench.Problem(
        name,
        lambda: uqbench.Source(
            lambda rng: uqbench.Split(draw(rng, points, replicates), draw(rng, 1000, [2])),
            truth=lambda x: uqbench.Normal(mean(x.T), sd(x.T) ** 2),
        ),
    )


def ringing(x):
    after = np.maximum(x[0] - 0.25, 0)
    return -np.exp(-6 * after) * np.sin(22 * after)


def bump(x):
    return np.exp(-60 * ((x[0] - 0.3) ** 2 + (x[1] - 0.65) ** 2))


PROBLEMS = [
    problem(
        "ringing", ringing, lambda x: 0.02 + 0.2 * np.exp(-25 * (x[0] - 0.5) ** 2), 1, 200, [1]
    ),
    problem("bump", lambda x: 2 * bump(x) + x[1], lambda x: 0.05 + 0.15 * x[0], 6, 300, [2]),
    problem(
        "cliff",
        lambda x: np.where(x[1] > 0.3 + 0.4 * x[0] ** 2, 1.5, 0) + np.sin(3 * x[2]),
        lambda x: 0.1 + 0.2 * x[2] ** 2,
        inputs=4,
        points=250,
        replicates=[1, 1, 2, 8],
    ),
    problem(
        "needles",
        lambda x: np.exp(2 * x[0]) * np.cos(4 * x[1]) + 3 * np.abs(x[2] - 0.4),
        lambda x: 0.15 * np.exp(1.5 * x[3]),
        inputs=15,
        points=350,
        replicates=[1],
    ),
    problem(
        "scarce",
        lambda x: x[0] / (0.15 + x[0]) * (1 + x[1]),
        lambda x: 0.03 + 0.12 * x[0] * x[1],
        inputs=3,
        points=40,
        replicates=[1, 3, 5],
    ),
    problem(
        "valley",
        lambda x: np.log(0.05 + 8 * (x[1] - x[0] ** 2) ** 2 + (1 - x[2]) ** 2),
        lambda x: 0.1 + 0.25 * np.sin(np.pi * x[0]) ** 2,
        inputs=5,
        points=200,
        replicates=[3],
    ),
]


@uqbench.hookimpl
def uqbench_problems():
    return PROBLEMS

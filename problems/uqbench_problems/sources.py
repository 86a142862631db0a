"""The functions of the two source documents."""

import numpy as np

from uqbench import Floats
from uqbench_problems.function import Function


def cubic(x: Floats) -> Floats:
    return x[:, 0] ** 3


def ishigami(x: Floats) -> Floats:
    return np.asarray(np.sin(x[:, 0]) * (1 + 0.1 * x[:, 2] ** 4) + 7 * np.sin(x[:, 1]) ** 2)


def herbie(x: Floats, ripple: float = 0.05) -> Floats:
    bumps = np.exp(-((x - 1) ** 2)) + np.exp(-0.8 * (x + 1) ** 2)
    return np.asarray(-np.prod(bumps - ripple * np.sin(8 * (x + 0.1)), axis=1))


def shubert(x: Floats) -> Floats:
    return np.asarray(np.prod(sum(k * np.cos((k + 1) * x + k) for k in range(1, 6)), axis=1))


FUNCTIONS = [
    Function(
        "cubic",
        cubic,
        [(-1, 1)],
        "x³ with noise that grows with x (the paper, Eq. 10)",
        noises={"paper": lambda x, f: 0.1 * (2 + x[:, 0])},
        defaults={"points": 100, "test_points": 50, "noise": "paper"},
    ),
    Function(
        "ishigami",
        ishigami,
        [(-np.pi, np.pi)] * 3,
        "Three inputs, noise variance 0.2|f| (the paper, Eq. 14 and 15)",
        noises={"paper": lambda x, f: np.sqrt(0.2 * abs(f)), "paper-sd": lambda x, f: 0.2 * abs(f)},
        defaults={"noise": "paper"},
    ),
    Function("herbie", herbie, [(-2, 2)], "Rippled bumps (Lee et al., 2011)", dims=(1, 2)),
    Function("shubert", shubert, [(-2, 2)], "Many sharp peaks (Shubert, 1972)", dims=(1, 2)),
]

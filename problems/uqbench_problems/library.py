"""Test functions of the Dakota toolkit and the Virtual Library of Simulation Experiments.

Inputs are uniform within the bounds. Where the literature has normal ones, as for the cantilever
and the short column, the bounds are the mean ± 3 sd.
"""

from functools import partial

import numpy as np

from uqbench import Floats, Param
from uqbench_problems.function import Function
from uqbench_problems.sources import herbie

UNIT, ANY = [(0.0, 1.0)], (1, 2)
GERSTNER = {
    "iso1": (10, 10),
    "iso2": (1, 1),
    "iso3": (10, 10),
    "aniso1": (1, 10),
    "aniso2": (1, 10),
    "aniso3": (10, 5),
}


# Genz's six families, with every difficulty 5 and every shift ½.
def gaussian_peak(x: Floats) -> Floats:
    return np.asarray(np.exp(-25 * ((x - 0.5) ** 2).sum(axis=1)))


def oscillatory(x: Floats) -> Floats:
    return np.asarray(np.cos(np.pi + 5 * x.sum(axis=1)))


def product_peak(x: Floats) -> Floats:
    return np.asarray(np.prod(1 / (5**-2 + (x - 0.5) ** 2), axis=1))


def corner_peak(x: Floats) -> Floats:
    return np.asarray((1 + 5 * x.sum(axis=1)) ** -(x.shape[1] + 1))


def continuous(x: Floats) -> Floats:
    return np.asarray(np.exp(-5 * np.abs(x - 0.5).sum(axis=1)))


def discontinuous(x: Floats) -> Floats:
    return np.where((x[:, :2] > 0.5).any(axis=1), 0, np.exp(5 * x.sum(axis=1)))


def gerstner(x: Floats, variant: str) -> Floats:
    weights = np.array(GERSTNER[variant])
    if variant.endswith("1"):
        return np.asarray(np.exp(-(x**2)) @ weights)
    if variant.endswith("2"):
        return np.asarray(np.exp(x) @ weights + weights[1] * np.exp(x.prod(axis=1)))
    return np.asarray(np.exp(-(x**2) @ weights))


def sobol_g(x: Floats) -> Floats:
    a = np.arange(x.shape[1]) / 2
    return np.asarray(np.prod((np.abs(4 * x - 2) + a) / (1 + a), axis=1))


def rosenbrock(x: Floats) -> Floats:
    return np.asarray((100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (1 - x[:, :-1]) ** 2).sum(axis=1))


def friedman(x: Floats) -> Floats:
    a, b, c, d, e = x[:, :5].T
    return np.asarray(10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e)


def forrester(x: Floats) -> Floats:
    return (6 * x[:, 0] - 2) ** 2 * np.sin(12 * x[:, 0] - 4)


def cantilever(x: Floats, response: str) -> Floats:
    """Each response as a share of its limit, less 1: above 0 the beam fails."""
    strength, modulus, across, down, w, t = x.T
    if response == "stress":
        return np.asarray(600 * (down / (w * t**2) + across / (w**2 * t)) / strength - 1)
    return np.asarray(
        4 * 100**3 / (modulus * w * t) * np.hypot(down / t**2, across / w**2) / 2.2535 - 1
    )


def short_column(x: Floats) -> Floats:
    b, h, force, moment, strength = x.T
    return np.asarray(1 - 4 * moment / (b * h**2 * strength) - (force / (b * h * strength)) ** 2)


def borehole(x: Floats, gain: float = 2 * np.pi, base: float = 1) -> Floats:
    rw, r, tu, hu, tl, hl, length, kw = x.T
    log = np.log(r / rw)
    return np.asarray(
        gain * tu * (hu - hl) / (log * (base + 2 * length * tu / (log * rw**2 * kw) + tu / tl))
    )


def otl_circuit(x: Floats) -> Floats:
    rb1, rb2, rf, rc1, rc2, beta = x.T
    gain = beta * (rc2 + 9)
    return np.asarray(
        ((12 * rb2 / (rb1 + rb2) + 0.74) * gain + 11.35 * rf + 0.74 * rf * gain / rc1) / (gain + rf)
    )


FUNCTIONS = [
    Function(
        "smooth-herbie",
        partial(herbie, ripple=0),
        [(-2, 2)],
        "Herbie without its ripple (Lee et al., 2011)",
        ANY,
    ),
    Function("gaussian-peak", gaussian_peak, UNIT, "One smooth peak (Genz, 1984)", ANY),
    Function("genz-oscillatory", oscillatory, UNIT, "A plane wave (Genz, 1984)", ANY),
    Function("genz-product-peak", product_peak, UNIT, "A peak with long ridges (Genz, 1984)", ANY),
    Function("genz-corner-peak", corner_peak, UNIT, "A spike in one corner (Genz, 1984)", ANY),
    Function("genz-continuous", continuous, UNIT, "A peak with kinks (Genz, 1984)", ANY),
    Function("genz-discontinuous", discontinuous, UNIT, "A cliff (Genz, 1984)", ANY),
    Function(
        "gerstner",
        gerstner,
        [(-1, 1)] * 2,
        "Six sums of exponentials (Gerstner and Griebel, 2003)",
        params={"variant": Param("iso1", choices=tuple(GERSTNER))},
    ),
    Function(
        "sobol-g", sobol_g, UNIT, "Kinks of falling weight (Saltelli and Sobol, 1995)", (1, 4)
    ),
    Function("rosenbrock", rosenbrock, [(-2, 2)], "A curved valley (Rosenbrock, 1960)", (2, 2)),
    Function(
        "friedman",
        friedman,
        UNIT,
        "Five inputs that matter; the rest do not (Friedman, 1991)",
        (5, 10),
    ),
    Function(
        "forrester",
        forrester,
        UNIT,
        "One input, two minima (Forrester et al., 2008)",
        low=lambda x: forrester(x) / 2 + 10 * (x[:, 0] - 0.5) - 5,
    ),
    Function(
        "sine",
        lambda x: np.sin(x[:, 0]),
        [(-10, 10)],
        "sin x, with 2 sin(x)/x as its weak version (the slides)",
        low=lambda x: 2 * np.sinc(x[:, 0] / np.pi),
    ),
    Function(
        "cantilever",
        cantilever,
        [(34e3, 46e3), (2.465e7, 3.335e7), (200, 800), (700, 1300), (1, 4), (1, 4)],
        "A beam under two loads (Wu et al., 2001)",
        inputs=("R", "E", "X", "Y", "w", "t"),
        params={"response": Param("displacement", choices=("displacement", "stress"))},
    ),
    Function(
        "short-column",
        short_column,
        [(5, 15), (15, 25), (200, 800), (800, 3200), (3.5, 6.5)],
        "A column's limit state (Kuschel and Rackwitz, 1997)",
        inputs=("b", "h", "P", "M", "Y"),
    ),
    Function(
        "borehole",
        borehole,
        [
            (0.05, 0.15),
            (100, 50e3),
            (63070, 115600),
            (990, 1110),
            (63.1, 116),
            (700, 820),
            (1120, 1680),
            (9855, 12045),
        ],
        "Water flow through a borehole (Morris et al., 1993)",
        inputs=("rw", "r", "Tu", "Hu", "Tl", "Hl", "L", "Kw"),
        low=partial(borehole, gain=5, base=1.5),  # Xiong, Qian and Wu, 2013
    ),
    Function(
        "otl-circuit",
        otl_circuit,
        [(50, 150), (25, 70), (0.5, 3), (1.2, 2.5), (0.25, 1.2), (50, 300)],
        "A push-pull circuit's voltage (Ben-Ari and Steinberg, 2007)",
        inputs=("Rb1", "Rb2", "Rf", "Rc1", "Rc2", "beta"),
    ),
]

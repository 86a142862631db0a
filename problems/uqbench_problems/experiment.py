"""From a test function to a problem: its design, replicates, noise and labels, written once."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import scipy

import uqbench
from uqbench import Dataset, Floats, Param, UsageError
from uqbench_problems.designs import DESIGNS, latin_hypercube, sobol
from uqbench_problems.function import Function

NOISES = ("none", "constant", "two-level", "proportional", "heavy-tailed")
TAIL_DF = 3
MOST_VALUES = 200_000_000  # rows × inputs of one data set
REFERENCE_POINTS = 2**16
TRUTH_DRAWS = 2**11
OPTIONS = {
    "points": Param(300, at_least=2),
    "test_points": Param(100, at_least=2),
    "replicates": Param(10, at_least=1),
    "test_replicates": Param(None, int, at_least=1),
    "design": Param("random", choices=tuple(DESIGNS)),
    "noise": Param("two-level", choices=NOISES),
    "noise_scale": Param(1.0, above=0),
    "input_noise": Param(0.0, at_least=0, at_most=1),
    "classes": Param(None, int, at_least=2, at_most=100),
    "thresholds": Param(None, object),
}


def as_problem(function: Function, default: bool = False) -> uqbench.Problem:
    noise = replace(OPTIONS["noise"], choices=(*function.noises, *NOISES))
    params = {**function.params, **OPTIONS, "noise": noise}
    if function.dims:
        params = {"dim": Param(function.dims[1], at_least=function.dims[0], at_most=1000), **params}
    params |= {name: replace(params[name], default=v) for name, v in function.defaults.items()}
    return uqbench.Problem(
        function.name,
        partial(build_source, function),
        description=function.description,
        params=params,
        default=default,
    )


def build_source(function: Function, **params: Any) -> uqbench.Source:
    formula = partial(function.formula, **{name: params.pop(name) for name in function.params})
    experiment = Experiment(replace(function, formula=formula), **params)
    low: Any = function.low
    return uqbench.Source(
        experiment.split,
        bounds=experiment.box,
        draw_inputs=partial(experiment.inputs, design=experiment.design),
        observe=experiment.observe,
        observe_low=(lambda x, rng: low(x)) if low else None,
        truth=experiment.truth,
        input_names=function.inputs,
        classes=experiment.class_names,
    )


@dataclass(frozen=True)
class Experiment:
    function: Function
    points: int
    test_points: int
    replicates: int
    test_replicates: int | None
    design: str
    noise: str
    noise_scale: float
    input_noise: float
    classes: int | None
    thresholds: object
    dim: int | None = None

    def split(self, rng: np.random.Generator) -> uqbench.Split:
        # Streams of their own: the test data stays the same when the training budget changes.
        train, test = rng.spawn(2)
        return uqbench.Split(
            self._sample(self.points, self.replicates, self.design, train),
            self._sample(self.test_points, self.test_replicates or self.replicates, "random", test),
        )

    def inputs(self, n: int, rng: np.random.Generator, design: str) -> Floats:
        return self._from_unit(DESIGNS[design](n, len(self.box), rng))

    def observe(self, x: Floats, rng: np.random.Generator) -> np.ndarray:
        shifts = rng.standard_normal(x.shape) if self.input_noise else np.zeros(1)
        draws = rng.standard_t(TAIL_DF, len(x)) if self._heavy else rng.standard_normal(len(x))
        y = self._response(x, shifts, draws)
        return np.searchsorted(self._cuts, y) if self.class_names else y

    def truth(self, x: Floats) -> uqbench.Prediction:
        y = self._distribution(x)
        if not self.class_names:
            return y
        rows, below = np.arange(len(x)), []
        for cut in self._cuts:
            cdf = y.cdf(np.full(len(x), cut), rows)
            below.append(self.function.formula(x) <= cut if cdf is None else cdf)
        return uqbench.ClassProbabilities(np.diff(np.array(below, float).T, prepend=0, append=1))

    @cached_property
    def box(self) -> Floats:
        return self.function.box(self.dim)

    @cached_property
    def class_names(self) -> tuple[str, ...]:
        return tuple(f"class {k + 1}" for k in range(len(self._cuts) + 1) if len(self._cuts))

    def _sample(
        self, points: int, replicates: int, design: str, rng: np.random.Generator
    ) -> Dataset:
        if (values := points * replicates * len(self.box)) > MOST_VALUES:
            raise UsageError(f"it would hold {values:,} input values; the limit is {MOST_VALUES:,}")
        x = self.inputs(points, rng, design).repeat(replicates, axis=0)
        return Dataset(x, self.observe(x, rng), self.class_names)

    def _from_unit(self, u: Floats) -> Floats:
        if self.function.from_unit:
            return self.function.from_unit(u)
        return np.asarray(self.box[:, 0] + u * np.ptp(self.box, axis=1))

    def _response(self, x: Floats, shifts: Floats, draws: Floats) -> Floats:
        """y, given standard draws of the input noise and of the output noise."""
        if self.input_noise:
            low, high = np.minimum(self.box[:, 0], x), np.maximum(self.box[:, 1], x)
            x = np.clip(x + self.input_noise * np.ptp(self.box, axis=1) * shifts, low, high)
        f = self.function.formula(x)
        unit_variance = np.sqrt((TAIL_DF - 2) / TAIL_DF) if self._heavy else 1
        return np.asarray(f + self._noise_sd(x, f) * unit_variance * draws)

    def _distribution(self, x: Floats) -> uqbench.Distribution:
        if not self.input_noise:
            f = self.function.formula(x)
            var = self._noise_sd(x, f) ** 2
            return uqbench.StudentT(f, var, df=TAIL_DF) if self._heavy else uqbench.Normal(f, var)
        # Through a curved function, input noise has no closed form: integrate on Sobol points.
        u = sobol(TRUTH_DRAWS, x.shape[1] + 1, np.random.default_rng(0))
        shifts, last = scipy.special.ndtri(u[:, :-1]), u[:, -1]
        draws = scipy.special.stdtrit(TAIL_DF, last) if self._heavy else scipy.special.ndtri(last)
        return uqbench.Samples(np.array([self._response(row[None], shifts, draws) for row in x]).T)

    def _noise_sd(self, x: Floats, f: Floats) -> Floats:
        sd: Floats | float
        if self.noise in self.function.noises:
            sd = self.function.noises[self.noise](x, f)
        elif self.noise == "proportional":
            sd = 0.1 * np.abs(f)
        elif self.noise == "two-level":
            middle = self._from_unit(np.full((1, x.shape[1]), 0.5))[0, 0]
            sd = np.where(x[:, 0] < middle, 0.05, 0.2) * self._reference.std()
        else:
            sd = 0.0 if self.noise == "none" else 0.1 * self._reference.std()
        return np.broadcast_to(self.noise_scale * sd, f.shape)

    @property
    def _heavy(self) -> bool:
        return self.noise == "heavy-tailed"

    @cached_property
    def _reference(self) -> Floats:
        """Values across the domain, the same in every run, for the function's sd and quantiles."""
        u = latin_hypercube(REFERENCE_POINTS, len(self.box), np.random.default_rng(0))
        return self.function.formula(self._from_unit(u))

    @cached_property
    def _cuts(self) -> Floats:
        if self.thresholds is None:
            shares = np.linspace(0, 1, (self.classes or 1) + 1)[1:-1]
            return np.quantile(self._reference, shares) if self.classes else shares
        if self.classes:
            raise UsageError("give classes or thresholds, not both")
        try:
            cuts = np.array(str(self.thresholds).split(":"), dtype=float)
            if np.isfinite(cuts).all() and (np.diff(cuts) > 0).all():
                return cuts
        except ValueError:
            pass
        raise UsageError(
            f"thresholds must be rising numbers such as 0:2.5, not {self.thresholds!r}"
        )

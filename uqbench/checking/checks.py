"""The checks. Each is a procedure that ends quietly, or raises `Mistake` with the likely cause."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from uqbench.checking.bench import CLASS_CUTS, NOISE_SD, POINTS, Bench, Mistake, finished
from uqbench.checking.comparing import centre_and_sd, differ, members_of
from uqbench.data.dataset import Dataset
from uqbench.data.seeds import derive_rng
from uqbench.errors import Skip
from uqbench.procedures.drive import Procedure, together


def shapes(bench: Bench) -> Procedure[None]:
    base, extra = bench.data(60), derive_rng("check", "columns").normal(size=(60, 2))
    wide = Dataset(np.hstack([base.x, extra]), base.y, base.classes)
    try:
        yield from together(bench.fit(), *(bench.fit(wide, wide.x[:n]) for n in (1, 3, 7)))
    except Mistake as error:
        if "read-only" in str(error):
            raise Skip("it writes to its inputs") from None
        hint = "wrong shapes? " * any(
            word in str(error) for word in ("shape", "predictions for", "dimension", "broadcast")
        )
        raise Mistake(f"{hint}With 1 or 3 inputs and 1 to 500 points: {error}") from None


def inputs(bench: Bench) -> Procedure[None]:
    [outcome] = yield [bench.job(bench.data())]
    if "read-only" in outcome.message or outcome.diagnostics.get("changed"):
        raise Mistake(
            "inputs changed: it writes to x or y, which other fits share; copy them first"
        )


def mean(bench: Bench) -> Procedure[None]:
    centre = centre_and_sd((yield from bench.fit()).prediction)[0]
    if bench.task == "classification":
        right = np.mean(centre.argmax(axis=1) == np.digitize(POINTS[:, 0], CLASS_CUTS))
        if right < 0.6:
            raise Mistake(
                f"only {right:.0%} of easy points get their class: are the columns in the order "
                "of train.classes?"
            )
    elif (error := np.sqrt(np.mean((centre - POINTS[:, 0]) ** 2))) > NOISE_SD:
        raise Mistake(
            f"its mean misses y = x by {error:.2g}: scaling not undone, or y of shape (n, 1) "
            "broadcast in the loss?"
        )


def noise(bench: Bench) -> Procedure[None]:
    sd = float(np.median(centre_and_sd((yield from bench.fit()).prediction)[1]))
    if not 0.41 < sd < 0.61:
        causes = {
            "noise left out: the variance must include the noise of an observation": sd < 0.2,
            "variance given as sd, and so squared twice": sd < 0.3,
            "too narrow: scaling not undone, or overfitted?": sd < 0.5,
            "sd given as variance": sd < 0.8,
            "too wide: a logarithm, or scaling not undone?": True,
        }
        cause = next(cause for cause, applies in causes.items() if applies)
        raise Mistake(f"{cause} (noise of sd {NOISE_SD} got sd {sd:.2g})")


def _in_other_units(bench: Bench, x_scale: float, scale: float, shift: float) -> Procedure[None]:
    data = bench.data()
    changed = Dataset(
        x_scale * data.x, data.y if data.classes else scale * data.y + shift, data.classes
    )
    plain, other = yield from together(bench.fit(), bench.fit(changed, x_scale * POINTS))
    centre, sd = centre_and_sd(plain.prediction)
    new_centre, new_sd = centre_and_sd(other.prediction)
    change = f"x × {x_scale:g}" if x_scale != 1 else f"y × {scale:g} + {shift:g}"
    ratio = np.median(new_sd / sd)
    moved = np.mean(np.abs((new_centre - shift) / scale - centre) / sd)
    if not 0.8 < ratio / scale < 1.25:
        causes = {
            "scaling not undone in the variance": 1,
            "sd given as variance": scale**0.5,
            "variance given as sd": scale**2,
        }
        cause = next(
            (c for c, r in causes.items() if x_scale == 1 and 0.5 < ratio / r < 2),
            "it depends on the units; use uqbench.Scaling",
        )
        raise Mistake(f"{cause} (with {change} the sd grew {ratio:.3g} times, not {scale:g})")
    if moved > 0.4:
        cause = (
            "it depends on the inputs' units; use uqbench.Scaling"
            if x_scale != 1
            else "scaling not undone in the mean"
        )
        raise Mistake(f"{cause} (with {change} the prediction moved by {moved:.2g} sd)")


def units(bench: Bench) -> Procedure[None]:
    of_y = [_in_other_units(bench, 1, 1000, 5)] if bench.task == "regression" else []
    yield from together(*of_y, _in_other_units(bench, 1000, 1, 0))


def extreme_units(bench: Bench) -> Procedure[None]:
    yield from together(_in_other_units(bench, 1, 1e-9, 0), _in_other_units(bench, 1, 1, 1e9))


def row_order(bench: Bench) -> Procedure[None]:
    outcome = yield from bench.fit(backwards=POINTS[::-1], alone=POINTS[:1])
    for name, rows in (("backwards", slice(None, None, -1)), ("alone", slice(1))):
        if name not in outcome.extras or differ(outcome.prediction[rows], outcome.extras[name]):
            raise Mistake(
                f"dependence on row order: a point predicted {name} changes. Share random masks "
                "and draws between the rows, and scale by the training data alone"
            )


def seed(bench: Bench) -> Procedure[None]:
    first, other = yield from together(bench.fit(), bench.fit(seed=1))
    again = yield from bench.fit(again=POINTS[:1])  # another job, or it would be fitted only once
    if differ(first.prediction, again.prediction, 1e-4):
        raise Mistake("seed ignored: two fits with one seed differ; draw from cell.seed alone")
    members = members_of(first.prediction)
    same = not differ(first.prediction, other.prediction, 1e-12)
    if not bench.original.seeded:
        if not same:
            raise Mistake(
                "it declares seeded=False, but its seed matters, so the cache would be wrong"
            )
    elif same and (
        first.diagnostics["random"] or (members is not None and np.ptp(members, axis=0).any())
    ):
        raise Mistake(
            "seed ignored: it is random, yet seeds 0 and 1 give the same fit; use cell.seed, or "
            "declare seeded=False"
        )


def members(bench: Bench) -> Procedure[None]:
    outcomes = yield from together(bench.fit(), bench.fit(seed=1))
    first, other = (members_of(outcome.prediction) for outcome in outcomes)
    if first is None or other is None:
        raise Skip("it has no members")
    if len(np.unique(first, axis=0)) <= len(first) / 2:
        raise Mistake(
            "identical members: give each its own stream, with uqbench.derive_rng(cell.seed, k)"
        )
    if 0 < len({m.tobytes() for m in first} & {m.tobytes() for m in other}) < len(first):
        raise Mistake(
            "seeds 0 and 1 share members, as with seed + k; use uqbench.derive_seed(cell.seed, k)"
        )


def batch(bench: Bench) -> Procedure[None]:
    if bench.original.fit_many is None:
        raise Skip("it has no batched fit")
    jobs = [bench.job(bench.data(40, name), seed=k) for k, name in enumerate("ab")]
    batchable = [replace(job, method=bench.original) for job in jobs]
    outcomes = [finished(outcome) for outcome in (yield [*jobs, *batchable])]
    if outcomes[2].fitted_together < 2:
        raise Mistake("its batched fit failed where single fits work; see it fail with two cells")
    if any(
        differ(a.prediction, b.prediction, 0.05)
        for a, b in zip(outcomes[:2], outcomes[2:], strict=True)
    ):
        raise Mistake(
            "batched and single fits disagree: keep each cell's scaling, random stream, "
            "clipping and stopping its own"
        )


def varying_noise(bench: Bench) -> Procedure[None]:
    rng = derive_rng("check", "cubic")
    x = rng.uniform(-1, 1, 100).repeat(50)
    data = Dataset(x[:, None], x**3 + 0.1 * (2 + x) * rng.normal(size=len(x)))
    var = (yield from bench.fit(data, np.array([[-0.8], [0.8]]))).prediction.aleatoric_var
    if var is None or np.isclose(*var):
        raise Skip("its noise does not vary with the inputs")
    if np.abs(np.log(np.sqrt(var) / [0.12, 0.28] + 1e-9)).max() > 0.3:
        raise Mistake(
            f"noise of sd 0.12 and 0.28 got {var[0] ** 0.5:.2g} and {var[1] ** 0.5:.2g}: a "
            "logarithm not undone, or underfitted?"
        )


def degenerate_data(bench: Bench) -> Procedure[None]:
    data = bench.data(60)
    cases = {
        "noise-free y": Dataset(data.x, data.x[:, 0] ** 3),
        "constant y": Dataset(data.x, np.full(60, 7.0)),
        "a constant input": Dataset(np.hstack([data.x, np.ones((60, 1))]), data.y),
        "8 rows": bench.data(8),
    }
    outcomes = yield [bench.job(each, each.x) for each in cases.values()]
    for name, outcome in zip(cases, outcomes, strict=True):
        if outcome.status not in ("ok", "skipped"):
            raise Mistake(f"with {name}: {outcome.message}")


@dataclass(frozen=True)
class Check:
    run: Callable[[Bench], Procedure[None]]
    regression_only: bool = False
    advisory: bool = False
    """Its mistake is rare in practice, or would show as a failed cell, so it only warns."""


CHECKS = {
    "shapes": Check(shapes),
    "inputs": Check(inputs),
    "mean": Check(mean),
    "noise": Check(noise, regression_only=True),
    "units": Check(units),
    "row-order": Check(row_order),
    "seed": Check(seed),
    "members": Check(members),
    "batch": Check(batch),
    "varying-noise": Check(varying_noise, regression_only=True, advisory=True),
    "extreme-units": Check(extreme_units, regression_only=True, advisory=True),
    "degenerate-data": Check(degenerate_data, regression_only=True, advisory=True),
}

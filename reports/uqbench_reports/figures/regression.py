"""Pictures of regression: the fit itself, agreement with the replicates, and calibration."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from uqbench import Floats, Ranked
from uqbench_reports.figures.panel import (
    GREY,
    INK,
    WITH_LEGEND,
    Gallery,
    Looks,
    Panel,
    leading,
    legend_beside,
    short,
)

MOST_ROWS = 1500
AXIS_LABELS = {
    "observed": "empirical mean",
    "mean": "predicted mean",
    "range": "empirical range",
    "width": "predicted width",
}


def galleries(problem: Ranked, looks: Looks, level: float) -> Iterator[Gallery]:
    methods, sketches, percent = leading(problem), problem.sketches, f"{100 * level:g}%"
    on_grid = {m: sketches[m].grid for m in methods if "mean" in sketches[m].grid}
    if problem.data.grid.shape[1] == 1:
        yield Gallery(
            "The fit",
            f"Training data and the predicted mean. The dark band holds {percent} of the noise "
            f"alone (aleatoric); the light one is the whole {percent} interval. First repeat.",
            [
                Panel(f"fit {m}", m, partial(_bands, problem, g, looks[m]["color"]))
                for m, g in on_grid.items()
            ],
        )
    elif on_grid:
        if (truth := problem.data.grid_truth) is not None:
            on_grid = {"truth": {"mean": truth.mean, "sd": np.sqrt(truth.var)}, **on_grid}
        for part, colours in (("mean", "cividis"), ("sd", "magma_r")):
            yield _maps(
                problem, part, colours, {m: g[part] for m, g in on_grid.items() if part in g}
            )
    for title, caption, parts in (
        ("Means", "Predicted against the replicates' mean", ("observed", "mean")),
        (
            "Intervals",
            f"The {percent} interval's width against the replicates' range",
            ("range", "width"),
        ),
    ):
        if panels := _agreement(problem, looks, title, *parts):
            yield Gallery(title, f"{caption}, at test inputs of the first repeat.", panels)


def calibration(problem: Ranked, looks: Looks) -> list[Panel]:
    curves = {
        m: c / problem.sketches[m].repeats
        for m in leading(problem)
        if (c := problem.sketches[m].calibration) is not None
    }

    def draw(axes: Axes) -> None:
        axes.axline((0, 0), (1, 1), color=GREY, linewidth=0.8)
        lines = {
            method: axes.plot(
                np.linspace(0, 1, len(curve)),
                curve,
                markevery=(10 + 4 * k, 30),
                markersize=3.5,
                **looks[method],
            )[0]
            for k, (method, curve) in enumerate(curves.items())
        }
        axes.set(xlabel="level of the interval", ylabel="coverage", xlim=(0, 1), ylim=(0, 1))
        legend_beside(axes, lines)

    return [
        Panel("calibration", "Calibration: below the line is too narrow", draw, **WITH_LEGEND)
    ] * bool(curves)


def _bands(problem: Ranked, grid: dict[str, Floats], colour: str, axes: Axes) -> None:
    data, x, mean = problem.data, problem.data.grid[:, 0], grid["mean"]
    train = data.trials[0].train
    some = np.random.default_rng(0).permutation(len(train))[:MOST_ROWS]
    size = 3.5 if len(some) < 200 else 1.6
    axes.plot(
        train.x[some, 0],
        train.y[some],
        "o",
        color=GREY,
        markersize=size,
        mew=0,
        alpha=0.6,
        zorder=0,
    )
    if "lower" in grid:
        axes.fill_between(x, grid["lower"], grid["upper"], color=colour, alpha=0.2, linewidth=0)
    if (half := grid.get("noise_half_width")) is not None:
        axes.fill_between(x, mean - half, mean + half, color=colour, alpha=0.25, linewidth=0)
    axes.plot(x, mean, color=colour)
    if data.grid_truth is not None:
        axes.legend(
            axes.plot(x, data.grid_truth.mean, "--", color=INK, linewidth=0.8),
            ["true mean"],
            loc="upper left",
        )
    room = 0.25 * np.ptp(train.y) or 1  # the same for every method, so that they compare
    axes.set(
        xlabel=short(data.input_names[0]),
        ylabel=short(data.target_name),
        ylim=(train.y.min() - room, train.y.max() + room),
    )


def _maps(problem: Ranked, part: str, colours: str, values: dict[str, Floats]) -> Gallery:
    across, up = (np.unique(column) for column in problem.data.grid.T)
    everything = np.concatenate([*values.values(), []])
    span = np.quantile(everything, [0.002, 0.998]) if values else (0, 1)
    levels = MaxNLocator(11).tick_values(*span)

    def draw(z: Floats, axes: Axes) -> None:
        z = np.clip(z, levels[0], levels[-1]).reshape(len(across), len(up)).T
        filled = axes.contourf(across, up, z, levels=levels, cmap=colours)
        axes.figure.colorbar(filled, cax=axes.inset_axes((1.04, 0, 0.05, 1)), ticks=MaxNLocator(4))
        axes.set(
            xlabel=short(problem.data.input_names[0]), ylabel=short(problem.data.input_names[1])
        )

    panels = [
        Panel(f"{part} map {method}", method, partial(draw, z), margins=(0.52, 0.48, 0.62, 0.4))
        for method, z in values.items()
        if min(len(across), len(up)) > 1
    ]
    name = "mean" if part == "mean" else "standard deviation"
    return Gallery(f"Map of the {name}", "One colour scale for all panels. First repeat.", panels)


def _agreement(problem: Ranked, looks: Looks, title: str, across: str, up: str) -> list[Panel]:
    """One of `Sketch.points` against another, on the same axes for every method."""
    sketched = {method: problem.sketches[method].points for method in leading(problem)}
    pairs = {method: (p[across], p[up]) for method, p in sketched.items() if up in p}
    if not any(np.isfinite(empirical).any() for empirical, _ in pairs.values()):
        return []
    limits = np.nanquantile(list(pairs.values()), [0, 0.999])
    labels = AXIS_LABELS[across], AXIS_LABELS[up]
    return [
        Panel(f"{title} {m}", m, partial(_scatter, pair, limits, labels, looks[m]["color"]))
        for m, pair in pairs.items()
    ]


def _scatter(
    pair: tuple[Floats, Floats], limits: Floats, labels: tuple[str, str], colour: str, axes: Axes
) -> None:
    ends = limits + np.array([-0.05, 0.05]) * (np.ptp(limits) or 1)
    axes.plot(ends, ends, color=GREY, linewidth=0.8)
    axes.plot(*pair, "o", color=colour, markersize=3.2, mew=0, alpha=0.7)
    axes.set(xlabel=labels[0], ylabel=labels[1], xlim=ends, ylim=ends)

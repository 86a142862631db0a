"""Pictures of classification: confusion matrices and reliability diagrams."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from uqbench import Floats, Ints, Ranked
from uqbench_reports.figures.panel import GREY, INK, Gallery, Looks, Panel, short

MOST_METHODS = 12
MOST_WRITTEN = 8  # classes, beyond which the counts would not fit in their cells


def galleries(problem: Ranked, looks: Looks) -> Iterator[Gallery]:
    classes, confusions, reliabilities = problem.data.trials[0].train.classes, [], []
    for method in [row["method"] for row in problem.entrants][:MOST_METHODS]:
        sketch, colour = problem.sketches.get(method), looks[method]["color"]
        if sketch and sketch.confusion is not None and sketch.reliability is not None:
            draw = partial(_confusion, sketch.confusion, classes, colour)
            confusions.append(
                Panel(f"confusion {method}", method, draw, margins=(0.85, 0.72, 0.1, 0.3))
            )
            reliabilities.append(
                Panel(
                    f"reliability {method}",
                    method,
                    partial(_reliability, sketch.reliability, colour),
                )
            )
    yield Gallery(
        "Confusion matrices",
        "All repeats' test rows. Precision is on the right, recall below, accuracy in the corner.",
        confusions,
    )
    yield Gallery(
        "Reliability",
        "How often the likeliest class is right, against its probability. Below the line is "
        "overconfident. A dot's area shows its share of the test rows.",
        reliabilities,
    )


def _confusion(counts: Ints, classes: tuple[str, ...], colour: str, axes: Axes) -> None:
    """As in the slides: a row for each predicted class, a column for each true one."""
    n, shown, right = len(classes), counts.T, np.diag(counts)
    shades = LinearSegmentedColormap.from_list("", ["white", colour])
    axes.imshow(
        shown / np.maximum(counts.sum(axis=1), 1), cmap=shades, vmin=0, vmax=1.8, aspect="auto"
    )
    axes.set(xlabel="true class", ylabel="predicted class")
    if n > MOST_WRITTEN:
        return
    table = np.full((n + 1, n + 1), "", dtype=object)
    table[:n, :n] = shown
    for margin, totals in ((table[:n, n], shown.sum(axis=1)), (table[n, :n], shown.sum(axis=0))):
        margin[:] = [
            f"{k / total:.0%}" if total else "–" for k, total in zip(right, totals, strict=True)
        ]
    table[n, n] = f"{right.sum() / counts.sum():.1%}"
    for (row, column), text in np.ndenumerate(table):
        weight = "bold" if n in (row, column) else "normal"
        axes.text(
            column,
            row,
            str(text),
            ha="center",
            va="center",
            color=INK,
            size=min(8.5, 36 / n),
            weight=weight,
        )
    names = [short(name, 10) for name in classes]
    axes.set_xticks(
        range(n + 1),
        [*names, "precision"],
        rotation=30,
        ha="right",
        size=7.5,
        rotation_mode="anchor",
    )
    axes.set_yticks(range(n + 1), [*names, "recall"], size=7.5)
    axes.set(xlim=(-0.5, n + 0.5), ylim=(n + 0.5, -0.5), frame_on=False)
    axes.tick_params(length=0)
    axes.axhline(n - 0.5, color=GREY, linewidth=0.6)
    axes.axvline(n - 0.5, color=GREY, linewidth=0.6)


def _reliability(bins: Floats, colour: str, axes: Axes) -> None:
    rows, confidence, correct = bins[:, bins[0] > 0]
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.8)
    axes.plot(confidence / rows, correct / rows, color=colour, linewidth=0.8)
    axes.scatter(
        confidence / rows, correct / rows, 6 + 120 * rows / rows.sum(), colour, clip_on=False
    )
    axes.set(xlabel="confidence", ylabel="accuracy", xlim=(0, 1.03), ylim=(0, 1.03))

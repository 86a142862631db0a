"""A panel, and the look that all of them share."""

import io
import textwrap
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import cycle, product
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import XAxis, YAxis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from uqbench import Floats, Ranked, Results, StudyResults, printable

# Okabe and Ito's colours and some of Tol's, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00")
MORE_COLOURS = ("#332288", "#56B4E9", "#882255", "#999933", "#117733")
MAIN = ("pnn", "ensemble", "mc-dropout", "hetgp", "gpr")
INK, GREY, PALE = "#1f2328", "#6e7781", "#d0d7de"
MOST_METHODS = 6  # get panels of their own; the tables have the rest
STYLE = {
    "font.size": 9,
    "text.parse_math": False,  # users' names stay text
    "axes.titlesize": 9,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.formatter.limits": (-3, 5),
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
    "legend.fontsize": 7.5,
    "lines.linewidth": 1.4,
    "pdf.fonttype": 42,
}


@dataclass(frozen=True)
class Panel:
    name: str
    """What it shows, for its file name and its alternative text."""
    title: str
    draw: Callable[[Axes], None]
    size: tuple[float, float] = (3.0, 2.6)
    """In inches."""
    margins: tuple[float, float, float, float] = (0.62, 0.48, 0.1, 0.4)
    """Left, bottom, right and top. Fixed margins draw several times faster than fitted ones."""

    def save(self, kind: str, dpi: int, **options: Any) -> bytes:
        (width, height), (left, bottom, right, top) = self.size, self.margins
        with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings(action="ignore"):
            figure = Figure(figsize=self.size, dpi=dpi)
            box = (
                left / width,
                bottom / height,
                1 - (left + right) / width,
                1 - (bottom + top) / height,
            )
            axes = figure.add_axes(box)
            for axis in (axes.xaxis, axes.yaxis):
                axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
            indent = min(left, 0.62)
            room = int(12 * (width - indent))
            title = textwrap.fill(printable(self.title), room, max_lines=2, placeholder="…")
            figure.text(indent / width, 1 - (top - 0.07) / height, title, weight="bold")
            self.draw(axes)
            figure.savefig(file := io.BytesIO(), format=kind, **options)
        return file.getvalue()


@dataclass(frozen=True)
class Gallery:
    """Panels that belong together."""

    title: str
    caption: str
    panels: Sequence[Panel]


Looks = dict[str, dict[str, Any]]


def looks(results: Results | StudyResults) -> Looks:
    """Each method's colour, marker and dashes. The five main ones keep theirs in every run."""
    marks = list(zip("os^Dv", ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1))), strict=True))
    found = {name: (marks[k][0], "-", COLOURS[k]) for k, name in enumerate(MAIN)}
    spare = cycle((m, d, c) for (m, d), c in product(marks[1:], MORE_COLOURS + COLOURS))
    found |= {label: next(spare) for label in results.manifest["methods"] if label not in found}
    found |= {"truth": ("", "--", INK), "constant": ("", ":", GREY)}
    return {label: {"marker": m, "linestyle": d, "color": c} for label, (m, d, c) in found.items()}


def leading(problem: Ranked) -> list[str]:
    return [r["method"] for r in problem.entrants if r["method"] in problem.sketches][:MOST_METHODS]


def short(text: str, most: int = 34) -> str:
    """Cut in the middle, as the labels of a sweep differ at their ends."""
    text = printable(text)
    return text if len(text) <= most else f"{text[: most // 3]}…{text[most // 3 + 1 - most :]}"


def legend_beside(axes: Axes, entries: dict[str, Any]) -> None:
    labels = [short(label) for label in entries]
    size = min(7.5, 190 / max(map(len, labels)))  # so that the longest fits the margin
    where: dict[str, Any] = {
        "loc": "upper left",
        "bbox_to_anchor": (1, 1),
        "handlelength": 1.4,
        "borderaxespad": 0.2,
    }
    axes.legend(entries.values(), labels, fontsize=size, **where)


def logarithmic(axis: XAxis | YAxis, values: Floats) -> None:
    """If the values are positive and span enough. Its own labels need mathtext, which is off."""
    values = values[np.isfinite(values)]
    if len(values) and 0 < 3 * values.min() < values.max():
        axis.axes.set(**{f"{axis.axis_name}scale": "log"})
        axis.set_major_locator(
            LogLocator(subs=(1,) if values.max() > 30 * values.min() else (1, 2, 5))
        )
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axis.set_minor_formatter(NullFormatter())


WITH_LEGEND: dict[str, Any] = {"size": (4.6, 2.6), "margins": (0.62, 0.48, 1.9, 0.3)}

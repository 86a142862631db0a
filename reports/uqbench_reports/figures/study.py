"""A study's pictures, drawn from the charts that it declares."""

from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from uqbench import Chart, Floats, StudyResults
from uqbench_reports.figures.panel import (
    INK,
    MORE_COLOURS,
    WITH_LEGEND,
    Gallery,
    Looks,
    Panel,
    legend_beside,
    logarithmic,
    short,
)

MOST_SERIES, MOST_PANELS, MOST_CATEGORIES = 10, 8, 12


def galleries(results: StudyResults, problem: str, looks: Looks) -> list[Gallery]:
    rows = results.study[(results.study["problem"] == problem) & (results.study["status"] == "ok")]
    panels, captions = [], []
    for chart in (chart for chart in results.design.charts if chart.y in rows):
        defined = rows.dropna(subset=[chart.y])
        parts = list(defined.groupby(chart.panel, sort=False)) if chart.panel else [("", defined)]
        for name, part in (pair for pair in parts[:MOST_PANELS] if len(pair[1])):
            title = f"{chart.y} by {chart.x}" + f": {name}" * bool(name)
            panels.append(Panel(title, title, partial(_draw, chart, part, looks), **WITH_LEGEND))
            captions += [f"{chart.y}: {chart.caption}"] * bool(chart.caption)
    bars = "Means over the repeats; bars are ± one standard error unless stated."
    return [Gallery("Pictures", " ".join([bars, *dict.fromkeys(captions)]), panels)] * bool(panels)


def _draw(chart: Chart, rows: pd.DataFrame, looks: Looks, axes: Axes) -> None:
    """Lines over a numeric x; dots side by side over categories."""
    numeric, drawn = rows[chart.x].dtype.kind in "iuf", {}
    # Of many categories, such as inputs, those with the greatest values are shown.
    greatest = rows.groupby(chart.x)[chart.y].max().nlargest(MOST_CATEGORIES).index
    places = [value for value in rows[chart.x].unique() if numeric or value in greatest]
    slots = np.arange(len(places))
    spare = cycle({"color": c, "marker": m} for c, m in zip(MORE_COLOURS, "os^Dv", strict=True))
    series = list(rows.groupby(chart.series, sort=False))[:MOST_SERIES]
    for k, (name, part) in enumerate(series):
        look = looks[str(name)] if chart.series == "method" else next(spare)
        if not numeric:
            look = look | {"linestyle": ""}
        x = np.array(places) if numeric else slots + 0.6 * ((k + 0.5) / len(series) - 0.5)
        mean, error = _means_and_bars(chart, part, places)
        drawn[str(name)] = axes.errorbar(x, mean, error, markersize=4, elinewidth=0.8, **look)[0]
    if (true := f"true_{chart.y}") in rows and rows[true].notna().any():
        truth = rows.groupby(chart.x)[true].mean().reindex(places)
        drawn["truth"] = axes.hlines(truth, slots - 0.4, slots + 0.4, color=INK, linewidth=0.8)
    if not numeric:
        labels = [short(str(place), 12) for place in places]
        axes.set_xticks(slots, labels, size=7, rotation=20 * (len(places) > 3))
    if chart.log:
        logarithmic(axes.yaxis, rows.groupby([chart.series, chart.x])[chart.y].mean().to_numpy())
    axes.set(xlabel=chart.x if numeric else "", ylabel=chart.y)
    legend_beside(axes, drawn)


def _means_and_bars(chart: Chart, rows: pd.DataFrame, places: list[Any]) -> tuple[Floats, Floats]:
    by_repeat = rows.pivot_table(index="repeat", columns=chart.x, values=chart.y)
    by_repeat = by_repeat.reindex(columns=places)
    mean = by_repeat.mean().to_numpy()
    if not chart.band:
        return mean, by_repeat.sem().fillna(0).to_numpy()
    ends = rows.groupby(chart.x)[list(chart.band)].mean().reindex(places).to_numpy().T
    return mean, abs(ends - mean)

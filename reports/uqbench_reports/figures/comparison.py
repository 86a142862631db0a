"""Pictures that compare methods: score against time, sweeps, and mean ranks."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from uqbench import Metric, Ranked, Results
from uqbench_reports.figures.panel import (
    GREY,
    INK,
    PALE,
    WITH_LEGEND,
    Looks,
    Panel,
    legend_beside,
    logarithmic,
    short,
)
from uqbench_reports.numbers import number
from uqbench_reports.tables import ARROWS, Row

MOST_NAMED = 11
MOST_RANKED = 30
MOST_HEAT_MAPS = 8


def trade_off(problem: Ranked, looks: Looks) -> list[Panel]:
    metric = problem.ranked_by
    rows = [r for r in problem.entrants if r["status"] == "ok" and np.isfinite(r[metric.name])]
    times = np.array([max(row["fit_seconds"], 1e-4) for row in rows])
    scores = np.array([row[metric.name] for row in rows])
    # The rows come best first, so a best trade-off is quicker than all before it.
    front = [k for k in range(len(rows)) if times[k] < times[:k].min(initial=np.inf)]

    def draw(axes: Axes) -> None:
        axes.plot(times[front], scores[front], color=PALE, drawstyle="steps-pre")
        axes.plot(times[front], scores[front], "o", markersize=11, mfc="none", mec=INK, mew=0.7)
        named = sorted([*front, *(k for k in range(len(rows)) if k not in front)][:MOST_NAMED])
        axes.plot(np.delete(times, named), np.delete(scores, named), ".", color=GREY)
        marks = {
            rows[k]["method"]: axes.plot(
                times[k], scores[k], markersize=5, **looks[rows[k]["method"]]
            )[0]
            for k in named
        }
        axes.set(xlabel="fit time (s)", ylabel=short(metric.name) + ARROWS[metric.better])
        logarithmic(axes.xaxis, times)
        if scores.max() > 30 * scores.min():
            logarithmic(axes.yaxis, scores)
        axes.margins(0.12)
        for mark in marks.values():
            mark.set_linestyle("")
        legend_beside(axes, marks)

    title = "Score and time: the best trade-offs are ringed"
    return [Panel("score against time", title, draw, **WITH_LEGEND)] * (len(rows) > 1)


def heat_maps(results: Results) -> dict[str, list[Panel]]:
    """By the first problem that each shows: the ranking score over two swept parameters, of a
    method or of a problem, with a map for each setting of any others."""
    sweeps: dict[tuple[Any, ...], list[tuple[dict[str, Any], float, Ranked]]] = defaultdict(list)
    for problem in results.problems:
        posed = results.manifest["problems"][problem.data.label]
        scores = {row["method"]: row[problem.ranked_by.name] for row in problem.entrants}
        for label in posed["methods"]:
            method = results.manifest["methods"][label]
            own = {
                f"{k} (problem)" if k in method["given"] else k: v
                for k, v in posed["given"].items()
            }
            name = "+".join(filter(None, [method["name"], method["calibration"]]))
            settings = own | method["given"]
            sweeps[posed["name"], name, problem.ranked_by, *settings].append(
                (settings, scores[label], problem)
            )
    panels: dict[str, list[Panel]] = defaultdict(list)
    for (_, method, metric, *keys), cells in sweeps.items():
        swept = [key for key in keys if len({repr(s[key]) for s, _, _ in cells}) > 1]
        if len(swept) < 2:
            continue
        *others, down, across = swept
        facets: dict[str, dict[tuple[Any, Any], float]] = defaultdict(dict)
        for settings, score, _ in cells:
            facet = "".join(f", {key}={settings[key]}" for key in others)
            facets[facet][settings[down], settings[across]] = score
        for facet, values in list(facets.items())[:MOST_HEAT_MAPS]:
            draw = partial(_heat_map, values, (down, across), metric, results.level)
            title = f"{method}{facet}: {metric.name}{ARROWS[metric.better]}"
            panels[cells[0][2].data.label].append(Panel(f"sweep {method}{facet}", title, draw))
    return panels


def _heat_map(
    values: dict[tuple[Any, Any], float],
    keys: tuple[str, str],
    metric: Metric,
    level: float,
    axes: Axes,
) -> None:
    down, across = (list(dict.fromkeys(side)) for side in zip(*values, strict=True))
    scores = np.array([[values.get((d, a), np.nan) for a in across] for d in down])
    loss = {"lower": scores, "higher": -scores}.get(metric.better, np.abs(scores - level))
    # Shaded by order, since one diverged fit would make all the others look alike.
    order = np.where(np.isnan(loss), np.nan, np.searchsorted(np.sort(loss, axis=None), loss))
    order /= max(np.isfinite(order).sum() - 1, 1)
    axes.imshow(order, cmap="Blues_r", vmin=-0.15, vmax=1.1, aspect="auto")
    if max(scores.shape) <= 8:
        for (row, column), score in np.ndenumerate(scores):
            shade = order[row, column]
            axes.text(
                column,
                row,
                number(float(score)),
                ha="center",
                va="center",
                size=min(8, 34 / len(across)),
                color="white" if shade < 0.4 else INK,
                weight="bold" if shade == 0 else "normal",
            )
    for set_ticks, side in ((axes.set_yticks, down), (axes.set_xticks, across)):
        step = -(-len(side) // 8)
        set_ticks(
            range(0, len(side), step), [short(str(value), 9) for value in side[::step]], size=7.5
        )
    axes.set(ylabel=short(keys[0]), xlabel=short(keys[1]), frame_on=False)
    axes.tick_params(length=0)


def critical_difference(league: Sequence[Row], looks: Looks) -> Panel:
    rows, gap = league[:MOST_RANKED], league[0]["critical_difference"]
    ranks = np.array([row["mean_rank"] for row in rows])
    # Each longest run of methods within the critical difference of its first.
    ends = np.searchsorted(ranks, ranks + gap, side="right") - 1
    cliques = [(k, end) for k, end in enumerate(ends) if end > k and (k == 0 or end > ends[k - 1])]

    def draw(axes: Axes) -> None:
        for place, row in enumerate(rows):
            axes.plot(
                [ranks[place]] * 2,
                [place, len(rows) + 0.4 * len(cliques)],
                color=PALE,
                linewidth=0.6,
            )
            axes.plot(ranks[place], place, markersize=6, **looks[row["method"]])
        for k, (first, last) in enumerate(cliques):
            axes.plot(ranks[[first, last]], [len(rows) + 0.4 * k] * 2, color=INK, linewidth=2.5)
        axes.plot([1, 1 + gap], [-1, -1], color=GREY, marker="|")
        axes.text(1, -1.25, f"critical difference {gap:.2f}", color=GREY, size=7.5)
        axes.set_yticks(range(len(rows)), [short(row["method"], 26) for row in rows])
        axes.set(xlabel="mean rank ↓", ylim=(len(rows) + 0.4 * len(cliques), -2))
        axes.set_xlim(0.8, max(len(league), 1 + gap) + 0.2)
        axes.xaxis.set_major_locator(MaxNLocator(10, integer=True))
        axes.spines["left"].set_visible(False)
        axes.tick_params(axis="y", length=0)

    left = 0.25 + 0.07 * max(len(short(row["method"], 26)) for row in rows)
    size = 4.6, 1.2 + 0.22 * (len(rows) + 0.4 * len(cliques))
    title = "Methods joined by a bar may differ by chance"
    return Panel("critical difference", title, draw, size, (left, 0.48, 0.15, 0.3))

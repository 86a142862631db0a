"""A run's tables as plain strings, for every format to lay out in its own way."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from uqbench import Ranked, Results, printable
from uqbench_reports.numbers import UNDEFINED, column, seconds

ARROWS = {"lower": " ↓", "higher": " ↑", "nearer the level": ""}
SAMPLING = {
    "fresh": "new data in each",
    "resplit": "a new split in each",
    "fixed": "the same data in each",
}
TIED = "≈"
LEGEND = (
    "Scores are mean ± standard error over the repeats.",
    f"↓ lower is better, ↑ higher is better, {UNDEFINED} undefined.",
    f"{TIED} cannot be told from the best, by a paired test at 5% over all pairs.",
)
Row = dict[str, Any]


@dataclass(frozen=True)
class Column:
    heading: str
    cells: Sequence[str]
    values: Sequence[float] = ()
    """To sort by; a column of text has none."""

    @property
    def width(self) -> int:
        return max(len(printable(text)) for text in (self.heading, *self.cells))


@dataclass(frozen=True)
class Table:
    title: str
    caption: str
    columns: Sequence[Column]
    """The first two, the place and the method, name the row."""
    tied: Sequence[bool]
    notes: Sequence[str] = ()


def all_tables(results: Results, plus_minus: str) -> list[Table]:
    tables = [problem_table(problem, plus_minus) for problem in results.problems]
    return tables + [overall_table(league) for league in leagues(results)]


def leagues(results: Results) -> list[list[Row]]:
    """The rows of each overall ranking that spans several problems and methods."""
    groups = (rows for _, rows in results.overall.groupby(["task", "over"], sort=False))
    found = [[dict(row) for _, row in rows.iterrows()] for rows in groups]
    return [rows for rows in found if rows[0]["problems"] > 1 and len(rows) > 1]


def problem_table(problem: Ranked, plus_minus: str = " ± ") -> Table:
    rows, repeats = problem.rows, len(problem.data.trials)
    columns = name_columns(rows, [row["rank"] if row["status"] == "ok" else None for row in rows])
    if any(row["status"] != "ok" for row in rows):
        columns.append(Column("status", [row["status"].removeprefix("ok") for row in rows]))
    better = {metric.name: metric.better for metric in problem.metrics}
    columns += score_columns(rows, better, plus_minus)
    columns += [*_times(rows), Column("device", [row["device"] for row in rows])]
    tuned = [f"{row['method']} was tuned to {row['tuned']}." for row in rows if row["tuned"]]
    reported = [f"{row['method']}: {row['diagnostics']}." for row in rows if row["diagnostics"]]
    trial = problem.data.trials[0]
    caption = (
        f"Training: {len(trial.train):,} rows at {len(trial.train.replicates):,} inputs. "
        f"Test: {len(trial.test):,} at {len(trial.test.replicates):,}. "
        + (f"{repeats} repeats, {SAMPLING[problem.data.sampling]}." if repeats > 1 else "1 repeat.")
    )
    title = f"{problem.data.label}: ranked by {problem.ranked_by.name}"
    notes = [*unfinished(problem), *tuned, *reported, *problem.notes]
    return Table(title, caption, columns, [row["tied_with_best"] for row in rows], notes)


def overall_table(rows: Sequence[Row]) -> Table:
    ranks = [row["mean_rank"] for row in rows]
    counts = {name: [row[name] for row in rows] for name in ("wins", "unfinished")}
    columns = [
        *name_columns(rows, [1 + ranks.index(rank) for rank in ranks]),
        Column("mean rank ↓", [f"{rank:.2f}" for rank in ranks], ranks),
        *(Column(name, list(map(str, values)), values) for name, values in counts.items()),
        *_times(rows),
    ]
    caption = (
        f"Over {rows[0]['problems']} problems; a method that did not finish one is last on it. "
        f"Mean ranks less than {rows[0]['critical_difference']:.2f} apart may differ by chance."
    )
    return Table(
        f"Overall: {rows[0]['task']}", caption, columns, [r["tied_with_best"] for r in rows]
    )


def in_blocks(columns: Sequence[Column], room: int, gap: int) -> Iterator[list[Column]]:
    """As many columns at a time as fit in `room` characters."""
    block: list[Column] = []
    for each in columns:
        if block and sum(c.width + gap for c in (*block, each)) > room:
            yield block
            block = []
        block.append(each)
    yield block


def unfinished(problem: Ranked) -> list[str]:
    repeats = len(problem.data.trials)
    return [
        f"{row['method']}: {row['status']} in {repeats - row['finished']} of {repeats} repeats: "
        f"{row['message']}"
        for row in problem.rows
        if row["status"] != "ok"
    ]


def legend(results: Results) -> list[str]:
    kinds = {fact for p in results.problems for fact in (p.data.task, p.data.sampling)}
    cached = int(results.scores["cached"].sum())
    truth = (results.ranking["method"] == "truth").any()
    batched, percent = (results.ranking["fitted_together"] > 1).any(), f"{100 * results.level:g}%"
    lines = [
        *((True, line) for line in LEGEND),
        (True, "Times are seconds per fit."),
        ("regression" in kinds, f"Intervals are central, and should cover {percent} of test rows."),
        ("fixed" in kinds, "With a fixed test set, errors and ties include a bootstrap over it."),
        (truth, "truth is what a perfect model scores."),
        (True, "constant is what ignoring the inputs scores."),
        (batched, "* fitted in one batch with other cells, which share its time equally."),
        (cached, f"{cached} fits came from the cache, and show the time that they first took."),
    ]
    return [line for applies, line in lines if applies]


def name_columns(rows: Sequence[Row], ranks: Sequence[int | None]) -> list[Column]:
    places = [
        "" if rank is None else f"{TIED * bool(row['tied_with_best'] and rank > 1)}{rank}"
        for row, rank in zip(rows, ranks, strict=True)
    ]
    order = [math.nan if rank is None else rank for rank in ranks]
    return [Column("#", places, order), Column("method", [row["method"] for row in rows])]


def score_columns(rows: Sequence[Row], better: Mapping[str, str], plus_minus: str) -> list[Column]:
    """The score that ranks, then the others in `better` that any row has."""
    columns, ranked_by = [], rows[0]["ranked_by"]
    for name in dict.fromkeys([ranked_by, *better]):
        means, errors = [row[name] for row in rows], [row[f"{name}_se"] for row in rows]
        cells = column(means, errors, plus_minus)
        if name == ranked_by or set(cells) != {UNDEFINED}:
            columns.append(Column(name + ARROWS.get(better[name], ""), cells, means))
    return columns


def _times(rows: Sequence[Row]) -> list[Column]:
    fit, predict = ([row[name] for row in rows] for name in ("fit_seconds", "predict_seconds"))
    marks = ["*" * (row.get("fitted_together", 1) > 1) for row in rows]
    return [
        Column("fit s", [mark + seconds(time) for time, mark in zip(fit, marks, strict=True)], fit),
        Column("predict s", list(map(seconds, predict)), predict),
    ]

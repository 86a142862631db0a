"""A run's tables as plain strings, for every format to lay out in its own way."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from uqbench import Ranked, Results
from uqbench_reports.numbers import column, seconds

ARROWS = {"lower": " ↓", "higher": " ↑", "nearer the level": ""}
SAMPLING = {
    "fresh": "new data in each",
    "resplit": "a new split in each",
    "fixed": "the same data in each",
}
Row = dict[str, Any]


@dataclass(frozen=True)
class Table:
    title: str
    caption: str
    columns: dict[str, list[str]]
    """Heading and cells. The first two columns, rank and method, name the row."""
    notes: Sequence[str]


def all_tables(results: Results, plus_minus: str = " ± ") -> list[Table]:
    tables = [problem_table(problem, plus_minus) for problem in results.problems]
    for task, rows in results.overall.groupby("task", sort=False):
        if rows["problems"].max() > 1:
            tables.append(_overall_table(str(task), [dict(row) for _, row in rows.iterrows()]))
    return tables


def problem_table(problem: Ranked, plus_minus: str) -> Table:
    rows, repeats = problem.rows, len(problem.data.trials)
    columns = {"#": [_place(row) for row in rows], "method": [row["method"] for row in rows]}
    if any(row["status"] != "ok" for row in rows):
        columns["status"] = ["" if row["status"] == "ok" else row["status"] for row in rows]
    for metric in dict.fromkeys([problem.ranked_by, *problem.metrics]):
        means, errors = ([row[metric.name + end] for row in rows] for end in ("", "_se"))
        cells = column(means, errors, plus_minus)
        if metric is problem.ranked_by or set(cells) != {"–"}:
            columns[metric.name + ARROWS[metric.better]] = cells
    columns["fit s"] = [seconds(r["fit_seconds"]) + "*" * (r["fitted_together"] > 1) for r in rows]
    columns["predict s"] = [seconds(row["predict_seconds"]) for row in rows]
    columns["device"] = [row["device"] for row in rows]
    unfinished = [
        f"{row['method']}: {row['status']} in {repeats - row['finished']} of {repeats} repeats: "
        f"{row['message']}"
        for row in rows
        if row["status"] != "ok"
    ]
    trial = problem.data.trials[0]
    caption = (
        f"{len(trial.train):,} training rows at {len(trial.train.replicates):,} inputs, "
        f"{len(trial.test):,} test rows at {len(trial.test.replicates):,}; "
        + (f"{repeats} repeats, {SAMPLING[problem.data.sampling]}." if repeats > 1 else "1 repeat.")
    )
    title = f"{problem.data.label}: ranked by {problem.ranked_by.name}"
    return Table(title, caption, columns, [*unfinished, *problem.notes])


def legend(results: Results) -> list[str]:
    lines = [
        "Scores are mean ± standard error over repeats; ↓ lower is better, ↑ higher is better, "
        "– undefined. Times are seconds per fit."
    ]
    if any(problem.data.task == "regression" for problem in results.problems):
        lines[0] += f" Intervals are central and should cover {results.level:g} of the test rows."
    if any(problem.data.sampling == "fixed" for problem in results.problems):
        lines.append("With a fixed test set, errors include a bootstrap over its distinct inputs.")
    has_truth = (results.ranking["method"] == "truth").any()
    lines.append(
        "truth is what a perfect model scores, and constant what ignoring the inputs scores."
        if has_truth
        else "constant is what ignoring the inputs scores."
    )
    if (results.ranking["fitted_together"] > 1).any():
        lines.append("* Fitted in one batch with other cells, which share its time equally.")
    if cached := int(results.scores["cached"].sum()):
        lines.append(f"{cached} fits came from the cache and show the time that they first took.")
    return lines


def _place(row: Row) -> str:
    return str(row["rank"]) if row["rank"] and row["status"] == "ok" else ""


def _overall_table(task: str, rows: list[Row]) -> Table:
    ranks = [row["mean_rank"] for row in rows]
    columns = {
        "#": [str(1 + ranks.index(rank)) for rank in ranks],
        "method": [row["method"] for row in rows],
        "mean rank ↓": [f"{rank:.2f}" for rank in ranks],
        "wins": [str(row["wins"]) for row in rows],
        "unfinished": [str(row["unfinished"]) for row in rows],
        "fit s": [seconds(row["fit_seconds"]) for row in rows],
        "predict s": [seconds(row["predict_seconds"]) for row in rows],
    }
    caption = f"{rows[0]['problems']} problems; a method that did not finish one is last on it."
    return Table(f"Overall: {task}", caption, columns, [])

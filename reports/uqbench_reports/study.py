"""A study's tables and verdicts."""

from collections.abc import Iterator

from uqbench import StudyResults
from uqbench_reports.numbers import UNDEFINED, column, number
from uqbench_reports.tables import ARROWS, Column, Row, Table, name_columns
from uqbench_reports.verdict import names


def tables(results: StudyResults, plus_minus: str) -> list[Table]:
    found, repeats = [], int(results.study["repeat"].max()) + 1
    for label, rows in _entries(results):
        columns = name_columns(rows, [row["rank"] for row in rows])
        for name in dict.fromkeys([rows[0]["ranked_by"], *results.design.columns]):
            means, errors = ([row[name + end] for row in rows] for end in ("", "_se"))
            cells, better = column(means, errors, plus_minus), results.design.columns[name][0]
            if set(cells) != {UNDEFINED} or name == rows[0]["ranked_by"]:
                columns.append(Column(name + ARROWS.get(better, ""), cells, means))
        notes = [
            f"{r['method']}: {r['status']}: {r['message']}" for r in rows if r["status"] != "ok"
        ]
        caption = (
            f"{repeats} repeat{'s' * (repeats > 1)}. {results.manifest['problems'][label]['note']}"
        )
        title = f"{label}: ranked by {rows[0]['ranked_by']}"
        found.append(
            Table(title, caption.strip(), columns, [r["tied_with_best"] for r in rows], notes)
        )
    return found


def verdicts(results: StudyResults) -> list[tuple[str, str]]:
    found = []
    for label, rows in _entries(results):
        ranked, by = [row for row in rows if row["rank"]], rows[0]["ranked_by"]
        text = "No method finished with a score."
        if ranked:
            text = f"{ranked[0]['method']} leads with {by} {number(ranked[0][by])}."
        if len(ranked) > 1:
            text += f" Last is {ranked[-1]['method']}, with {number(ranked[-1][by])}."
        if tied := [row for row in ranked[1:] if row["tied_with_best"]]:
            text += f" Tied with the leader, as far as this data can tell: {names(tied)}."
        found.append((label, text))
    return found


def _entries(results: StudyResults) -> Iterator[tuple[str, list[Row]]]:
    """Each problem's rows, with the variant, if any, in the method's name."""
    variant = results.design.variant
    for label, table in results.ranking.groupby("problem", sort=False):
        rows = [{str(k): v for k, v in row.items()} for row in table.to_dict("records")]
        for row in (row for row in rows if variant and row["status"] == "ok"):
            value = row[str(variant)]
            row["method"] += f", {value}" if isinstance(value, str) else f", {variant}={value:g}"
        yield str(label), rows

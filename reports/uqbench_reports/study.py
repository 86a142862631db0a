"""A study's tables and verdicts."""

from collections.abc import Iterator

from uqbench import StudyResults
from uqbench_reports.numbers import number
from uqbench_reports.tables import Row, Table, name_columns, score_columns
from uqbench_reports.verdict import NO_SCORE, names


def count_repeats(results: StudyResults) -> int:
    return int(results.study["repeat"].max()) + 1


def tables(results: StudyResults, plus_minus: str) -> list[Table]:
    found, repeats = [], count_repeats(results)
    better = {name: way for name, (way, _) in results.design.columns.items()}
    for label, rows in _entries(results):
        columns = name_columns(rows, [row["rank"] for row in rows])
        columns += score_columns(rows, better, plus_minus)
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
        text = NO_SCORE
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

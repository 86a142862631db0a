"""`report.md`."""

import re
from collections.abc import Iterable

from uqbench import Results, printable
from uqbench_reports.tables import all_tables, legend
from uqbench_reports.verdict import caution, verdicts


def render(results: Results) -> str:
    sections = ["# uqbench results", "## Verdict"]
    sections.append(
        "\n".join(f"- **{escape(p)}**: {escape(text)}" for p, text in verdicts(results))
    )
    sections += map(escape, [*caution(results), *results.notes])
    for table in all_tables(results):
        rule = "|--:|:--|" + "--:|" * (len(table.columns) - 2)
        body = map(_row, zip(*(column.cells for column in table.columns), strict=True))
        sections += [f"## {escape(table.title)}", escape(table.caption)]
        sections += [
            "\n".join([_row(c.heading for c in table.columns), rule, *body]),
            *map(escape, table.notes),
        ]
    sections += ["## Reading the tables", "\n".join(f"- {escape(t)}" for t in legend(results))]
    return "\n\n".join(sections) + "\n"


def escape(text: str) -> str:
    """Text that no Markdown renderer takes for markup, HTML, a link or a formula."""
    marks = r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])|^[#+=-](?!\d|$)|:(?=//)|(?<=www)\.|@"
    return re.sub(marks, r"\\\g<0>", printable(text))


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(escape, cells))} |"

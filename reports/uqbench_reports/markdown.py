"""`report.md`."""

import re
from collections.abc import Iterable

from uqbench import Results, StudyResults, printable
from uqbench_reports.document import Document


def render(results: Results | StudyResults) -> str:
    document = Document.of(results)
    sections = [f"# {document.title}", "## Verdict"]
    sections.append(
        "\n".join(f"- **{escape(p)}**: {escape(text)}" for p, text in document.verdicts)
    )
    sections += map(escape, [*document.cautions, *document.notes])
    for table in document.tables:
        rule = "|--:|:--|" + "--:|" * (len(table.columns) - 2)
        body = map(_row, zip(*(column.cells for column in table.columns), strict=True))
        sections += [f"## {escape(table.title)}", escape(table.caption)]
        sections += [
            "\n".join([_row(c.heading for c in table.columns), rule, *body]),
            *map(escape, table.notes),
        ]
    sections += ["## Reading the tables", "\n".join(f"- {escape(t)}" for t in document.legend)]
    return "\n\n".join(sections) + "\n"


def escape(text: str) -> str:
    """Text that no Markdown renderer takes for markup, HTML, a link or a formula."""
    marks = r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])|^[#+=-](?!\d|$)|:(?=//)|(?<=www)\.|@"
    return re.sub(marks, r"\\\g<0>", printable(text))


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(escape, cells))} |"

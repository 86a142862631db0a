"""Tables for a terminal. One that is too wide continues below, in blocks of columns."""

import shutil
import textwrap
from collections.abc import Iterator, Sequence

from uqbench import Results, StudyResults, printable
from uqbench_reports.document import Document
from uqbench_reports.tables import Table, in_blocks

GAP = 2


def render(results: Results | StudyResults) -> str:
    document = Document.of(results, plus_minus="±")
    width = max(shutil.get_terminal_size().columns, 60)
    sections = [_wrap(document.notes, width)] if document.notes else []
    for table in document.tables:
        sections.append(_wrap([table.title, table.caption], width))
        sections += _blocks(table, width)
        if table.notes:
            sections.append(_wrap(table.notes, width))
    sections.append(_wrap(document.legend, width))
    found = [f"{label}: {text}" for label, text in document.verdicts]
    sections.append(_wrap(["Verdict", *found, *document.cautions], width))
    return "\n\n".join(sections) + "\n"


def _wrap(paragraphs: Sequence[str], width: int) -> str:
    wrapper = textwrap.TextWrapper(width, subsequent_indent="  ", break_on_hyphens=False)
    return "\n".join(wrapper.fill(printable(paragraph)) for paragraph in paragraphs)


def _blocks(table: Table, width: int) -> Iterator[str]:
    place, method, *rest = table.columns
    margin = min(place.width + 1 + method.width, width // 2)
    for shown in in_blocks(rest, width - margin, GAP):
        lines, widths = [], [column.width + GAP for column in shown]
        texts = ((column.heading, *column.cells) for column in (place, method, *shown))
        for rank, label, *cells in zip(*texts, strict=True):
            name = f"{rank:>{place.width}} {printable(label)}"
            if len(name) > margin:  # a long label stands above its numbers
                lines += textwrap.wrap(name, width, drop_whitespace=False)
                name = ""
            numbers = "".join(map(str.rjust, map(printable, cells), widths))
            lines.append((name.ljust(margin) + numbers).rstrip())
        lines.insert(1, "─" * len(lines[0]))
        yield "\n".join(lines)

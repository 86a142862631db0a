"""Tables for a terminal. One that is too wide continues below, in blocks of columns."""

import shutil
import textwrap
from collections.abc import Iterator, Sequence

from uqbench import Results, printable
from uqbench_reports.tables import Table, all_tables, legend

GAP = 2


def render(results: Results) -> str:
    width = max(shutil.get_terminal_size().columns, 60)
    sections = [_wrap(results.notes, width)] if results.notes else []
    for table in all_tables(results, plus_minus="±"):
        sections.append(_wrap([table.title, table.caption], width))
        sections += _blocks(table, width)
        if table.notes:
            sections.append(_wrap(table.notes, width))
    sections.append(_wrap(legend(results), width))
    return "\n\n".join(sections) + "\n"


def _wrap(paragraphs: Sequence[str], width: int) -> str:
    wrapper = textwrap.TextWrapper(width, subsequent_indent="  ", break_on_hyphens=False)
    return "\n".join(wrapper.fill(printable(paragraph)) for paragraph in paragraphs)


def _blocks(table: Table, width: int) -> Iterator[str]:
    place, method, *rest = ([printable(c) for c in (h, *cells)] for h, cells in table.columns.items())
    names = [f"{p:>{_width(place)}} {m}" for p, m in zip(place, method, strict=True)]
    margin = min(_width(names), width // 2)
    while rest:
        shown = [rest.pop(0)]
        while rest and margin + sum(_width(c) + GAP for c in (*shown, rest[0])) <= width:
            shown.append(rest.pop(0))
        lines = []
        for row, name in enumerate(names):
            if len(name) > margin:  # a long label stands above its numbers
                lines += textwrap.wrap(name, width, drop_whitespace=False)
                name = ""
            cells = "".join(cells[row].rjust(_width(cells) + GAP) for cells in shown)
            lines.append((name.ljust(margin) + cells).rstrip())
        lines.insert(1, "─" * len(lines[0]))
        yield "\n".join(lines)


def _width(cells: list[str]) -> int:
    return max(map(len, cells))

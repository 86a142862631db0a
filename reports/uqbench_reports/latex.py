"""`report.tex`: a document that pdflatex compiles, with tables ready to copy into a paper."""

import unicodedata
from collections.abc import Iterable, Iterator

from uqbench import Results, StudyResults, printable
from uqbench_reports.document import Document
from uqbench_reports.tables import Table, in_blocks

LINE_CHARACTERS = 105  # of the small type, across the page
LONGEST_NAME = 36
PREAMBLE = r"""\documentclass{article}
\usepackage[T1]{fontenc}
\usepackage[margin=2cm]{geometry}
\usepackage{booktabs,longtable}
\IfFileExists{lmodern.sty}{\usepackage{lmodern}}{}
\raggedright
\setlength{\parskip}{4pt}
\begin{document}"""
_SYMBOLS = {
    **{char: f"\\{char}" for char in "&%$#_{}"},
    **{char: f"{{{char}}}" for char in "[]*-<>'`\""},  # neither options nor ligatures
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"±": r"$\pm$", "↓": r"$\downarrow$", "↑": r"$\uparrow$", "≈": r"$\approx$"},
    **{"×": r"$\times$", "–": "--", "−": "$-$", ",": r",\allowbreak{}"},
    **{
        unicodedata.lookup(f"GREEK {case} LETTER {name.replace('mbd', 'md')}"): f"$\\{name}$"
        for case, names in (
            ("SMALL", "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi"),
            ("SMALL", "pi rho sigma tau upsilon phi chi psi omega"),
            ("CAPITAL", "Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"),
        )
        for name in names.split()
    },
}


def render(results: Results | StudyResults) -> str:
    document = Document.of(results)
    parts = [PREAMBLE, r"\section*{Verdict}"]
    parts += [rf"\textbf{{{escape(label)}}}: {escape(text)}" for label, text in document.verdicts]
    parts += map(escape, [*document.cautions, *document.notes])
    for table in document.tables:
        parts += [rf"\section*{{{escape(table.title)}}}", escape(table.caption)]
        parts += [*_blocks(table), *map(escape, table.notes)]
    parts += [r"\section*{Reading the tables}", *map(escape, document.legend), r"\end{document}"]
    return "\n\n".join(parts) + "\n"


def escape(text: str) -> str:
    """Text that stays text. A character that pdflatex has no glyph for shows its code point."""
    symbols = (
        _SYMBOLS.get(char) or (char if ord(char) < 256 else f"{{[}}U+{ord(char):04X}{{]}}")
        for char in printable(text)
    )
    return "".join(symbols).replace(r"\allowbreak{} ", " ")


def _blocks(table: Table) -> Iterator[str]:
    place, method, *rest = table.columns
    margin = min(method.width, LONGEST_NAME)
    name_column = "l" if method.width <= LONGEST_NAME else "p{5cm}"
    for shown in in_blocks(rest, LINE_CHARACTERS - margin, gap=3):
        numbers = [
            [_signed(escape(cell)) if c.values else escape(cell) for cell in c.cells] for c in shown
        ]
        rows = zip(map(escape, place.cells), map(escape, method.cells), *numbers, strict=True)
        yield "\n".join(
            [
                rf"{{\small\begin{{longtable}}[l]{{r{name_column}{'r' * len(shown)}}}",
                r"\toprule",
                _row(escape(column.heading) for column in (place, method, *shown)),
                r"\midrule\endhead",
                *map(_row, rows),
                r"\bottomrule",
                r"\end{longtable}}",
            ]
        )


def _signed(number: str) -> str:
    return number.replace("{-}", "$-$")


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"

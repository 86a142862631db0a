"""The built-in reporters."""

from uqbench import Reporter, hookimpl

FORMATS = {
    "html": ("page:render", "One page with pictures"),
    "md": ("markdown:render", "Markdown"),
    "tex": ("latex:render", "LaTeX tables, with booktabs"),
    "pdf": ("figures.saving:as_pdf", "Each figure as a PDF file"),
    "png": ("figures.saving:as_png", "Each figure as a PNG file"),
    "txt": ("terminal:render", "What the terminal shows"),
    "tables.html": ("page:fragment", "What a notebook shows"),
}


@hookimpl
def uqbench_reporters() -> list[Reporter]:
    return [
        Reporter(
            name,
            f"uqbench_reports.{render}",
            description=text,
            default=name in ("html", "md"),
            studies=True,
        )
        for name, (render, text) in FORMATS.items()
    ]

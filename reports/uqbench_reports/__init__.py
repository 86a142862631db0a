"""The built-in reporters."""

from uqbench import Reporter, hookimpl


@hookimpl
def uqbench_reporters() -> list[Reporter]:
    here = "uqbench_reports"
    return [
        Reporter("html", f"{here}.page:render", description="One page with pictures", default=True),
        Reporter("md", f"{here}.markdown:render", description="Markdown", default=True),
        Reporter("tex", f"{here}.latex:render", description="LaTeX tables, with booktabs"),
        Reporter("pdf", f"{here}.figures.saving:as_pdf", description="Each figure as a PDF file"),
        Reporter("png", f"{here}.figures.saving:as_png", description="Each figure as a PNG file"),
        Reporter("txt", f"{here}.terminal:render", description="What the terminal shows"),
        Reporter("tables.html", f"{here}.page:fragment", description="What a notebook shows"),
    ]

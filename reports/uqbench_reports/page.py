"""`report.html`: one file that opens offline; and the tables alone, for a notebook."""

import base64
import io
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from uqbench import Results, printable
from uqbench_reports.tables import all_tables, legend, unfinished
from uqbench_reports.verdict import caution, verdicts

if TYPE_CHECKING:
    from uqbench_reports.figures.panel import Panel

DPI = 160


def render(results: Results) -> str:
    from uqbench_reports.figures.saving import (  # a notebook needs no matplotlib
        FULLY_DRAWN,
        sections,
    )

    defined = results.scores.dropna(axis=1, how="all")
    metrics = {
        m.name: m for problem in results.problems for m in problem.metrics if m.name in defined
    }
    return _fill(
        "page.html",
        results,
        sections=list(sections(results, everything=False)),
        thinned=len(results.problems) > FULLY_DRAWN,
        metrics=metrics.values(),
        failures=[f"{p.data.label}, {line}" for p in results.problems for line in unfinished(p)],
        manifest=results.manifest,
        image=_image,
    )


def fragment(results: Results) -> str:
    return _fill("notebook.html", results, tables=all_tables(results))


def _fill(template: str, results: Results, **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader("uqbench_reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["printable"] = printable
    return environment.get_template(template).render(
        verdicts=verdicts(results),
        caution=caution(results),
        notes=results.notes,
        legend=legend(results),
        **values,
    )


def _image(panel: "Panel") -> str:
    """A PNG with a palette, a third of the size of a full-colour one."""
    from PIL import Image

    drawn = Image.open(io.BytesIO(panel.save("png", DPI, pil_kwargs={"compress_level": 0})))
    drawn.convert("RGB").quantize(64, Image.Quantize.MAXCOVERAGE).save(file := io.BytesIO(), "png")
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"

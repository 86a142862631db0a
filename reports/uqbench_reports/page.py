"""`report.html`: one file that opens offline; and the tables alone, for a notebook."""

import base64
import io
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from uqbench import Results, StudyResults, printable
from uqbench_reports.document import Document

if TYPE_CHECKING:
    from uqbench_reports.figures.panel import Panel

DPI = 160


def render(results: Results | StudyResults) -> str:
    from uqbench_reports.figures.saving import FULLY_DRAWN, sections  # a notebook needs none of it

    return _fill(
        "page.html",
        results,
        sections=list(sections(results, everything=False)),
        thinned=isinstance(results, Results) and len(results.problems) > FULLY_DRAWN,
        manifest=results.manifest,
        image=_image,
    )


def fragment(results: Results | StudyResults) -> str:
    return _fill("notebook.html", results)


def _fill(template: str, results: Results | StudyResults, **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader("uqbench_reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["printable"] = printable
    return environment.get_template(template).render(**vars(Document.of(results)), **values)


def _image(panel: "Panel") -> str:
    """A PNG with a palette, a third of the size of a full-colour one."""
    from PIL import Image

    drawn = Image.open(io.BytesIO(panel.save("png", DPI, pil_kwargs={"compress_level": 0})))
    drawn.convert("RGB").quantize(64, Image.Quantize.MAXCOVERAGE).save(file := io.BytesIO(), "png")
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"

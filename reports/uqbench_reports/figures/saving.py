"""All of a run's figures, and the reporters that save each as a file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from uqbench import Results, StudyResults
from uqbench_reports.document import Document
from uqbench_reports.figures import classification, comparison, regression, study
from uqbench_reports.figures.panel import Gallery, looks
from uqbench_reports.tables import Table, leagues, overall_table, problem_table

FULLY_DRAWN = 8  # problems; in a larger run, the page shows only the comparisons


@dataclass(frozen=True)
class Section:
    name: str
    table: Table
    galleries: list[Gallery]


def sections(results: Results | StudyResults, everything: bool) -> Iterator[Section]:
    if isinstance(results, StudyResults):
        for label, table in zip(
            results.manifest["problems"], Document.of(results).tables, strict=True
        ):
            yield Section(label, table, study.galleries(results, label, looks(results)))
        return
    style, sweeps = looks(results), comparison.heat_maps(results)
    for league in leagues(results):
        gallery = Gallery("", "", [comparison.critical_difference(league, style)])
        yield Section(f"overall {league[0]['task']}", overall_table(league), [gallery])
    for problem in results.problems:
        summary = [*comparison.trade_off(problem, style), *regression.calibration(problem, style)]
        galleries = [
            Gallery("Sweeps", "The ranking score; darker is better.", sweeps[problem.data.label]),
            Gallery(
                "", "", summary if everything or len(results.problems) <= 4 * FULLY_DRAWN else []
            ),
        ]
        if everything or len(results.problems) <= FULLY_DRAWN:
            if problem.data.task == "regression":
                galleries += regression.galleries(problem, style, results.level)
            else:
                galleries += classification.galleries(problem, style)
        yield Section(
            problem.data.label, problem_table(problem), [g for g in galleries if g.panels]
        )


def as_pdf(results: Results | StudyResults) -> dict[str, bytes]:
    return _files(results, "pdf")


def as_png(results: Results | StudyResults) -> dict[str, bytes]:
    return _files(results, "png")


def _files(results: Results | StudyResults, kind: str) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    for section in sections(results, everything=True):
        for panel in (panel for gallery in section.galleries for panel in gallery.panels):
            stem = "_".join(
                re.sub(r"[^a-z0-9]+", "-", part.lower()).strip("-")[:80] or "x"
                for part in (section.name, panel.name)
            )
            while f"figures/{stem}.{kind}" in files:
                stem = f"{stem[:170]}-{len(files)}"
            files[f"figures/{stem}.{kind}"] = panel.save(kind, dpi=300)
    return files

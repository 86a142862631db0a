"""What every format says about a run or a study, before it is laid out."""

from collections.abc import Sequence
from dataclasses import dataclass

from uqbench import Results, StudyResults
from uqbench_reports import study
from uqbench_reports.tables import LEGEND, Table, all_tables, legend, unfinished
from uqbench_reports.verdict import caution, verdicts


@dataclass(frozen=True)
class Document:
    title: str
    verdicts: Sequence[tuple[str, str]]
    """For each problem, its label and what came out."""
    cautions: Sequence[str]
    notes: Sequence[str]
    tables: Sequence[Table]
    legend: Sequence[str]
    glossary: Sequence[tuple[str, str]]
    failures: Sequence[str]

    @classmethod
    def of(cls, results: Results | StudyResults, plus_minus: str = " ± ") -> "Document":
        if isinstance(results, StudyResults):
            tables, design = study.tables(results, plus_minus), results.design
            glossary = [_entry(name, *meaning) for name, meaning in design.columns.items()]
            return cls(
                design.question,
                study.verdicts(results),
                caution([study.count_repeats(results)]),
                results.notes,
                tables,
                [*LEGEND, *(f"{name}: {text}" for name, text in glossary)],
                [],
                [f"{table.title}, {note}" for table in tables for note in table.notes],
            )
        defined = results.scores.dropna(axis=1, how="all")
        metrics = {m.name: m for p in results.problems for m in p.metrics if m.name in defined}
        return cls(
            "Which uncertainty model should I trust?",
            verdicts(results),
            caution([len(p.data.trials) for p in results.problems if len(p.entrants) > 1]),
            results.notes,
            all_tables(results, plus_minus),
            legend(results),
            [_entry(name, m.better, m.description) for name, m in metrics.items()],
            [f"{p.data.label}, {line}" for p in results.problems for line in unfinished(p)],
        )


def _entry(name: str, better: str, description: str) -> tuple[str, str]:
    return name, "; ".join(filter(None, [description, better and f"{better} is better"])) + "."

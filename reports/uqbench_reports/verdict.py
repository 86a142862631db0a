"""The results in plain words."""

import math
from collections.abc import Sequence
from itertools import accumulate

from uqbench import Ranked, Results
from uqbench_reports.numbers import number
from uqbench_reports.tables import Row

ENOUGH_REPEATS = 5
NO_SCORE = "No method finished with a score."
NAMES_LENGTH = 90  # characters, past which the rest of a list is counted


def verdicts(results: Results) -> list[tuple[str, str]]:
    """For each problem, its label and what came out."""
    return [(p.data.label, " ".join(_sentences(p, results.level))) for p in results.problems]


def caution(contested: Sequence[int]) -> list[str]:
    """From the repeats of each problem on which methods are compared."""
    if not contested or (repeats := min(contested)) >= ENOUGH_REPEATS:
        return []
    effect = "show how much the scores vary" if repeats == 1 else "tell any but large differences"
    count = "One repeat is" if repeats == 1 else f"{repeats} repeats are"
    return [f"{count} too few to {effect}; use --repeats 10 before you decide."]


def _sentences(problem: Ranked, level: float) -> list[str]:
    metric, rows = problem.ranked_by, problem.entrants
    tied = [row for row in rows if row["tied_with_best"]]
    if not tied:
        return [NO_SCORE]
    leaders, best = [row for row in tied if row["rank"] == 1], tied[0][metric.name]
    verb = "scores" if len(rows) == 1 else "leads with" if len(leaders) == 1 else "lead with"
    constant = next(row[metric.name] for row in problem.rows if row["method"] == "constant")
    references = []
    if problem.perfect is not None:
        references.append(f"a perfect model scores {number(problem.perfect)}")
    if math.isfinite(constant):
        references.append(f"ignoring the inputs scores {number(constant)}")
    lead = f"{names(leaders)} {verb} {metric.name} {number(best)}"
    sentences = [f"{lead}; {' and '.join(references)}." if references else f"{lead}."]
    if (metric.better == "lower" and best >= constant) or (
        metric.better == "higher" and best <= constant
    ):
        sentences.append("No method beats ignoring the inputs.")
    if others := tied[len(leaders) :]:
        sentences.append(f"Tied with it, as far as this data can tell: {names(others)}.")
    elif any(row["status"] == "ok" for row in rows[len(tied) :]):
        sentences.append("Every other method is clearly behind.")
    if narrow := [row for row in rows if row["too_narrow"]]:
        covered = [f"{row['method']} covers {row['coverage']:.0%}" for row in narrow]
        sentences.append(f"Too narrow for {100 * level:g}%: {_listed(covered)}.")
    if stopped := [row for row in rows if row["status"] != "ok"]:
        sentences.append(f"Did not finish: {names(stopped)}.")
    return sentences


def names(rows: Sequence[Row]) -> str:
    return _listed([row["method"] for row in rows])


def _listed(labels: list[str]) -> str:
    fit = max(1, sum(end <= NAMES_LENGTH for end in accumulate(len(label) + 2 for label in labels)))
    if len(labels) > fit + 1:
        labels = [*labels[:fit], f"{len(labels) - fit} more"]
    separator = "; " if any(", " in label for label in labels) else ", "
    return " and ".join(filter(None, [separator.join(labels[:-1]), labels[-1]]))

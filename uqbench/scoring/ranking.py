"""Ranking the methods on each problem and overall. Reporters only draw what is decided here."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from uqbench.data.trials import KEPT_TRIALS, ProblemData
from uqbench.plugins.records import Metric
from uqbench.scoring.estimates import Estimate, critical_difference, tied_with_best
from uqbench.scoring.metrics import kl_floor
from uqbench.scoring.scores import REFERENCES, Score, Scorer
from uqbench.scoring.sketch import Sketch

Row = dict[str, Any]
_TIMES = ("fit_seconds", "predict_seconds")


@dataclass(frozen=True, eq=False)
class Ranked:
    """One problem's table, and what a reader must know about it."""

    data: ProblemData
    ranked_by: Metric
    metrics: Sequence[Metric]
    notes: Sequence[str]
    rows: Sequence[Row]
    """The rows of `ranking.csv`, best first and the reference rows last."""
    sketches: Mapping[str, Sketch]
    """By method, for those that finished."""
    perfect: float | None
    """What a perfect model scores on `ranked_by`: the truth, or else the floor of `kl`."""

    @property
    def entrants(self) -> list[Row]:
        return [row for row in self.rows if row["rank"] is not None]


def rank_problem(scorer: Scorer, rank_by: str | None) -> Ranked:
    problem, methods = scorer.problem, scorer.methods
    labels = [*methods, *(name for name in REFERENCES if name in scorer.scores)]
    scores = {label: [s for _, s in sorted(scorer.scores[label].items())] for label in labels}
    finished = {m: scores[m] for m in methods if all(s.outcome.status == "ok" for s in scores[m])}
    metric, notes = _choose_metric(scorer, finished, rank_by)

    defined = {m: Estimate.of(s, metric.name) for m, s in finished.items()}
    defined = {m: e for m, e in defined.items() if len(e.values) == len(problem.trials)}
    if lacking := [m for m in finished if m not in defined]:
        notes.append(f"{metric.name} is undefined for {', '.join(lacking)}, ranked last for that.")
    losses = {m: _as_loss(e, metric, scorer.level) for m, e in defined.items()}
    means = {m: e.mean for m, e in losses.items()}
    tied = tied_with_best(losses, problem, metric.ratios)
    # Whoever has no score takes the last place, so that nothing is gained by failing.
    ranks = dict.fromkeys(methods, len(methods))
    order = np.sort(list(means.values()))
    ranks |= {m: 1 + int(np.searchsorted(order, mean)) for m, mean in means.items()}

    rows = [
        {
            "problem": problem.label,
            "method": label,
            "rank": ranks.get(label),
            "tied_with_best": label in tied,
            "ranked_by": metric.name,
            **_summary(scores[label], scorer.metrics),
        }
        for label in sorted(labels, key=lambda m: (ranks.get(m, math.inf), m not in finished))
    ]
    for row in rows:
        row["too_narrow"] = row["rank"] is not None and _too_narrow(row, scorer.level)
    notes += [f"The metric {name} failed: {fault}" for name, fault in scorer.faults.items()]
    sketches = {
        m: sketch for m, sketch in scorer.sketches.items() if sketch.repeats == len(problem.trials)
    }
    notes = [problem.note, *notes] if problem.note else notes
    return Ranked(
        problem, metric, scorer.metrics, notes, rows, sketches, _perfect(problem, rows, metric)
    )


def overall(problems: Sequence[Ranked]) -> list[Row]:
    """Mean ranks over the problems of a task that had the same methods."""
    leagues: dict[tuple[str, frozenset[str]], list[Ranked]] = {}
    for problem in sorted(problems, key=lambda problem: problem.data.task != "regression"):
        methods = frozenset(row["method"] for row in problem.entrants)
        leagues.setdefault((problem.data.task, methods), []).append(problem)
    return [row for league in leagues.values() for row in _league(league)]


def _league(problems: Sequence[Ranked]) -> list[Row]:
    entries: dict[str, list[Row]] = {}
    for problem in problems:
        size, sharing = len(problem.entrants), Counter(row["rank"] for row in problem.entrants)
        for row in problem.entrants:  # equal scores share the places that they fill
            place = min(row["rank"] + (sharing[row["rank"]] - 1) / 2, size)
            entries.setdefault(row["method"], []).append(row | {"place": place})
    means = {method: _mean([row["place"] for row in rows]) for method, rows in entries.items()}
    gap, best = critical_difference(len(entries), len(problems)), min(means.values())
    return [
        {
            "task": problems[0].data.task,
            "method": method,
            "mean_rank": means[method],
            "tied_with_best": means[method] - best <= gap,
            "critical_difference": gap,
            "problems": len(rows),
            "wins": sum(row["rank"] == 1 and row["tied_with_best"] for row in rows),
            "unfinished": sum(row["status"] != "ok" for row in rows),
            **{time: _mean([row[time] for row in rows]) for time in _TIMES},
            "over": "; ".join(problem.data.label for problem in problems),
        }
        for method, rows in sorted(entries.items(), key=lambda entry: means[entry[0]])
    ]


def _choose_metric(
    scorer: Scorer, finished: Mapping[str, Sequence[Score]], asked: str | None
) -> tuple[Metric, list[str]]:
    problem, metrics = scorer.problem, {metric.name: metric for metric in scorer.metrics}

    def has(name: str) -> dict[str, bool]:
        return {m: not any(math.isnan(s.values[name]) for s in ss) for m, ss in finished.items()}

    notes, name = [], "accuracy"
    if problem.task == "regression":
        counts = problem.trials.test_inputs[: 1 if problem.sampling == "fixed" else None]
        left_out, inputs = map(sum, zip(*counts, strict=True))
        name = "nll" if left_out else "kl"
        if 0 < left_out < inputs:
            notes.append(
                f"kl leaves out {left_out:,} of {inputs:,} test inputs, "
                "which have one replicate or no spread."
            )
    if asked in metrics and (not finished or any(has(asked).values())):
        return metrics[asked], notes
    if asked:
        notes.append(f"{asked} is undefined on this problem, so it does not rank it.")
    if lacking := [method for method, defined in has(name).items() if not defined]:
        notes.append(f"Ranked by interval_score, as {name} is undefined for {', '.join(lacking)}.")
        name = "interval_score"
    return metrics[name], notes


def _too_narrow(row: Row, level: float) -> bool:
    """Coverage short of the level by two standard errors, and by enough to matter."""
    shortfall, error = level - row.get("coverage", math.nan), row.get("coverage_se", math.nan)
    return bool(shortfall > (max(2 * error, 0.02) if math.isfinite(error) else 0.05))


def _perfect(problem: ProblemData, rows: Sequence[Row], metric: Metric) -> float | None:
    for row in rows:
        if row["method"] == "truth" and math.isfinite(row[metric.name]):
            return float(row[metric.name])
    if metric.name != "kl":
        return None
    tests = [trial.test.replicates for trial in islice(problem.trials, KEPT_TRIALS)]
    return kl_floor(np.concatenate([t.count[t.var > 0] for t in tests]))


def _as_loss(estimate: Estimate, metric: Metric, level: float) -> Estimate:
    """The same estimate, turned so that lower is better."""
    if metric.better == "nearer the level":
        sign = math.copysign(1, estimate.mean - level)
        return Estimate(sign * (estimate.values - level), sign * estimate.bootstrap)
    if metric.better == "higher":
        return replace(estimate, values=-estimate.values, bootstrap=-estimate.bootstrap)
    return estimate


def _summary(scores: Sequence[Score], metrics: Sequence[Metric]) -> Row:
    outcomes = [score.outcome for score in scores]
    done = [outcome for outcome in outcomes if outcome.status == "ok"]
    unfinished = [outcome for outcome in outcomes if outcome.status != "ok"]
    worst = min(unfinished or outcomes, key=lambda outcome: outcome.status == "skipped")
    row: Row = {
        "status": worst.status,
        "message": worst.message,
        "finished": len(done),
        "device": worst.device,
        "fitted_together": max(outcome.fitted_together for outcome in outcomes),
        "tuned": "; ".join(
            f"{t} ({n}×)" for t, n in Counter(o.tuned for o in done if o.tuned).most_common()
        ),
    }
    reported = dict.fromkeys(name for outcome in done for name in outcome.diagnostics)
    means = {n: _mean([outcome.diagnostics.get(n, math.nan) for outcome in done]) for n in reported}
    row["diagnostics"] = ", ".join(f"{name} {mean:.3g}" for name, mean in means.items())
    estimates = {}
    for time in _TIMES:
        seconds = [getattr(outcome, time) for outcome in done]
        estimates[time] = Estimate(np.array([s for s in seconds if s is not None]))
    estimates |= {metric.name: Estimate.of(scores, metric.name) for metric in metrics}
    for name, estimate in estimates.items():
        row |= {name: estimate.mean, f"{name}_se": estimate.standard_error}
    return row


def _mean(values: Sequence[float]) -> float:
    known = [value for value in values if not math.isnan(value)]
    return float(np.mean(known)) if known else math.nan

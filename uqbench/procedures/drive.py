"""Running many procedures in step, so that their fits are batched, cached and parallel."""

from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from uqbench.execution.evaluate import Evaluator
from uqbench.execution.job import Job, Outcome
from uqbench.progress import progress_bar

K = TypeVar("K")
T = TypeVar("T")
Procedure = Generator[Sequence[Job], Sequence[Outcome], T]
"""Yields jobs, is sent their outcomes, and in the end returns its result."""


def together(*procedures: Procedure[T]) -> Procedure[list[T]]:
    """Several procedures as one, whose rounds hold the jobs of them all."""
    results: dict[int, T] = {}
    answers: dict[int, Sequence[Outcome] | None] = dict.fromkeys(range(len(procedures)))
    while True:
        asked: dict[int, Sequence[Job]] = {}
        for k, outcomes in answers.items():
            results.update(_advance(procedures[k], k, outcomes, asked))
        if not asked:
            return [results[k] for k in range(len(procedures))]
        given = iter((yield [job for jobs in asked.values() for job in jobs]))
        answers = {k: [next(given) for _ in jobs] for k, jobs in asked.items()}


def _advance(
    procedure: Procedure[T], k: K, outcomes: Sequence[Outcome] | None, asked: dict[K, Sequence[Job]]
) -> Iterator[tuple[K, T]]:
    """One step. It notes the jobs asked for, or yields the result if the procedure ends."""
    try:
        asked[k] = next(procedure) if outcomes is None else procedure.send(outcomes)
    except StopIteration as stop:
        yield k, stop.value


def drive(evaluator: Evaluator, procedures: Sequence[Procedure[T]]) -> Iterator[tuple[int, T]]:
    """The position and result of each procedure, as it ends."""
    return drive_waves(evaluator, [dict(enumerate(procedures))], len(procedures))


def drive_in_order(evaluator: Evaluator, procedures: Sequence[Procedure[T]]) -> list[T]:
    """Their results, once all have ended."""
    results = dict(drive(evaluator, procedures))
    return [results[position] for position in range(len(procedures))]


def drive_waves(
    evaluator: Evaluator, waves: Iterable[Mapping[K, Procedure[T]]], total: int
) -> Iterator[tuple[K, T]]:
    """One wave after another, so that only one's data is in memory. `total` counts them all."""
    with progress_bar(total, "fitting", "fit", evaluator.progress) as bar:
        for wave in waves:
            asked: dict[K, Sequence[Job]] = {}
            for k, procedure in wave.items():
                yield from _advance(procedure, k, None, asked)
            total -= len(wave)  # each was expected to take one fit
            while asked:
                places = [(k, i, len(jobs)) for k, jobs in asked.items() for i in range(len(jobs))]
                jobs = [job for jobs in asked.values() for job in jobs]
                answers: dict[K, dict[int, Outcome]] = {k: {} for k in asked}
                asked.clear()
                bar.total = total = total + len(jobs)
                for position, outcome in evaluator.evaluate(jobs):
                    k, i, wanted = places[position]
                    answers[k][i] = outcome
                    bar.update()
                    if len(answers[k]) == wanted:
                        outcomes = [each for _, each in sorted(answers.pop(k).items())]
                        yield from _advance(wave[k], k, outcomes, asked)

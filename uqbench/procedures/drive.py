"""Running many procedures in step, so that their fits are batched, cached and parallel."""

from collections.abc import Generator, Iterator, Sequence
from typing import TypeVar

from uqbench.execution.evaluate import Evaluator
from uqbench.execution.job import Job, Outcome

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
    procedure: Procedure[T],
    k: int,
    outcomes: Sequence[Outcome] | None,
    asked: dict[int, Sequence[Job]],
) -> Iterator[tuple[int, T]]:
    """One step. It notes the jobs asked for, or yields the result if the procedure ends."""
    try:
        asked[k] = next(procedure) if outcomes is None else procedure.send(outcomes)
    except StopIteration as stop:
        yield k, stop.value


def drive(evaluator: Evaluator, procedures: Sequence[Procedure[T]]) -> Iterator[tuple[int, T]]:
    """The position and result of each procedure, as it ends."""
    asked: dict[int, Sequence[Job]] = {}
    for k in range(len(procedures)):
        yield from _advance(procedures[k], k, None, asked)
    while asked:
        places = [(k, i, len(jobs)) for k, jobs in asked.items() for i in range(len(jobs))]
        jobs = [job for jobs in asked.values() for job in jobs]
        answers: dict[int, dict[int, Outcome]] = {k: {} for k in asked}
        asked.clear()
        for position, outcome in evaluator.evaluate(jobs):
            k, i, wanted = places[position]
            answers[k][i] = outcome
            if len(answers[k]) == wanted:
                outcomes = [each for _, each in sorted(answers.pop(k).items())]
                yield from _advance(procedures[k], k, outcomes, asked)
